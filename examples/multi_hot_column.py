"""Encode a column whose cells list several values as multi-hot rows, with a fixed vocabulary.

Reads a UTF-8 CSV file with Polars, or else uses a small table of dishes.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

import strew

DISHES = b"""dish,allergens
pancakes,"egg, milk, wheat"
green salad,
pad thai,"egg, peanut, fish, soy"
miso soup,"soy, fish"
bread,wheat
sorbet,
"""


def split_cells(cells, separators):
    """Each cell's values, without the spaces around them."""
    indices, values, shape = strew.string_split(cells, separators)
    values = np.strings.strip(values)
    kept = values != ""
    return strew.Sparse(indices[kept], values[kept], shape).to_ragged()


def most_common(values, count):
    distinct, _, counts = strew.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:count]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--column", default="allergens")
    parser.add_argument("--delimiter", default=",", help="what parts the file's columns")
    parser.add_argument("--separators", default=",", help="any of these parts a cell's values")
    parser.add_argument("--vocabulary", nargs="+", help="by default, the 20 most common values")
    parser.add_argument("--save", type=Path, help="write the results to this .npz file")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # The console may lack a value's letters.
    if options.vocabulary and len(set(options.vocabulary)) < len(options.vocabulary):
        parser.error("--vocabulary repeats a value")
    try:
        table = pl.read_csv(options.file or DISHES, separator=options.delimiter, infer_schema=False)
        cells = table[options.column]
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise SystemExit(f"{options.file or 'The dishes'}: {error}") from None

    values, row_splits = split_cells(cells, options.separators)
    vocabulary = options.vocabulary or most_common(values, 20).tolist()
    ids = strew.lookup(values, vocabulary)  # -1 for a value that is not in the vocabulary.
    hot = strew.multi_hot(ids, row_splits, len(vocabulary), dtype="uint8", mode="drop")

    empty = (np.diff(row_splits) == 0).sum()
    print(f"{len(hot)} rows ({empty} empty) x {len(vocabulary)} columns, {hot.sum()} cells set")
    for value, rows in zip(vocabulary, hot.sum(axis=0), strict=True):
        print(f"  {value}: {rows}")
    if len(unknown := values[ids < 0]):
        print(f"Left out {len(unknown)} other values, such as {most_common(unknown, 3).tolist()}")
    if options.save:
        np.savez(options.save, multi_hot=hot, vocabulary=vocabulary)


if __name__ == "__main__":
    main()
