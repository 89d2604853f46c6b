from pathlib import Path

import nbformat
import pytest
import tiny_transformers
from nbclient import NotebookClient

LABS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
SMALL = """
DATA = ulmfit.load(DATA).to_frame().groupby("split").sample(40, random_state=0)
DATA["text"] = DATA["text"].str[:200]
LM_EPOCHS, SEEDS, LABELS = 1, 1, 30
ENCODER = "encoder"
"""


@pytest.mark.parametrize("path", LABS, ids=lambda path: path.stem)
def test_a_lab_runs_with_small_settings_and_draws_what_it_was_committed_with(path):
    def pictures():
        return sum("image/png" in output.get("data", {}) for cell in lab.cells for output in cell.get("outputs", []))

    tiny_transformers.save(Path("encoder"), ["bank", "dog", "the"])
    lab = nbformat.read(path, as_version=4)
    committed = pictures()
    (settings,) = (cell for cell in lab.cells if "settings" in cell.metadata.get("tags", []))
    settings.source += SMALL
    NotebookClient(lab, timeout=300).execute()
    assert pictures() == committed > 0


def test_notes_and_bars_are_not_shown_as_errors():
    cell = nbformat.v4.new_code_cell(
        "from ulmfit.progress import bar, note\nnote('Read it.'); bar(desc='Busy').close()"
    )
    NotebookClient(nbformat.v4.new_notebook(cells=[cell]), coalesce_streams=False).execute()
    assert {output.name for output in cell.outputs} == {"stdout"}
    assert "Read it." in cell.outputs[0].text
    assert any("Busy" in output.text for output in cell.outputs)
