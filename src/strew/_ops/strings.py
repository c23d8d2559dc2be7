"""Ops on text: `string_split`, `string_ngrams` and `string_to_hash_bucket`."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.dtypes import INT64, Array
from .._base.limits import UNCHECKED_BYTES, memory_limit
from .._base.string_plans import CELL_BYTES, HashPlan, NgramsPlan, SplitPlan
from .._engine.dispatch import Call
from .arrays import as_indices
from .containers import Ragged, Sparse
from .options import as_int, as_shape
from .splits import as_splits, splits_from_lengths
from .text import Text, as_text, as_utf8, naming_surrogates

# Up to here, a row's length with both pads fits int64.
_MAX_WIDTH = 2**60


def string_split(
    strings: Any,
    delimiters: str | bytes = " ",
    *,
    skip_empty: bool = True,
    backend: str | None = None,
) -> Sparse[Any]:
    """Split 1-D strings into tokens: a sparse matrix with one row for each string.

    Args:
        strings: `str` gives StringDType tokens. `bytes` gives objects that are bytes, and is read
            as UTF-8 in which each invalid byte is a character. An empty or null string has no
            tokens.
        delimiters: Any one of these characters splits. "" splits into characters (code points).
        skip_empty: Leave out the empty tokens between adjacent delimiters and at either end.
        backend: The backend to run on.

    >>> tokens = strew.string_split(["to be, or", None, "né"], " ,")
    >>> tokens.to_ragged().to_lists(), tokens.shape
    ([['to', 'be', 'or'], [], ['né']], (3, 3))
    """
    op = "string_split"
    text = as_text(op, "strings", strings, null_is_empty=True)
    _check_flat(op, "strings", text)
    characters = as_utf8(op, "delimiters", delimiters, text.dtype).decode(errors="surrogateescape")
    each = tuple(c.encode(errors="surrogateescape") for c in dict.fromkeys(characters))
    plan = SplitPlan("StringSplit", op, text.shape, text.dtype, 0, None, each, bool(skip_empty))
    with naming_surrogates(op, "strings", text), Call(op, backend, strings) as call:
        indices, tokens, longest = call.result(call.kernel(plan, text.flat))
        return Sparse(indices, tokens, (len(text.flat), longest))


def string_ngrams(
    tokens: Any,
    row_splits: Any,
    widths: Any,
    *,
    separator: str | bytes = " ",
    left_pad: str | bytes = "",
    right_pad: str | bytes = "",
    pad_width: int = 0,
    preserve_short: bool = False,
    backend: str | None = None,
) -> Ragged[Any]:
    """Join each run of adjacent tokens in each row.

    Args:
        tokens: 1-D strings. `str` gives StringDType, and `bytes` gives objects that are bytes.
        row_splits: Where each row starts, and where the last one ends.
        widths: The tokens in an n-gram: one number or several. A row's n-grams come width after
            width, in the order given.
        separator: Goes between the tokens.
        left_pad: The token that pads the start of a row.
        right_pad: The token that pads the end of a row.
        pad_width: Each side gets `min(pad_width, width - 1)` pads, and -1 means `width - 1`.
            Empty rows are padded too.
        preserve_short: Give a row that has tokens but no n-gram one: the whole padded row.
        backend: The backend to run on.

    >>> strew.string_ngrams(["a", "b", "c"], [0, 2, 3], [1, 2]).to_lists()
    [['a', 'b', 'a b'], ['c']]
    >>> strew.string_ngrams(["a"], [0, 1], 2, left_pad="<", right_pad=">", pad_width=1).to_lists()
    [['< a', 'a >']]
    """
    op = "string_ngrams"
    text = as_text(op, "tokens", tokens)
    _check_flat(op, "tokens", text)
    widths = as_shape(op, widths, "widths")
    for position, width in enumerate(widths):
        _check_range(op, f"widths[{position}]", width, 1, _MAX_WIDTH)
    pad_width = _check_range(op, "pad_width", pad_width, -1, None)
    pads = tuple(width - 1 if pad_width < 0 else min(pad_width, width - 1) for width in widths)
    short_pad = min(max(pad_width, 0), _MAX_WIDTH) if preserve_short else None
    options = {"separator": separator, "left_pad": left_pad, "right_pad": right_pad}
    between, left, right = (as_utf8(op, name, x, text.dtype) for name, x in options.items())
    row_splits = as_indices(op, "row_splits", row_splits)
    splits = as_splits(op, row_splits, len(text.flat), of="tokens")

    plan = NgramsPlan(
        "StringNgrams", op, (), text.dtype, 0, None, widths, pads, short_pad, between, left, right
    )
    counts, plan.nbytes = _measure_ngrams(plan, text, splits)
    with naming_surrogates(op, "tokens", text), Call(op, backend, tokens, row_splits) as call:
        call.require(plan.nbytes)
        result_splits = splits_from_lengths(op, counts)
        plan.shape = (int(result_splits[-1]),)
        return Ragged(call.finish(plan, None, text.flat, splits), call.result(result_splits))


def _measure_ngrams(plan: NgramsPlan, text: Text, splits: Array) -> tuple[Array, int]:
    """The n-grams in each row, and the size of them all. Floats keep huge sums from wrapping."""
    lengths, sizes = np.diff(splits), text.lengths()
    both_pads = len(plan.left_pad) + len(plan.right_pad)
    counts, nbytes = np.zeros(len(lengths)), 0.0
    for width, pad in zip(plan.widths, plan.pads, strict=True):
        found = np.maximum(lengths + (2 * pad - width + 1), 0).astype(np.float64)
        counts += found
        nbytes += found.sum() * (CELL_BYTES + (width - 1) * len(plan.separator))
        # A row's first n-gram has `pad` left pads, the next has one fewer, and so on.
        padded = np.minimum(found, pad)
        nbytes += (padded * (pad - (padded - 1) / 2)).sum() * both_pads
    text_bytes = float(sizes.sum(dtype=np.float64))
    if plan.short_pad is not None:
        short = (counts == 0) & (lengths > 0)
        counts += short
        separators = (lengths[short] + (2.0 * plan.short_pad - 1)).sum() * len(plan.separator)
        nbytes += separators + short.sum() * (CELL_BYTES + float(plan.short_pad) * both_pads)
        nbytes += text_bytes * short.any()

    # A token is in at most `width` n-grams. Counting them exactly matters only near the limit.
    most = nbytes + text_bytes * sum(plan.widths)
    if most < UNCHECKED_BYTES or most <= memory_limit():
        return counts, int(most)
    row_length = np.repeat(lengths, lengths)
    column = np.arange(len(sizes)) - np.repeat(splits[:-1], lengths)
    from_edge = np.minimum(column + 1, row_length - column)
    for width, pad in zip(plan.widths, plan.pads, strict=True):
        uses = np.minimum(from_edge + pad, row_length + (2 * pad - width + 1)).clip(0, width)
        nbytes += uses.astype(np.float64) @ sizes
    return counts, int(nbytes)


def string_to_hash_bucket(strings: Any, num_buckets: int, *, backend: str | None = None) -> Any:
    """Each string's bucket: FarmHash Fingerprint64 of its UTF-8 bytes, modulo `num_buckets`.

    The strings may have any shape. The buckets are those of TensorFlow's `to_hash_bucket_fast`,
    and are the same on every machine. This op needs `pip install "strew[text]"`.

    >>> strew.string_to_hash_bucket(["a", "b", "c", "d"], 10)
    array([9, 2, 2, 5])
    """
    op = "string_to_hash_bucket"
    buckets = _check_range(op, "num_buckets", num_buckets, 1, 2**63)
    text = as_text(op, "strings", strings)
    nbytes = 8 * len(text.flat)
    plan = HashPlan(
        "StringToHashBucket", op, text.shape, INT64, nbytes, None, buckets, _fingerprint(op)
    )
    with naming_surrogates(op, "strings", text), Call(op, backend, strings) as call:
        return call.finish(plan, None, text.flat)


def _fingerprint(op: str) -> Callable[[str | bytes], int]:
    advice = f'{op}: FarmHash comes from pyfarmhash. Run: pip install "strew[text]"'
    try:
        module = importlib.import_module("farmhash")
    except ImportError as error:
        raise ImportError(advice, name="farmhash") from error
    if not hasattr(module, "fingerprint64"):
        raise ImportError(f"{advice}, and remove the other package that provides {module!r}.")
    function: Callable[[str | bytes], int] = module.fingerprint64
    return function


def _check_flat(op: str, name: str, text: Text) -> None:
    if len(text.shape) != 1:
        raise ValueError(f"{op}: {name} has shape {text.shape}, but must be 1-D.")


def _check_range(op: str, name: str, value: Any, least: int, most: int | None) -> int:
    if (number := as_int(op, name, value)) < least:
        raise ValueError(f"{op}: {name} is {number}, but must be at least {least}.")
    if most is not None and number > most:
        raise ValueError(f"{op}: {name} is {number}, but the limit is {most}.")
    return number
