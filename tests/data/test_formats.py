"""One table, saved in the many ways that people save it."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
lazy from datasets import ClassLabel, Dataset, DatasetDict

import ulmfit
from ulmfit import UsageError
from ulmfit.data import formats

ROWS = [
    ["The soufflé was cold, and the waiter didn't care", "NA"],
    ['They call it "fresh"; it is not', "01"],
    ["Lovely crème brûlée for just €4", "None"],
    ["Über-salty soup at the café by the bridge", "NA"],
    ["We waited an hour for a table", "01"],
    ["Would go again for the jalapeño bread", "None"],
]
TABLE = pd.DataFrame(ROWS, columns=["text", "label"])
OWN_NAMES = TABLE.set_axis(["What they said", "Verdict"], axis=1)


def pairs(source, **options):
    return ulmfit.load(source, **options).to_frame()[["text", "label"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a [1].csv.gz", {}),
        ("a.csv.zip", {}),
        ("a.csv", {"index": True}),
        ("a.csv", {"header": False}),
        ("a.csv", {"sep": ";", "encoding": "utf-8-sig"}),
        ("a.csv", {"sep": "|", "lineterminator": "\r"}),
        ("a.csv", {"sep": "\t", "quoting": 1}),
        ("a.csv", {"encoding": "cp1252", "lineterminator": "\r\n"}),
        ("a.CSV", {"encoding": "mac-roman"}),
        ("a.tsv", {"sep": "\t"}),
        ("a.txt", {"sep": "\t", "encoding": "utf-16"}),
        ("a.txt", {"sep": "\t", "header": False}),
    ],
)
@pytest.mark.parametrize("table", [TABLE, OWN_NAMES], ids=["usual names", "own names"])
def test_delimited_files(table, name, options):
    table.to_csv(name, **{"index": False} | options)
    assert pairs(name) == ROWS


@pytest.mark.parametrize(
    "above",
    [
        "sep=,\n",
        "Export,\nBy:,Ann\n\n",
        "Reviews\n",
        "Reviews, May\n\n",
        "Reviews,\n,\n",
        "All the reviews that came in, by hand\n\n",
    ],
)
@pytest.mark.parametrize("table", [TABLE, OWN_NAMES], ids=["usual names", "own names"])
def test_what_stands_above_the_header_is_skipped(table, above):
    Path("a.csv").write_text(above + table.to_csv(index=False))
    assert pairs("a.csv") == ROWS


@pytest.mark.parametrize(
    ("header", "row"),
    [("Message,Spam", "{},spam"), ("text,label,urgent", "{},spam,urgent"), ("text,label,,,", "{},spam,a,b,c")],
)
def test_a_header_that_looks_like_data_is_still_the_header(header, row):
    Path("a.csv").write_text("\n".join([header, *(row.format(f"win a prize {number}") for number in range(20))]))
    assert pairs("a.csv") == [[f"win a prize {number}", "spam"] for number in range(20)]


@pytest.mark.parametrize(
    "content", [',text\n0,"Well, yes"\n1,"No, never"', "text\nWell, yes\nNo, never", "Well, yes;1\nNo, never;1"]
)
def test_a_comma_in_every_text_does_not_split_it(content):
    Path("a.csv").write_text(content)
    assert [text for text, _ in pairs("a.csv", label="1" if content[0] == "," else None)] == ["Well, yes", "No, never"]


def test_a_zip_is_read_only_if_it_holds_one_file():
    with zipfile.ZipFile("archive.zip", "w") as archive:
        archive.writestr("__MACOSX/._a.csv", "")
        archive.writestr("a.csv", OWN_NAMES.to_csv(index=False))
    assert pairs("archive.zip") == ROWS
    with zipfile.ZipFile("archive.zip", "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(UsageError, match="holds 2 files"):
        ulmfit.load("archive.zip")


def test_blank_rows_empty_columns_and_a_repeated_header_are_skipped_and_rows_keep_their_numbers():
    Path("a.csv").write_text(" TEXT , Label,,\n\ngood, x ,,\n,,,\n,y,,\n TEXT , Label,,\nbad,y\n\n")
    data = ulmfit.load("a.csv")
    assert pairs(data) == [["good", "x"], ["bad", "y"]]
    assert data.notes == ["Skipped row 6 of a.csv, which repeats the header.", "Skipped the rows that have no text: 5."]


def test_tabs_with_no_quoting_lose_no_row_to_a_stray_quote():
    rows = [['"Never again, I said', "0"], ["Fine", "1"], ['A pizza of 12"', "1"], ['"Best" my foot', "0"]]
    for count in (3, 4):
        Path("a.tsv").write_text("".join(f"{text}\t{label}\n" for text, label in rows[:count]))
        assert pairs("a.tsv") == rows[:count]


def test_an_accent_far_down_a_large_file_is_read():
    Path("a.csv").write_text("text,label\n" + "plain words,x\n" * 50_000 + "Le café est déjà fermé,y\n", "cp1252")
    assert pairs("a.csv")[-1][0] == "Le café est déjà fermé"


@pytest.mark.parametrize("separator", ",;\t")
@given(
    st.lists(
        st.tuples(st.text('ab ,"\né;', min_size=1).map(str.strip).filter(len), st.sampled_from(["NA", "01", "None"])),
        min_size=1,
    )
)
def test_awkward_texts_and_labels_survive(tmp_path_factory, separator, rows):
    path = tmp_path_factory.mktemp("csv") / "rows.csv"
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False, sep=separator)
    assert pairs(path) == list(map(list, rows))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl.bz2"])
@pytest.mark.parametrize(
    "options",
    [
        {"orient": "records", "lines": True},
        *({"orient": form, "indent": 1} for form in ("records", "columns", "index", "split", "values", "table")),
    ],
)
def test_json_in_any_of_pandas_layouts(name, options):
    TABLE.to_json(name, **options)
    assert pairs(name) == ROWS


@pytest.mark.parametrize("layout", ["{}\n{}\n{}", "[{}, {}, {}]"])
def test_json_numbers_are_labels_as_they_were_written(layout):
    rows = '{"text": "a", "label": 1.1}', '{"text": "b", "label": 1.10}', '{"text": "c", "label": 2}'
    Path("a.json").write_text(layout.format(*rows))
    assert ulmfit.load("a.json").classes == ["1.1", "1.10", "2"]


def test_one_line_of_json_is_a_row_whatever_its_other_cells_hold():
    Path("a.jsonl").write_text('{"text": "hello", "label": "x", "tags": [{"name": "vip"}]}')
    assert pairs("a.jsonl") == [["hello", "x"]]


def test_parquet_and_python_containers():
    TABLE.to_parquet("a.parquet")
    texts, labels = list(TABLE["text"]), list(TABLE["label"])
    for source in (
        "a.parquet",
        (texts, labels),
        [texts, labels],
        ROWS,
        TABLE.to_dict("records"),
        TABLE.to_dict("list"),
    ):
        assert pairs(source) == ROWS
    assert pairs(texts, label=labels) == pairs(ulmfit.load(TABLE["text"], TABLE["label"])) == ROWS
    assert pairs(zip(texts, labels, strict=True)) == pairs(ulmfit.load([*texts, None], [*labels, "x"])) == ROWS
    assert (
        pairs({"description": "May", "data": TABLE.assign(via=[{"by": "a web form"}] * 6).to_dict("records")}) == ROWS
    )
    with pytest.raises(UsageError, match="text has 6, label has 2"):
        ulmfit.load((texts, labels[:2]))


def test_a_hugging_face_data_set_keeps_its_class_names_and_its_splits():
    part = Dataset.from_dict({"sentence": ["a", "b", "c"], "label": [1, 0, -1]})
    part = part.cast_column("label", ClassLabel(names=["neg", "pos"]))
    assert pairs(part) == [["a", "pos"], ["b", "neg"], ["c", None]]
    frame = ulmfit.load(DatasetDict(train=part.select([0]), validation=part.select([1]))).to_frame()
    assert list(frame["split"]) == ["train", "valid"]


def test_a_workbook_is_read_from_its_largest_sheet_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active.title, book.active["A1"] = "Read me", "See the next sheet"
    sheet = book.create_sheet("Data")
    for row in [
        [None, "May's reviews"],
        [],
        [None, "Text", "Label"],
        [None, "good", 1],
        [None, 404, 2.0],
        [None, None, 1],
    ]:
        sheet.append(row)
    book.save("a.xlsx")
    data = ulmfit.load("a.xlsx")
    assert pairs(data) == [["good", "1"], ["404", "2"]]
    assert all(words in " ".join(data.notes) for words in ("not: Read me", "header of a.xlsx: 1.", "no text: 6."))


def test_plain_lines_are_unlabelled_texts_commas_and_all():
    Path("a.txt").write_text('Well, yes\n"No, thanks\n\ntext, please\n')
    assert pairs("a.txt") == [["Well, yes", None], ['"No, thanks', None], ["text, please", None]]


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ROWS"])
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, name):
    pd.concat([TABLE] * 500).to_csv(name, index=False)
    monkeypatch.setattr(formats, limit, 2000)
    with pytest.raises(UsageError, match="the most that is loaded"):
        ulmfit.load(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"text,label\n", "a.csv has no rows"),
        ("a.csv", b"text,label\na,b\nwell, then,c\n", "Row 3 of a.csv has 3 cells"),
        ("a.csv", b'text,label\n"open,b\nc,d\n', "row 2 of a.csv"),
        ("a.csv", b"text,text,label\na,b,c\n", 'several columns named "text"'),
        ("a.csv", b"text,label,is_valid\na,b,maybe\n", 'Row 2 of a.csv has "maybe"'),
        ("a.tsv", b'text\tlabel\n"so\tx\nmore\nand" so\ty\n', "row 2 of a.tsv"),
        ("a.tsv", b'text\tlabel\n"so\tx\na 12"\ty\nshort\n', "row 2 of a.tsv runs on"),
        ("a.csv.gz", b"text,label\n", "Cannot read a.csv.gz"),
        ("a.jsonl", b'{"text": "a", "label": "b"}\n{oops\n', "Line 2 of a.jsonl"),
        ("a.json", json.dumps([{"text": ["a"], "label": "b"}]).encode(), "single text or number"),
        ("a.json", b"[" * 100_000, "not JSON"),
        ("a.xlsx", b"text,label\n", "not a whole .xlsx"),
        ("a.parquet", b"text,label\n", "not a whole Parquet"),
        ("a.xls", b"", "Save it as CSV or .xlsx"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        ulmfit.load(name)
