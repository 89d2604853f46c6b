"""Time `ulmfit predict --file`, start-up included, against the model alone on the same texts."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
import typer

import ulmfit
from ulmfit.markup import markdown

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "ulmfit", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main(rows: int = 100_000) -> None:
    model = ulmfit.Classifier.from_learner(ulmfit.classifier_learner("trec6"))
    questions = ulmfit.load("trec6").to_frame()["text"]
    lines, alone = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        model.save(folder := os.path.join(scratch, "model"))
        for count, suffix in ((rows // 5, ".csv"), (rows, ".csv"), (rows, ".xlsx")):
            table = pd.DataFrame({"id": range(count), "text": list(islice(cycle(questions), count))})
            source, out = (Path(scratch, f"{name}-{count}{suffix}") for name in ("in", "out"))
            (table.to_csv if suffix == ".csv" else table.to_excel)(source, index=False)
            if count not in alone:
                began = time.monotonic()
                model.predict_proba(table["text"])
                alone[count] = time.monotonic() - began
            began = time.monotonic()
            command = [sys.executable, "-c", METER, "predict", folder, "--file", str(source), "--out", str(out)]
            kibibytes = int(subprocess.check_output(command))
            seconds = time.monotonic() - began
            lines.append(
                {"File": f"`{suffix}`", "Rows": f"{count:,}", "Model alone, s": f"{alone[count]:.1f}"}
                | {"Command, s": f"{seconds:.1f}", "Times as long": f"**{seconds / alone[count]:.2f}**"}
                | {"GB": f"{kibibytes * 1024 / 1e9:.2f}"}
            )
    print(markdown(lines))


if __name__ == "__main__":
    typer.run(main)
