import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ulmfit
from ulmfit import UsageError


def pairs(data):
    return data.to_frame()[["text", "label"]].to_numpy().tolist()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def test_trec6_is_whole_and_its_overlap_stays_out_of_the_language_model():
    data = ulmfit.load("trec6")
    assert (len(data.rows("train", "valid")), len(data.rows("test"))) == (5452, 500)
    assert data.classes == ["ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"]
    held_out = set(data.rows("valid", "test")["text"])
    assert held_out & set(data.rows("train")["text"])
    assert not held_out & set(data.language_model_rows()["text"])
    assert any("test texts are also among the training" in note for note in data.notes)


def test_imdb_sample_is_balanced_and_has_no_duplicates():
    frame = ulmfit.load("imdb-sample").to_frame()
    assert frame["text"].is_unique
    assert frame.fillna("").value_counts(["split", "label"]).to_dict() == {
        **{("train", label): 1000 for label in ("neg", "pos")},
        **{(split, label): 500 for split in ("valid", "test") for label in ("neg", "pos")},
        ("unlabelled", ""): 6000,
    }


def test_loading_does_not_import_torch():
    code = "import sys, ulmfit; ulmfit.load('trec6').sample(60); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_fastais_layout_keeps_its_split():
    Path("texts.csv").write_text("label,text,is_valid\nneg,dull,False\npos,fine,True\npos,good,False\n")
    assert list(ulmfit.load("texts.csv").to_frame()["split"]) == ["train", "valid", "train"]


def test_to_frame_loads_back_unchanged(reviews):
    frame = ulmfit.load(reviews).sample(10).to_frame()
    assert ulmfit.load(frame).to_frame().equals(frame)


def test_blank_cells_are_accounted_for():
    Path("a.csv").write_text("Text,Label\ngood,1\n ,0\nno label,\nbad,0\n")
    data = ulmfit.load("a.csv")
    assert pairs(data) == [["good", "1"], ["no label", None], ["bad", "0"]]
    assert "no text: 3." in data.notes[0]
    assert pairs(ulmfit.load(pd.read_csv("a.csv"))) == pairs(data)


@pytest.mark.parametrize("name", ["more.txt", "more.csv", "more"])
def test_more_unlabelled_text_feeds_the_language_model_unless_it_is_held_out(name):
    table = {"subject": ["hi", "ho", "hm"], "body": ["one", "two", "secret"], "label": list("xyx")}
    Path("more.txt").write_text("new words\nSecret\n")
    Path("more.csv").write_text("text,label,split\nnew words,z,train\nkept back,z,test\n")
    write_files(Path("more"), {"1.txt": "new words", "2.txt": "secret", "test/3.txt": "kept back"})
    data = ulmfit.load(table | {"split": ["train", "train", "test"]}, unlabelled=name)
    texts = ["xxfld 1 hi xxfld 2 one", "xxfld 1 ho xxfld 2 two", "xxfld 1 xxfld 2 new words"]
    assert list(data.language_model_rows()["text"]) == texts
    assert (data.classes, len(data.rows("test"))) == (["x", "y"], 1)


def test_labels_that_differ_only_in_case_are_one_class():
    data = ulmfit.load(pd.DataFrame({"text": list("abcde"), "label": ["BUG", "bug ", "bug", "Idea", None]}))
    assert list(data.to_frame()["label"]) == ["bug", "bug", "bug", "Idea", None]
    assert "BUG into bug" in data.notes[0]


def test_slips_among_the_labels_are_mended_or_pointed_out():
    labels = ["bug"] * 9 + ["Bug.", "#N/A", "48"]
    data = ulmfit.load((list("abcdefghijkl"), labels))
    assert list(data.to_frame()["label"][-3:]) == ["bug", None, "48"]
    assert "48 (row 11)" in data.notes[-1]


def test_a_folder_per_class(tmp_path):
    write_files(tmp_path, {"d/pos/1.txt": "good", "d/neg/2.txt": "bad", "d/.git/x.txt": "no", "d/pos/a.png": ""})
    data = ulmfit.load("d")
    assert pairs(data) == [["bad", "neg"], ["good", "pos"]]
    assert "pos/a.png" in data.notes[0]


@pytest.mark.parametrize("unsup", ["unsup", "train/unsup"])
def test_a_local_imdb_keeps_test_and_unlabelled_reviews_apart(tmp_path, unsup):
    files = {"train/pos/0.txt": "good", "train/neg/0.txt": "bad", "test/pos/0.txt": "fine", "train/urls_pos.txt": "x"}
    write_files(tmp_path / "aclImdb", files | {f"{unsup}/0.txt": "so so", f"{unsup}/1.txt": "Fine"})
    data = ulmfit.load("aclImdb")
    assert data.classes == ["neg", "pos"]
    assert list(data.rows("test")["text"]) == ["fine"]
    assert sorted(data.language_model_rows()["text"]) == ["bad", "good", "so so"]


def test_a_folder_with_a_table_per_split(tmp_path):
    files = {"train.csv": "text,label\na,x\nb,y", "dev.csv": "text,label\nc,x", "unsup.jsonl": '{"text": "d"}'}
    write_files(tmp_path / "d", files)
    frame = ulmfit.load("d").to_frame()
    assert dict(zip(frame["text"], frame["split"], strict=True)) == {
        "a": "train",
        "b": "train",
        "c": "valid",
        "d": "unlabelled",
    }


def test_a_stray_zip_beside_the_tables_is_not_opened(tmp_path):
    write_files(tmp_path / "d", {"train.csv": "text,label\na,x", "photos.zip": "not even a zip"})
    assert "photos.zip" in ulmfit.load("d").notes[0]


def test_a_test_table_with_no_label_column_is_given_none(tmp_path):
    write_files(tmp_path / "d", {"train.csv": "text,team\na,x\nb,y", "test.csv": "text,lang\nc,en\nd,en"})
    assert list(ulmfit.load("d").to_frame()["label"]) == ["x", "y"]


def test_a_folder_of_tables_keeps_marked_rows_and_skips_strays(tmp_path):
    write_files(tmp_path / "d", {"train.csv": "text,label,is_valid\na,x,0\nb,x,1", "test.old.csv": "text,label\nc,x"})
    data = ulmfit.load("d")
    assert list(data.to_frame()["split"]) == ["train", "valid"]
    assert "test.old.csv" in data.notes[0]
    write_files(tmp_path / "d", {"train.tsv": ""})
    with pytest.raises(UsageError, match="more than one train table"):
        ulmfit.load("d")


@pytest.mark.parametrize(("root", "base"), [("d", "."), (".", "d")])
def test_an_archive_loads_like_its_folder(tmp_path, root, base):
    write_files(tmp_path / "d", {"train/x/0.txt": "a", "train/y/0.txt": "b", "test/x/0.txt": "c"})
    archive = shutil.make_archive("packed", "gztar", root, base)
    assert ulmfit.load(archive).to_frame().equals(ulmfit.load("d").to_frame())


def test_a_held_out_row_with_no_label_does_not_become_unlabelled_text():
    data = ulmfit.load(pd.DataFrame({"text": ["a", "b"], "label": ["x", None], "split": ["train", "test"]}))
    assert list(data.language_model_rows()["text"]) == ["a"]
    assert "held-out rows that have no label: 1" in data.notes[0]


def test_an_edited_file_is_read_afresh():
    for word in ("one", "two"):
        Path("a.csv").write_text(f"text,label\n{word},x\n")
        assert pairs(ulmfit.load("a.csv")) == [[word, "x"]]


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean trec6"):
        ulmfit.load("trec")


def test_one_body_under_two_subjects_stays_on_one_side_of_a_drawn_split():
    rows = [(subject, f"the body of ticket {n}", "xy"[n % 2]) for n in range(60) for subject in ("Hi", "Re: Hi")]
    frame = ulmfit.load(pd.DataFrame(rows, columns=["subject", "body", "label"])).to_frame()
    assert list(frame["split"][::2]) == list(frame["split"][1::2]) and set(frame["split"]) == {"train", "valid"}


def test_a_spreadsheets_error_among_several_labels_is_no_label():
    data = ulmfit.load({"text": list("abcd"), "label": ["x;y", "#N/A", "x;#N/A", "y"]}, label_sep=";")
    assert list(data.to_frame()["label"]) == [["x", "y"], None, ["x"], ["y"]]


def test_is_valid_counts_where_the_split_column_is_blank():
    train = pd.DataFrame({"text": list("abc"), "label": list("xyx"), "is_valid": [False, False, True]})
    data = ulmfit.load({"train": train, "test": pd.DataFrame({"text": ["d"], "label": ["y"]})})
    assert list(data.to_frame()["split"]) == ["train", "train", "valid", "test"]


def test_an_archive_of_unlabelled_texts_keeps_back_its_test_folder(tmp_path, reviews):
    write_files(tmp_path / "d", {"1.txt": "new words", "test/2.txt": "kept back"})
    data = ulmfit.load(reviews, unlabelled=shutil.make_archive("packed", "gztar", ".", "d"))
    assert list(data.rows("unlabelled")["text"]) == ["new words"]


def test_a_name_that_is_too_long_for_a_file_is_only_missing():
    with pytest.raises(UsageError, match="no file, folder or data set"):
        ulmfit.load("word " * 100)
