import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import ulmfit


def valid_texts(source, **options):
    return set(ulmfit.load(source, **options).rows("valid")["text"])


def numbered(**sizes):
    rows = [(f"{label} {number}", label) for label, size in sizes.items() for number in range(size)]
    return pd.DataFrame(rows, columns=["text", "label"])


def test_each_class_gives_a_tenth_but_never_its_last_row():
    valid = ulmfit.load(numbered(a=200, b=50, c=2, d=1)).rows("valid")
    assert valid["label"].value_counts().to_dict() == {"a": 20, "b": 5, "c": 1}


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans(), st.sampled_from("xyz")), min_size=1), st.integers(0, 9))
def test_duplicates_stay_on_one_side(rows, seed):
    texts = [(f"TEXT  {number} " if shouted else f"text {number}", label) for number, shouted, label in rows]
    frame = ulmfit.load(pd.DataFrame(texts, columns=["text", "label"]), split_seed=seed).to_frame()
    assert frame.groupby(np.array([row[0] for row in rows]))["split"].nunique().max() == 1


def test_the_split_follows_its_own_seed_and_not_the_row_order():
    frame = numbered(a=100, b=100)
    before = np.random.get_state()[1].copy()
    first = valid_texts(frame)
    assert (np.random.get_state()[1] == before).all()
    np.random.seed(5)
    assert first == valid_texts(frame[::-1]) != valid_texts(frame, split_seed=1)


def test_sample_keeps_balanced_labels_and_unlabels_the_rest():
    data = ulmfit.load(numbered(a=100, b=30, c=4))
    few = data.sample(23)
    assert few.rows("train")["label"].value_counts().to_dict() == {"a": 10, "b": 10, "c": 3}
    assert few.rows("unlabelled")["label"].isna().all()
    assert few.rows("valid").equals(data.rows("valid"))
    assert few.language_model_rows()["text"].equals(data.language_model_rows()["text"])
    assert len(data.sample(23, balanced=False).rows("train")) == 23
