#!/bin/bash
# Trains on one GPU, with no MPI.
# Usage: sbatch one-gpu.sbatch RECIPE DIR [OPTION]...
#SBATCH --job-name=tarjuma
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --signal=USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

tarjuma=${TARJUMA:-tarjuma} recipe=$1 out=$2
shift 2
trap : TERM USR1 # The shell must outlive the ranks, which save on these.
[[ -v SLURM_CPUS_PER_TASK ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

srun --mpi=none "$tarjuma" run "$recipe" --out "$out" "$@"
exec "$tarjuma" requeue "$out" --status $?
