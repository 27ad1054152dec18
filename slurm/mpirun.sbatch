#!/bin/bash
# Trains with one rank for each task, through the mpirun that tarjuma was built with.
# Usage: sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 mpirun.sbatch RECIPE DIR [OPTION]...
#SBATCH --job-name=tarjuma
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

tarjuma=${TARJUMA:-tarjuma} recipe=$1 out=$2
shift 2

"${TARJUMA_MPIRUN:-mpirun}" -np "${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}" --map-by node --bind-to none \
  "$tarjuma" run "$recipe" --out "$out" "$@" &
job=$!
# On SIGTERM mpirun kills its ranks before they can save, but it passes SIGUSR1 on.
trap 'kill -USR1 $job' TERM USR1
while kill -0 $job 2>/dev/null; do wait $job; done
wait $job
exec "$tarjuma" requeue "$out" --status $?
