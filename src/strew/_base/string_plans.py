"""The plans of the string kernels.

Each takes its strings as a 1-D array with no nulls: StringDType, or objects that are all `str` or
all `bytes`. A plan's dtype is that of the strings made: StringDType for `str`, object for `bytes`.
Options are UTF-8. A `str` that has no UTF-8 makes the kernel raise `UnicodeEncodeError`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .plans import Plan

# What a string takes in an array besides its text. Short ones fit inside, so sums err upwards.
CELL_BYTES = 16


@dataclass(slots=True, eq=False, kw_only=True)
class SplitPlan(Plan):
    """StringSplit: (strings) -> (indices, tokens, the most tokens in any row).

    A character is a valid UTF-8 sequence, or else a single byte. The result's size depends on the
    values, so the kernel checks it.
    """

    delimiters: tuple[bytes, ...]  # One character each. With none, each character is a token.
    skip_empty: bool

    def result_bytes(self, tokens: int, text_bytes: int) -> int:
        return tokens * (16 + CELL_BYTES) + text_bytes


@dataclass(slots=True, eq=False, kw_only=True)
class NgramsPlan(Plan):
    """StringNgrams: (tokens, row_splits) -> the n-grams of each row, width after width.

    The splits are int64, and the op has checked them and counted the n-grams.
    """

    widths: tuple[int, ...]
    pads: tuple[int, ...]  # On each side, for each width.
    short_pad: int | None  # For a row that has tokens but no n-gram. None leaves that row empty.
    separator: bytes
    left_pad: bytes
    right_pad: bytes


@dataclass(slots=True, eq=False, kw_only=True)
class HashPlan(Plan):
    """StringToHashBucket: (strings) -> `fingerprint(string) % buckets` in `shape`, as int64."""

    buckets: int
    fingerprint: Callable[[str | bytes], int]  # pyfarmhash's `fingerprint64`.
