"""Ops on text: `string_split`, `string_ngrams` and `string_to_hash_bucket`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arguments.arrays import host
from .._arguments.roles import Dims, Flag, Int, Phrase, RowSplits, Strings, StringsOrNulls
from .._arguments.text import Text, as_utf8, naming_surrogates
from .._base import forks
from .._base.dtypes import INT64, Array
from .._base.limits import UNCHECKED_BYTES, memory_limit, require_memory
from .._base.shapes import check_flat, splits_from_lengths
from .._base.string_plans import CELL_BYTES, HashPlan, NgramsPlan, SplitPlan
from .._base.text_sizes import utf8_sizes
from .._declare import primitive
from .._engine.runner import Runner
from .containers import Ragged, Sparse

# Up to here, a row's length with both pads fits int64.
_MAX_WIDTH = 2**60


@primitive("StringSplit", differentiable=False, needs_values=True, of_text=True)
def string_split(
    call: Runner, strings: StringsOrNulls, delimiters: Phrase = " ", *, skip_empty: Flag = True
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
    op, dtype = call.op, strings.dtype
    check_flat(op, "strings", strings.shape)
    characters = as_utf8(op, "delimiters", delimiters, dtype).decode(errors="surrogateescape")
    each = tuple(c.encode(errors="surrogateescape") for c in dict.fromkeys(characters))
    plan = SplitPlan(
        kernel="StringSplit",
        op=op,
        shape=strings.shape,
        dtype=dtype,
        nbytes=0,
        delimiters=each,
        skip_empty=skip_empty,
    )
    with naming_surrogates(op, "strings", strings):
        indices, tokens, longest = call.finish(plan, strings.flat)
    return Sparse(indices, tokens, (len(strings.flat), longest))


@primitive("StringNgrams", differentiable=False, needs_values=True, of_text=True)
def string_ngrams(
    call: Runner,
    tokens: Strings,
    row_splits: RowSplits,
    widths: Dims,
    *,
    separator: Phrase = " ",
    left_pad: Phrase = "",
    right_pad: Phrase = "",
    pad_width: Int = 0,
    preserve_short: Flag = False,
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
    op, dtype = call.op, tokens.dtype
    check_flat(op, "tokens", tokens.shape)
    for position, width in enumerate(widths):
        _check_range(op, f"widths[{position}]", width, 1, _MAX_WIDTH)
    _check_range(op, "pad_width", pad_width, -1, None)
    plan = NgramsPlan(
        kernel="StringNgrams",
        op=op,
        shape=(),
        dtype=dtype,
        widths=widths,
        pads=tuple(width - 1 if pad_width < 0 else min(pad_width, width - 1) for width in widths),
        short_pad=min(max(pad_width, 0), _MAX_WIDTH) if preserve_short else None,
        separator=as_utf8(op, "separator", separator, dtype),
        left_pad=as_utf8(op, "left_pad", left_pad, dtype),
        right_pad=as_utf8(op, "right_pad", right_pad, dtype),
    )
    # Strings are on the host on every backend, and so are their splits.
    splits, _ = call.splits(host(row_splits), len(tokens.flat), of="tokens")
    counts, plan.nbytes = _measure_ngrams(plan, tokens, splits)
    require_memory(op, plan.nbytes)
    result_splits = splits_from_lengths(op, counts)
    plan.shape = (int(result_splits[-1]),)
    with naming_surrogates(op, "tokens", tokens):
        return Ragged(call.finish(plan, tokens.flat, splits), result_splits)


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

    # A token is in at most `width` n-grams, and a character takes at most 4 bytes. Counting them
    # exactly matters only near the limit.
    most = nbytes + 4 * text_bytes * sum(plan.widths)
    if most < UNCHECKED_BYTES or most <= memory_limit():
        return counts, int(most)
    row_length, sizes = np.repeat(lengths, lengths), utf8_sizes(text.flat)
    column = np.arange(len(sizes)) - np.repeat(splits[:-1], lengths)
    from_edge = np.minimum(column + 1, row_length - column)
    for width, pad in zip(plan.widths, plan.pads, strict=True):
        uses = np.minimum(from_edge + pad, row_length + (2 * pad - width + 1)).clip(0, width)
        nbytes += uses.astype(np.float64) @ sizes
    return counts, int(nbytes)


@primitive("StringToHashBucket", differentiable=False, needs_values=True, of_text=True)
def string_to_hash_bucket(call: Runner, strings: Strings, num_buckets: Int) -> Any:
    """Each string's bucket: FarmHash Fingerprint64 of its UTF-8 bytes, modulo `num_buckets`.

    The buckets are int64. They are those of TensorFlow's `to_hash_bucket_fast`, and are the same on
    every machine. This op needs the `text` extra.

    Args:
        strings: `str` or `bytes`, in any shape.
        num_buckets: The number of buckets.
        backend: The backend to run on.

    >>> strew.string_to_hash_bucket(["a", "b", "c", "d"], 10)
    array([9, 2, 2, 5])
    """
    op = call.op
    _check_range(op, "num_buckets", num_buckets, 1, 2**63)
    plan = HashPlan(
        kernel="StringToHashBucket",
        op=op,
        shape=strings.shape,
        dtype=INT64,
        buckets=num_buckets,
        fingerprint=_fingerprint(op),
    )
    with naming_surrogates(op, "strings", strings):
        return call.finish(plan, strings.flat)


def _fingerprint(op: str) -> Callable[[str | bytes], int]:
    advice = f'{op}: FarmHash comes from pyfarmhash. Run: pip install "strew[text]"'
    try:
        module = forks.import_module("farmhash")
    except ImportError as error:
        raise ImportError(advice, name="farmhash") from error
    if not hasattr(module, "fingerprint64"):
        raise ImportError(f"{advice}, and remove the other package that provides {module!r}.")
    function: Callable[[str | bytes], int] = module.fingerprint64
    return function


def _check_range(op: str, name: str, number: int, least: int, most: int | None) -> None:
    if number < least:
        raise ValueError(f"{op}: {name} is {number}, but must be at least {least}.")
    if most is not None and number > most:
        raise ValueError(f"{op}: {name} is {number}, but the limit is {most}.")
