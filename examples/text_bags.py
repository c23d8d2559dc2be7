"""Classify short texts with embedding bags of hashed n-grams.

Reads UTF-8 lines of `label<TAB>text` with Polars, unquoted, or else tells apart the source lines of
three packages of the standard library. Every fifth text is held out. Needs `strew[text]`.
"""

import argparse
import string
import sys
import sysconfig
from pathlib import Path

import numpy as np
import polars as pl

import strew

BUCKETS = 2**18
NO_WORDS = BUCKETS  # One more row of the table stands for a text that has no words.
DELIMITERS = string.whitespace + string.punctuation + "\N{NO-BREAK SPACE}"


def read_texts(path, has_header):
    table = pl.read_csv(
        path, has_header=has_header, separator="\t", quote_char=None, infer_schema=False
    )
    if table.width != 2 or table.height < 5 or table[:, 0].has_nulls():
        raise ValueError("it must have at least 5 lines, each of them label<TAB>text")
    return table.fill_null("").rows()


def find_texts():
    root = Path(sysconfig.get_paths()["stdlib"])
    return [
        (package, line)
        for package in ("asyncio", "email", "logging")
        for path in sorted((root / package).glob("*.py"))
        for line in path.read_text("utf-8").split("\n")
        if line.strip()
    ]


def bags(texts):
    """The row and the bucket of each word and pair of words. No row is left empty."""
    words = strew.string_split([text.lower() for text in texts], DELIMITERS).to_ragged()
    grams = strew.string_ngrams(*words, [1, 2])
    ids = strew.Ragged(strew.string_to_hash_bucket(grams.values, BUCKETS), grams.row_splits)
    filled = strew.sparse_fill_empty_rows(*ids.to_sparse(), NO_WORDS)
    return filled.indices[:, 0], filled.values


def train(texts, classes, class_count, smoothing=0.1):
    """Naive Bayes: a bucket's embedding is its log-probability in each class."""
    rows, ids = bags(texts)
    counts = strew.scatter_nd(np.stack([ids, classes[rows]], 1), 1.0, (BUCKETS + 1, class_count))
    counts += smoothing
    with np.errstate(divide="ignore"):  # A class with no text to learn from is never predicted.
        prior = np.log(strew.bincount(classes, class_count) / len(classes))
    return np.log(counts / counts.sum(axis=0)), prior


def score(texts, table, prior):
    rows, ids = bags(texts)
    return prior + strew.sparse_segment_reduce(table, ids, rows, len(texts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--header", action="store_true", help="skip the file's first line")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # The console may lack a label's letters.
    try:
        pairs = read_texts(options.file, options.header) if options.file else find_texts()
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise SystemExit(f"{options.file}: {error}") from None

    labels, texts = np.array(pairs, np.dtypes.StringDType()).T
    names, classes = strew.unique(labels)
    held = np.arange(len(texts)) % 5 == 4
    model = train(texts[~held], classes[~held], len(names))
    right = score(texts[held], *model).argmax(axis=1) == classes[held]
    print(f"{len(texts)} texts. Right on {right.sum()} of {held.sum()} held out")
    totals = strew.bincount(classes[held], len(names))
    hits = strew.bincount(classes[held][right], len(names))
    for name, hit, total in zip(names, hits, totals, strict=True):
        print(f"  {name}: {hit} of {total}")


if __name__ == "__main__":
    main()
