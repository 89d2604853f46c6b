#!/usr/bin/env bash
# The paper's ablations at paper scale, with a dask worker on each of eight GPUs. Submit it again to resume.
# Usage, from a clone, with the extra `cluster` installed: sbatch scripts/slurm.sbatch OUT [more experiments or flags]
#SBATCH --job-name=ulmfit
#SBATCH --ntasks=8
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=8G
#SBATCH --time=48:00:00
set -euo pipefail
out=${1:?Give a folder for the records.}
shift

# Anyone who can reach this port can run code as you. On a shared cluster, turn on dask's TLS.
port=$((20000 + SLURM_JOB_ID % 10000))
address="tcp://$(hostname):$port"
trap 'kill $(jobs -p)' EXIT
dask scheduler --host "$(hostname)" --port "$port" --no-dashboard &
srun dask worker "$address" --nthreads "$SLURM_CPUS_PER_TASK" --memory-limit 0 --no-dashboard &

# Only this process downloads data and weights, and only it writes records.
bash scripts/rerun.sh "$out" "$@" --scale paper --scheduler "$address"
