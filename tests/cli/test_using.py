import io
import json
import sys
import tracemalloc
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from ulmfit.predictions import blocks


@pytest.fixture
def trained(run, reviews, tiny):
    """The JSON from training `reviews-model`."""
    reviews.assign(split=["train"] * 60 + ["test"] * 20).rename(columns={"text": "review"}).to_csv("reviews.csv")
    options = ["--text", "review", "--pretrained", tiny, "--epochs", 2, "--lm-epochs", 1, "--json"]
    return json.loads(run("train", "reviews.csv", *options).out)


def test_evaluate_repeats_the_test_score_of_train(run, trained):
    assert (trained["valid"]["n"], trained["test"]["n"], trained["model"]) == (6, 20, "reviews-model")
    found = json.loads(run("evaluate", "reviews-model", "reviews.csv", "--json", "--mistakes", 99).out)
    assert found.items() >= trained["test"].items()
    assert len(found["mistakes"]) == round(20 * (1 - found["accuracy"]))
    assert [found["classes"][name]["n"] for name in ("neg", "pos")] == [10, 10]
    assert "on 80 texts" in run("evaluate", "reviews-model", "reviews.csv", "--split", "all", "--plot", "a.png").out
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_predict_prints_a_line_for_each_text_in_order(run, trained, reviews):
    Path("lines.txt").write_text("bad\n\ngood\n")
    lines = run("predict", "reviews-model", "first", "--file", "lines.txt", "--json").out.splitlines()
    first, bad, blank, good = map(json.loads, lines)
    assert [first["text"], bad["text"], good["text"]] == ["first", "bad", "good"]
    assert blank == {"text": "", "label": "", "confidence": None, "probabilities": {}}
    assert good["probabilities"][good["label"]] == max(good["probabilities"].values()) == good["confidence"]
    plain = run("predict", "reviews-model", "--file", "reviews.csv").out.splitlines()
    assert [line.split("\t")[2] for line in plain] == list(reviews["text"])


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.jsonl"])
@pytest.mark.parametrize("source", ["in.csv", "in.xlsx", "in.jsonl", "in.parquet"])
def test_every_row_and_column_is_kept_in_order(run, trained, monkeypatch, source, out):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 2)
    table = pd.DataFrame({"id": ["007", "8", "9"], "label": ["x", "y", "x"], "Review": ["good\nfilm", "", "bad café"]})
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    if source == "in.jsonl":
        table.to_json(source, orient="records", lines=True)
    else:
        writers[source[3:]](source, index=False)
    for _ in range(2):
        run("predict", "reviews-model", "--file", source, "--out", out)
    if out == "out.jsonl":
        written = pd.DataFrame(map(json.loads, Path(out).read_text().splitlines()))
    else:
        written = (pd.read_csv if out == "out.csv" else pd.read_excel)(out, dtype=str)
    written = written.astype(object).fillna("")
    assert list(written)[:5] == [*table, "predicted_label", "confidence"]
    assert written[list(table)].to_numpy().tolist() == table.to_numpy().tolist()
    assert [label in ("neg", "pos") for label in written["predicted_label"]] == [True, False, True]


def test_a_text_written_to_a_spreadsheet_stays_text(run, trained):
    texts = ["=1+1", "-1+1", "-1", "plain, text", "bell\x07 _x0041_"]
    for out in ("labels.csv", "labels.xlsx"):
        run("predict", "reviews-model", "--out", out, "--", *texts)
    table = pd.read_csv("labels.csv")
    assert list(table.columns) == ["text", "label", "confidence", "p_neg", "p_pos"]
    assert list(table["text"]) == ["'=1+1", "'-1+1", *texts[2:]]
    assert {cell.data_type for cell in openpyxl.load_workbook("labels.xlsx").active["A"]} == {"s"}
    again = run("predict", "reviews-model", "--file", "labels.xlsx", "--json").out.splitlines()
    assert [json.loads(line)["text"] for line in again] == texts


def test_a_failure_half_way_leaves_the_earlier_file(run, trained):
    run("predict", "reviews-model", "good", "--out", "labels.xlsx")
    before = Path("labels.xlsx").read_bytes()
    assert "too long for Excel" in run("predict", "reviews-model", "ab " * 20_000, "--out", "labels.xlsx", status=2).err
    assert Path("labels.xlsx").read_bytes() == before


@pytest.mark.parametrize(
    "content",
    [
        "good, I say\nbad, I say\n",
        'id;review\n1;good, I say\n2;"bad, I say"\n',
        '{"review": "good, I say"}\n{"review": "bad, I say"}\n',
    ],
)
def test_standard_input_takes_lines_or_a_table(run, trained, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    lines = run("predict", "reviews-model").out.splitlines()
    assert [line.split("\t")[2] for line in lines] == ["good, I say", "bad, I say"]


def test_a_folder_of_texts_is_labelled_file_by_file(run, trained):
    Path("mail").mkdir()
    Path("mail/a.txt").write_text("good\nfilm")
    run("predict", "reviews-model", "--file", "mail", "--out", "out.csv")
    assert pd.read_csv("out.csv")[["file", "text"]].to_numpy().tolist() == [["a.txt", "good\nfilm"]]


def test_memory_does_not_grow_with_the_file(run, trained, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 100)
    monkeypatch.setattr("ulmfit.data.files.ENCODING_BYTES", 1000)

    def peak(rows):
        Path("in.csv").write_text("review,other\n" + f"good,{'x' * 2000}\n" * rows)
        tracemalloc.start()
        run("predict", "reviews-model", "--file", "in.csv", "--out", "out.csv")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10_000) < 1.3 * peak(2000)


def test_explain_names_words_in_each_form(run, trained):
    answer = json.loads(run("predict", "reviews-model", "a good film", "--explain", "--json").out)
    assert [each["words"] for each in answer["explanation"]["words"]] == ["a", "good", "film"]
    assert run("predict", "reviews-model", "a good\x1b[2J film", "--explain").out.count("\t") == 3
    run("predict", "reviews-model", "a good film", "--explain", "--out", "why.csv")
    assert list(pd.read_csv("why.csv"))[-1] == "explanation"


def test_generate_prints_the_text_and_its_probability(run, tiny):
    written = json.loads(run("generate", tiny, "the film", "--words", 4, "--beam", 2, "--json").out)
    assert written["log_probability"] < 0
    assert run("generate", tiny, "the film", "--words", 4, "--beam", 2).out == f"{written['text']}\n"


def test_evaluate_gives_a_language_model_a_perplexity(run, tiny, reviews):
    reviews.to_csv("reviews.csv", index=False)
    one, many = (json.loads(run("evaluate", tiny, "reviews.csv", "--batch-size", n, "--json").out) for n in (1, 50))
    assert one == pytest.approx(many, rel=1e-3) and one["n"] == 80
