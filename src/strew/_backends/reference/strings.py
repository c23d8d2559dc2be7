"""The string kernels, on Python's own strings."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.dtypes import Array, DType
from ..._base.limits import require_memory
from ..._base.string_plans import HashPlan, NgramsPlan, SplitPlan


def _decode(data: bytes) -> str:
    """Each byte that is not UTF-8 becomes a character of its own, which `_pack` turns back."""
    return data.decode("utf-8", "surrogateescape")


def _unpack(op: str, strings: Array, dtype: DType) -> list[str]:
    items = strings.tolist()
    require_memory(op, sum(map(len, items)), "the text")
    if dtype.kind == "O":
        return list(map(_decode, items))
    if strings.dtype.kind == "O":
        for item in items:
            item.encode()  # Raises for a lone surrogate, even one that reaches no result.
    return list(items)


def _pack(texts: list[str], dtype: DType) -> Array:
    if dtype.kind == "O":
        return np.array([text.encode("utf-8", "surrogateescape") for text in texts], dtype)
    return np.array(texts, dtype)


def split(inputs: tuple[Array, ...], backend: Any, plan: SplitPlan) -> tuple[Array, Array, int]:
    texts = _unpack(plan.op, inputs[0], plan.dtype)
    characters = "".join(re.escape(_decode(delimiter)) for delimiter in plan.delimiters)
    cut: Callable[[str], list[str]]
    if not characters:
        cut = re.compile(".", re.DOTALL).findall
    elif plan.skip_empty:
        cut = re.compile(f"[^{characters}]+").findall
    else:
        cut = re.compile(f"[{characters}]").split
    tokens: list[str] = []
    lengths = np.zeros(len(texts), np.int64)
    text_bytes = sum(map(len, texts))
    for row, text in enumerate(texts):
        if text:
            tokens += (found := cut(text))
            lengths[row] = len(found)
            require_memory(plan.op, plan.result_bytes(len(tokens), text_bytes))
    rows = np.repeat(np.arange(len(texts)), lengths)
    columns = np.arange(len(tokens)) - (np.cumsum(lengths) - lengths)[rows]
    return np.stack([rows, columns], 1), _pack(tokens, plan.dtype), int(lengths.max(initial=0))


def ngrams(inputs: tuple[Array, ...], backend: Any, plan: NgramsPlan) -> Array:
    # Every token and pad carries a separator, and an n-gram drops its last one. Slicing the joined
    # text keeps the time in step with the result, however wide the n-grams are.
    separator = _decode(plan.separator)
    left, right = _decode(plan.left_pad) + separator, _decode(plan.right_pad) + separator
    tokens = [token + separator for token in _unpack(plan.op, inputs[0], plan.dtype)]
    joined, starts = "".join(tokens), [0, *itertools.accumulate(map(len, tokens))]

    grams = []
    for first, end in itertools.pairwise(inputs[1].tolist()):
        spans = [
            (start, start + width)
            for width, pad in zip(plan.widths, plan.pads, strict=True)
            for start in range(first - pad, end + pad - width + 1)
        ]
        if not spans and end > first and plan.short_pad is not None:
            spans = [(first - plan.short_pad, end + plan.short_pad)]
        for start, stop in spans:
            inside = joined[starts[max(start, first)] : starts[min(stop, end)]]
            gram = left * (first - start) + inside + right * (stop - end)
            grams.append(gram[: len(gram) - len(separator)])
    return _pack(grams, plan.dtype)


def to_hash_bucket(inputs: tuple[Array, ...], backend: Any, plan: HashPlan) -> Array:
    hashes = np.fromiter(map(plan.fingerprint, inputs[0]), np.uint64, len(inputs[0]))
    return (hashes % np.uint64(plan.buckets)).astype(np.int64).reshape(plan.shape)
