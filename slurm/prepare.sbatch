#!/bin/bash
# Prepares data on CPU nodes. A later run in the same DIR finds it done.
# Usage: sbatch --nodes 2 --cpus-per-task 32 prepare.sbatch RECIPE DIR [OPTION]...
#SBATCH --job-name=tarjuma-prepare
#SBATCH --ntasks-per-node=1
#SBATCH --signal=USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

tarjuma=${TARJUMA:-tarjuma} recipe=$1 out=$2
shift 2
trap : TERM USR1 # The shell must outlive the ranks, which save on these.
[[ -v SLURM_CPUS_PER_TASK ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
mpi=pmix
((${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES} > 1)) || mpi=none

srun --mpi=$mpi --kill-on-bad-exit "$tarjuma" prepare "$recipe" --out "$out" "$@"
exec "$tarjuma" requeue "$out" --status $?
