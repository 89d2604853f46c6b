#!/usr/bin/env bash
# Run the paper's ablations at laptop scale, and write OUT/report.html. Stop it at any time: it resumes.
# Usage: scripts/rerun.sh OUT [more experiments or flags for `ulmfit reproduce`, such as table2 or --seeds 1]
set -euo pipefail
out=${1:?Give a folder for the records.}
shift

# One command, so that the experiments share their language models and the rows that they have in common.
status=0
ulmfit reproduce table4 table5 table6 table7 table7-fair figure3 figure4 --out "$out" "$@" || status=$?
# Status 1 means that some run failed, and the report still has the others.
if ((status <= 1)); then
    ulmfit report "$out" > /dev/null
fi
exit "$status"
