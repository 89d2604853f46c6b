"""A pretraining corpus of any size, turned into a file of token ids a block at a time."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed

from ulmfit.atomic import replacing
from ulmfit.data.duplicates import text_key
from ulmfit.data.sources import Sources, read_texts
from ulmfit.data.tokenizer import Tokenizer
from ulmfit.data.vocabulary import Vocabulary
from ulmfit.errors import require
from ulmfit.progress import bar, some

BLOCK_CHARACTERS = 4_000_000
WORDS_COUNTED = 500_000
PARALLEL_BYTES, MOST_WORKERS = 10_000_000, 8


class TokenFile:
    """A file of ids that is sliced like an array. Unlike a memory map, it keeps no part of the file resident."""

    def __init__(self, path: Path, backward: bool) -> None:
        self.path, self.backward, self.length = path, backward, path.stat().st_size // 4

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self.length)
        first = self.length - stop if self.backward else start
        with open(self.path, "rb", buffering=0) as file:  # `np.fromfile` takes three times as long over a short row.
            file.seek(4 * first)
            ids = np.frombuffer(file.read(4 * (stop - start)), np.int32)
        return ids[::-1] if self.backward else ids


@dataclass(frozen=True)
class Corpus:
    """A tokenized corpus: its vocabulary, how often each id occurs in training, and the two streams of ids."""

    vocabulary: Vocabulary
    counts: np.ndarray
    train: TokenFile
    valid: np.ndarray

    @classmethod
    def prepare(cls, sources: Sources, valid: Sources, base: Vocabulary, size: int, folder: Path) -> Corpus:
        """Tokenize `sources` into `folder`, unless that has been done, filling `base` up to `size` words."""
        summary = folder / "corpus.json"  # Written last, so it exists only beside complete files of ids.
        if not summary.exists():
            words_and_counts = _write_ids(sources, valid, base, size, folder)
            with replacing(summary) as new:
                new.write_text(json.dumps(words_and_counts))
        saved = json.loads(summary.read_text())
        train, held_out = (TokenFile(folder / name, base.backward) for name in ("train.ids", "valid.ids"))
        return cls(replace(base, words=tuple(saved["words"])), np.array(saved["counts"]), train, held_out[:])


def blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    block: list[str] = []
    characters = 0
    for text in texts:
        block.append(text)
        characters += len(text)
        if characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block


def _held_out(sources: Sources, valid: Sources) -> list[str]:
    """The first block of `valid`, or else every twentieth distinct text of the corpus's first block."""
    if valid:
        return next(blocks(read_texts(valid)), [])
    first = next(blocks(read_texts(sources)), [])
    return list({text_key(text): text for text in first}.values())[::20]


def _count_and_store(tokenizer: Tokenizer, texts: list[str], stem: Path) -> dict[str, int]:
    tokens = tokenizer.pack(texts)
    tokens.ids.tofile(stem.with_suffix(".ids"))
    stem.with_suffix(".json").write_text(json.dumps(tokens.words))
    return dict(zip(tokens.words, tokens.counts().tolist(), strict=True))


def _write_ids(sources: Sources, valid: Sources, base: Vocabulary, size: int, folder: Path) -> dict[str, list]:
    """Tokenize once, storing each block under ids of its own, then renumber the blocks when the words are known."""
    held_out = _held_out(sources, valid)
    require(held_out, f"There is no text in {some(valid or sources)}.")
    keys = set(map(text_key, held_out))
    texts = (text for text in read_texts(sources) if text_key(text) not in keys)
    large = sum(source.size for source in sources) > PARALLEL_BYTES
    workers = min(cpu_count(), MOST_WORKERS) if large else 1

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        jobs = (
            delayed(_count_and_store)(base.tokenizer, block, Path(scratch, f"{number:09}"))
            for number, block in enumerate(blocks(texts))
        )
        seen: Counter[str] = Counter()
        with bar(desc="Tokenizing", unit=" tokens", unit_scale=True) as progress:
            for block_counts in Parallel(workers, return_as="generator", batch_size=1)(jobs):
                seen.update(block_counts)
                progress.update(sum(block_counts.values()))
                if len(seen) > 2 * WORDS_COUNTED:  # Forget the rarest words, or memory would grow with the corpus.
                    seen = Counter(dict(seen.most_common(WORDS_COUNTED)))
        require(seen, f"No text of {some(sources)} is left once some is held out. It needs more distinct lines.")

        common = [word for word, count in seen.most_common() if count >= 2 and word not in base.index]
        vocabulary = replace(base, words=(*base.words, *common[: max(0, size - len(base))]))
        counts = np.zeros(len(vocabulary), np.int64)
        with open(folder / "train.ids", "wb") as out:
            for block in sorted(Path(scratch).glob("*.ids")):
                words = json.loads(block.with_suffix(".json").read_text())
                ids = vocabulary.lookup(words)[np.fromfile(block, np.int32)]
                counts += np.bincount(ids, minlength=len(counts))
                ids.tofile(out)

    np.concatenate(replace(vocabulary, backward=False).encode_texts(held_out)).tofile(folder / "valid.ids")
    return {"words": list(vocabulary.words), "counts": counts.tolist()}
