import pandas as pd
import pytest

import ulmfit
from ulmfit import UsageError


@pytest.fixture
def tickets():
    rows = range(12)
    return pd.DataFrame(
        {
            "Ticket": [f"T-{row}" for row in rows],
            "Opened": [f"2024-03-{row + 1:02} 10:00" for row in rows],
            "Customer": [f"Ann {letter}son" for letter in "ABCDEFGHIJKL"],
            "Subject": [f"Fault {row}" if row else "" for row in rows],
            "Details": [f"It has gone wrong {row} times now" for row in rows],
            "Team": ["billing", "bugs"] * 6,
        }
    )


def test_every_column_of_free_text_is_used_and_the_one_that_repeats_is_the_label(tickets):
    data = ulmfit.load(tickets)
    assert list(data.frame["text"][:2]) == [
        "xxfld 1 xxfld 2 It has gone wrong 0 times now",
        "xxfld 1 Fault 1 xxfld 2 It has gone wrong 1 times now",
    ]
    assert data.classes == ["billing", "bugs"]
    assert '"Subject" and "Details"' in data.notes[0]
    for named in (["subject", "details"], "Subject, Details"):
        assert ulmfit.load(tickets, named).fingerprint == data.fingerprint


def test_a_column_called_text_is_joined_by_a_heading_and_by_nothing_else(tickets):
    data = ulmfit.load(tickets.assign(text=tickets["Details"] + "!"))
    assert data.layout.text == ["Subject", "text"]
    assert 'Left out the text in "Details"' in data.notes[1]


def test_chinese_counts_as_free_text():
    table = pd.DataFrame({"a": range(12), "b": [f"这部电影很好看{row}" for row in range(12)], "c": ["好", "差"] * 6})
    assert (ulmfit.load(table).layout.text, ulmfit.load(table).classes) == ("b", ["好", "差"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"Priority": ["low"] * 9 + ["high"] * 3}, {}, '"Team" or "Priority"'),
        ({"Team": [0, 1] * 6, "Urgent": [1, 1, 0] * 4}, {}, "--label Team,Urgent"),
        ({"Team": range(12)}, {}, "Cannot find the labels"),
        ({}, {"label": "taem"}, 'no column "taem".*Did you mean --label Team'),
        ({}, {"label": "Team", "text": "Team"}, "both text and label"),
        ({"Urgent": [1, 1, 0] * 4}, {"label": ["Team", "Urgent"]}, 'has "billing" under Team'),
    ],
)
def test_a_doubt_is_an_error_that_names_the_columns(tickets, change, options, message):
    with pytest.raises(UsageError, match=message):
        ulmfit.load(tickets.assign(**change), **options)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"label": ["b; A", "a", "a;a; ", None]}, {"label_sep": ";"}),
        ({"label": [["b", "A"], ["a"], "a", None]}, {}),
        ({"b": [1, 0, None, None], "a": ["yes", "x", True, ""]}, {"label": ["b", "a"]}),
    ],
)
def test_several_labels_are_a_sorted_list(columns, options):
    frame = ulmfit.load({"text": list("wxyz"), **columns}, **options).to_frame()
    assert list(frame["label"]) == [["a", "b"], ["a"], ["a"], None]
    assert ulmfit.load(frame).to_frame().equals(frame)


def test_a_row_of_zeros_is_labelled_with_no_class():
    frame = ulmfit.load({"text": ["w", "x"], "a": [0, 1], "b": [0, 0]}, label="a,b").to_frame()
    assert (list(frame["label"]), list(frame["split"])) == ([[], ["a"]], ["train", "train"])


def test_a_label_that_looks_like_several_is_pointed_out():
    assert '--label-sep ";"' in ulmfit.load({"text": list("xyz"), "label": ["a", "b", "a; b"]}).notes[0]
