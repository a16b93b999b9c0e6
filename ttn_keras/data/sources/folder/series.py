"""Files whose names follow no convention of ours, judged by their numbers and their contents."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.errors import FileError

SHORTEST_SERIES = 3  # fewer files may look like one by chance
_MOST = 0.8  # a word in this share of some files' paths says their kind, and not their scene


def tokens(file: str) -> list[str]:
    """The words and the unpadded numbers of a path, without its suffix."""
    found = re.findall(r"[^\W\d_]+|\d+", file.rpartition(".")[0].lower())
    return [token.lstrip("0") or "0" for token in found]


def numbers(file: str) -> tuple[str, ...]:
    """The numbers in a file's name or, without any, its words."""
    found = tokens(file.rpartition("/")[2])
    return tuple(filter(str.isdigit, found)) or tuple(found)


def holding_depth(root: epath.Path, paths: Iterable[str]) -> Iterator[str]:
    """Those stored as depth is. Of paths that differ only in their numbers, the first tells."""
    series = defaultdict(list)
    for file in paths:
        series[re.sub(r"\d+", "", file)].append(file)
    for members in series.values():
        for file in members[:SHORTEST_SERIES]:
            with suppress(FileError):
                stored = files.read_map(root / file)
                is_wide = stored.dtype.kind == "f" or stored.dtype in (np.uint16, np.int32)
                yield from members if is_wide and stored.shape[-1] == 1 else ()
                break


def pair_by_numbers(photos: Mapping[str, str], labels: Collection[str]) -> dict[str, str]:
    """Each id's label, where the two paths differ only in words that most of their kind have."""
    if len(labels) < min(SHORTEST_SERIES, len(photos)):
        return {}
    shares = _word_shares(photos.values()), _word_shares(labels)
    kind_words = {
        word
        for word in shares[0].keys() | shares[1].keys()
        if not any(0 < each.get(word, 0) < _MOST for each in shares)
    }
    frames: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, named in enumerate((photos.items(), zip(labels, labels, strict=True))):
        for name, file in named:
            frames[tuple(t for t in tokens(file) if t not in kind_words)][side].append(name)
    return {ids[0]: found[0] for ids, found in frames.values() if len(ids) == len(found) == 1}


def _word_shares(paths: Collection[str]) -> dict[str, float]:
    counts = Counter(word for file in paths for word in set(tokens(file)) if not word.isdigit())
    return {word: count / len(paths) for word, count in counts.items()}
