#!/bin/bash
# Trains with one rank for each task. SLURM needs PMIx: see srun --mpi=list.
# Usage: sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 srun.sbatch RECIPE DIR [OPTION]...
# Ask for GPUs by node: with --gpus-per-task, NCCL cannot reach the others.
#SBATCH --job-name=tarjuma
#SBATCH --signal=USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

tarjuma=${TARJUMA:-tarjuma} recipe=$1 out=$2
shift 2
trap : TERM USR1 # The shell must outlive the ranks, which save on these.
[[ -v SLURM_CPUS_PER_TASK ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

srun --mpi=pmix --kill-on-bad-exit "$tarjuma" run "$recipe" --out "$out" "$@"
exec "$tarjuma" requeue "$out" --status $?
