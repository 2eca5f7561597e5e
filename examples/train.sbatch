#!/bin/bash
# Trains across time limits and pre-emptions:  sbatch train.sbatch CONFIG run.dir=FOLDER
#
# Two minutes before the limit, SLURM signals the ranks. They save and exit with 75, the job goes
# back into the queue, and the same command then resumes. After a pre-emption or the loss of a node,
# SLURM requeues the job itself, and it resumes from the last checkpoint.
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" runner train "$@" --resume
status=$?

if [ "$status" -eq 75 ]; then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
