"""fastai loaders over texts that are already ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import torch
from fastai.data.core import DataLoaders, TfmdDL
from fastai.data.transforms import Category, CategoryMap
from fastai.text.data import LMTensorText, TensorText
from fastai.torch_core import TensorCategory, TensorMultiCategory, TitledStr, display_df, to_device
from fastcore.foundation import L
from torch import Tensor

from ulmfit.data.labels import Label, indicators, renamed, shown, spellings, tidied
from ulmfit.data.streams import StreamBatches
from ulmfit.data.subwords import Subwords
from ulmfit.data.tables import UNKNOWN, Layout, table_examples, table_texts
from ulmfit.data.vocabulary import PAD_ID, Vocabulary
from ulmfit.errors import require
from ulmfit.progress import some

# Lengths are blurred by up to this factor before sorting, so that a text has new batch-mates in each epoch.
LENGTH_BLUR = 1.2


def pad(rows: Sequence[np.ndarray], pad_id: int = PAD_ID) -> Tensor:
    """One tensor for several texts, padded on the right."""
    ids = np.full((len(rows), max(map(len, rows))), pad_id, np.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return torch.from_numpy(ids)


def random_stretch(ids: np.ndarray, least: int, rng: Random) -> np.ndarray:
    """Half of a text, or `least` tokens if that is more.

    The stretch may fall over either end and is then moved back inside, so each token is seen
    about a third of the time or more.
    """
    length = min(len(ids), max(least, len(ids) // 2))
    start = min(max(rng.randrange(1 - length, len(ids)), 0), len(ids) - length)
    return ids[start : start + length]


def targets_of(labels: Sequence[Label | None], classes: Sequence[str], multi_label: bool) -> list:
    """Each label as its class's number, or several as a row of zeros and ones."""
    marks = indicators(labels, classes)
    return list(marks.astype(np.float32)) if multi_label else marks.argmax(1).tolist()


def target_tensor(targets: Any) -> Tensor:
    tensor = targets if isinstance(targets, Tensor) else torch.from_numpy(np.array(targets))
    return TensorMultiCategory(tensor) if tensor.is_floating_point() else TensorCategory(tensor)


@dataclass(frozen=True, repr=False)
class EncodedTexts:
    """A fastai data set. Each item is a text's ids, followed by its target if that is known."""

    vocabulary: Vocabulary | Subwords
    items: list[tuple]
    classes: Sequence[str] = ()
    multi_label: bool = False
    weights: np.ndarray | None = None  # How much each item counts in training
    n_inp = 1

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: int) -> tuple[Tensor, ...]:
        ids, *target = self.items[position]
        return TensorText(pad([ids])[0]), *map(target_tensor, target)

    @property
    def vocab(self) -> list[str] | L:
        """In fastai's form: the words, paired with the classes if there are any."""
        words = list(self.vocabulary.words)
        return L([words, CategoryMap(list(self.classes), sort=False)]) if self.classes else words

    @property
    def c(self) -> int:
        return len(self.classes)

    def decode(self, item: tuple[Tensor, ...], full: bool = True) -> tuple[str, ...]:
        """An item or a prediction in words, for `show_batch` and `predict`."""
        text, *rest = item
        return self._words(text), *(Category(shown(self.label(x))) if self.classes else self._words(x) for x in rest)

    def label(self, target: Any) -> Label:
        if self.multi_label:
            return [name for name, has in zip(self.classes, target.tolist(), strict=True) if has]
        return self.classes[int(target)]

    def _words(self, ids: Tensor) -> TitledStr:
        words = self.vocabulary.words
        return TitledStr(" ".join(words[i] for i in ids.tolist() if i != self.vocabulary.pad_id))

    def new_empty(self) -> EncodedTexts:
        return replace(self, items=[])


class ClassifierLoader(TfmdDL):
    """Batches of texts of similar length, so that little work goes on padding."""

    def __init__(self, dataset: EncodedTexts, crop: int = 0, **options: Any) -> None:
        super().__init__(dataset, **options)
        self.crop = crop  # `new` does not pass this on, so predictions on the training set see whole texts.

    def get_idxs(self) -> list[int]:
        lengths = np.array([len(item[0]) for item in self.dataset.items])
        if not self.shuffle:
            return np.argsort(-lengths, kind="stable").tolist()
        random = np.random.default_rng(self.rng.getrandbits(64))
        kept = random.permutation(len(lengths))[: len(self) * self.bs]
        by_length = kept[np.argsort(lengths[kept] * random.uniform(1, LENGTH_BLUR, len(kept)))]
        whole = len(kept) // self.bs * self.bs
        return [
            *random.permutation(by_length[:whole].reshape(-1, self.bs)).ravel().tolist(),
            *by_length[whole:].tolist(),
        ]

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        order = self.get_idxs()
        for start in range(0, len(self) * self.bs, self.bs):
            self.positions = order[start : start + self.bs]  # Of the batch that is being given out
            rows, *targets = zip(*(self.dataset.items[i] for i in self.positions), strict=True)
            if self.crop:
                rows = tuple(map(self._cropped, rows))
            ids = pad(rows, self.dataset.vocabulary.pad_id)
            yield to_device((TensorText(ids), *map(target_tensor, targets)), self.device)

    def _cropped(self, ids: np.ndarray) -> np.ndarray:
        if isinstance(self.dataset.vocabulary, Subwords):  # A transformer has never seen a text without its markers.
            return np.r_[ids[:1], random_stretch(ids[1:-1], self.crop, self.rng) if len(ids) > 2 else ids[:0], ids[-1:]]
        return random_stretch(ids, self.crop, self.rng)

    def show_results(self, b: tuple[Tensor, ...], out: Tensor, max_n: int = 9, trunc_at: int = 150) -> None:
        """Texts, labels and predictions. fastai's own table for classifiers fails on a lookup."""
        decoded = self.decode_batch((*b, out), max_n)
        rows = [(text.truncate(trunc_at), *labels) for text, *labels in decoded]
        display_df(pd.DataFrame(rows, columns=["text", *(["category"] if len(b) > 1 else []), "predicted"]))

    def _retain_dl(self, b: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return TensorText(b[0]), *map(target_tensor, b[1:])


class LanguageModelLoader(TfmdDL):
    """The texts joined into one stream, in a new order in each training epoch."""

    def __init__(self, dataset: EncodedTexts, seq_len: int, **options: Any) -> None:
        super().__init__(dataset, **options)
        self.seq_len = seq_len
        self.in_order = self._batches(range(len(dataset)))

    def _batches(self, order: Iterable[int]) -> StreamBatches:
        stream = np.concatenate([np.empty(0, np.int32), *(self.dataset.items[i][0] for i in order)])
        return StreamBatches(stream, self.bs, self.seq_len)

    def __len__(self) -> int:
        return len(self.in_order)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for tokens, following in self._batches(self.get_idxs()) if self.shuffle else self.in_order:
            yield to_device((LMTensorText(tokens), TensorText(following)), self.device)

    def _one_pass(self) -> None:
        # fastai learns a batch's types from one item, but here an item is a text and a batch is a pair.
        self._n_inp, self._types = 1, {tuple: [LMTensorText, TensorText]}

    def new(self, dataset: EncodedTexts | None = None, **options: Any) -> LanguageModelLoader:
        return super().new(dataset, **{"seq_len": self.seq_len, **options})


class TextLoaders(DataLoaders):
    """A training and a validation loader, which can make a third for new texts."""

    def __init__(self, *loaders: TfmdDL, layout: Layout = UNKNOWN, **options: Any) -> None:
        super().__init__(*loaders, **options)
        self.layout = layout  # That of the table that the texts and labels came from

    def test_dl(self, test_items: Iterable[Any] | pd.DataFrame, with_labels: bool = False, **options: Any) -> TfmdDL:
        """A loader for raw texts, a table, or items taken from another loader."""
        valid = self.valid.dataset
        if isinstance(test_items, pd.DataFrame):
            items = self._table_items(test_items, with_labels)
        else:
            listed = [test_items] if isinstance(test_items, str) else list(test_items)
            rows = iter(
                valid.vocabulary.encode_texts(self.layout.marked(item) for item in listed if isinstance(item, str))
            )
            items = [(next(rows),) if isinstance(item, str) else item for item in listed]
        return self.valid.new(replace(valid, items=items), bs=options.get("bs", self.valid.bs))

    def _table_items(self, table: pd.DataFrame, with_labels: bool) -> list[tuple]:
        valid = self.valid.dataset
        rows = valid.vocabulary.encode_texts(table_texts(table, self.layout))
        if not with_labels:
            return [(ids,) for ids in rows]
        labels = tidied(list(table_examples(table, "the DataFrame", usual=self.layout).frame["label"]), [])
        require(None not in labels, "Some rows of the DataFrame have no label.")
        names = spellings(labels, valid.classes)
        labels, unknown = [renamed(label, names) for label in labels], sorted({*names.values()} - {*valid.classes})
        require(not unknown, f"The DataFrame has labels that the learner does not know: {some(unknown)}.")
        return list(zip(rows, targets_of(labels, valid.classes, valid.multi_label), strict=True))
