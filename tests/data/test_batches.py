from random import Random

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from ulmfit.data.batches import ClassifierLoader, EncodedTexts, random_stretch
from ulmfit.data.corpus import TokenFile
from ulmfit.data.streams import StreamBatches
from ulmfit.data.vocabulary import PAD_ID, Vocabulary


def loader(lengths, **options):
    """Text number i is the id i + 2 repeated, and has the target i."""
    items = [(np.full(length, number + 2), number) for number, length in enumerate(lengths)]
    return ClassifierLoader(EncodedTexts(Vocabulary(), items), **options)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=50), st.integers(1, 9), st.booleans(), st.booleans())
def test_each_text_comes_once_with_its_target_and_padding_on_the_right(lengths, bs, shuffle, drop_last):
    seen = []
    for ids, targets in loader(lengths, bs=bs, shuffle=shuffle, drop_last=drop_last):
        for row, number in zip(ids.tolist(), targets.tolist(), strict=True):
            assert row == [number + 2] * lengths[number] + [PAD_ID] * (len(row) - lengths[number])
            seen.append(number)
    assert len(seen) == len(set(seen)) == (len(lengths) // bs * bs if drop_last else len(lengths))


@given(st.integers(1, 60), st.integers(1, 30))
def test_a_crop_is_one_stretch_that_misses_no_token_for_long(length, least):
    rng, seen = Random(0), np.zeros(length)
    for _ in range(300):
        stretch = random_stretch(np.arange(length), least, rng)
        assert len(stretch) == min(length, max(least, length // 2))
        assert (np.diff(stretch) == 1).all()
        seen[stretch] += 1
    assert seen.min() > 300 / 5


def test_only_the_training_loader_crops():
    cropped = loader([40, 40], bs=2, crop=8, shuffle=True)
    assert [cropped.one_batch()[0].size(1), cropped.new(shuffle=False).one_batch()[0].size(1)] == [20, 40]


def test_training_batches_waste_little_on_padding_and_change_between_epochs():
    lengths = np.random.default_rng(0).lognormal(5.4, 0.6, 2000).astype(int)
    batches = loader(lengths, bs=32, shuffle=True, drop_last=True)
    assert sum(ids.numel() for ids, _ in batches) < 1.2 * lengths.sum()
    first, second = ({frozenset(targets.tolist()) for _, targets in batches} for _ in range(2))
    assert len(first & second) < 3


@given(st.integers(2, 500), st.integers(1, 9), st.integers(1, 20))
def test_a_streams_rows_continue_from_batch_to_batch(length, batch_size, bptt):
    tokens, following = (
        torch.cat(part, 1) for part in zip(*StreamBatches(np.arange(length), batch_size, bptt), strict=True)
    )
    assert tokens.flatten().tolist() == list(range(tokens.numel()))
    assert torch.equal(following, tokens + 1)
    assert length - 1 - tokens.numel() < batch_size


def test_a_token_file_is_sliced_like_an_array_in_both_directions(tmp_path):
    ids = np.arange(10, dtype=np.int32)
    ids.tofile(tmp_path / "ids")
    assert TokenFile(tmp_path / "ids", backward=False)[2:5].tolist() == [2, 3, 4]
    assert TokenFile(tmp_path / "ids", backward=True)[2:5].tolist() == [7, 6, 5]
