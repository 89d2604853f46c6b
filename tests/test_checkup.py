import json
from pathlib import Path

import ulmfit


def test_a_worked_example_with_rows_as_a_spreadsheet_numbers_them(tiny):
    Path("a.csv").write_text(
        "Reviews\n\ntext,label,split\n"
        '"a good\nfilm",pos,train\nA good film,neg,train\nbad zebra,neg,train\nthe cast,pos,valid\nBad zebra,neg,test\n'
    )
    checkup = ulmfit.check("a.csv", pretrained=tiny)
    found = json.loads(json.dumps(checkup.to_json()))
    assert (found["rows"], found["splits"]) == (5, {"train": 3, "valid": 1, "test": 1})
    assert found["classes"] == {"neg": {"train": 2, "valid": 0, "test": 1}, "pos": {"train": 1, "valid": 1, "test": 0}}
    assert (found["words"]["shortest"], found["words"]["longest"]) == (2, 3)
    groups = [[group["rows"] for group in found[kind]] for kind in ("duplicates", "conflicts", "overlap")]
    assert groups == [[[4, 5], [6, 8]], [[4, 5]], [[6, 8]]]
    assert "rows 6, 8 (train, test): bad zebra" in repr(checkup)


def test_coverage_is_the_share_of_running_words_that_the_vocabulary_has(tiny):
    assert ulmfit.check(["good film", "good zebra"], pretrained=tiny).coverage["pretrained"] == 0.75
