"""The string ops beside TensorFlow's: python -m benchmarks.text [FILE]

FILE is UTF-8 text with a message on each line. If a line has tabs, its last field is the message.
"""

import argparse
import os
from pathlib import Path

import numpy as np

import strew

from .timing import hardware, interleaved

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

BUCKETS = 1_000_003
WIDTHS = [1, 2]


def make_messages(count=5000):
    """Short messages of made-up words, a few of them common and a few not ASCII."""
    random = np.random.default_rng(0)
    letters = list("etaoinshrdlucmfwyp" * 8 + "é")
    words = ["".join(random.choice(letters, random.integers(1, 10))) for _ in range(10_000)]
    lengths = random.geometric(1 / 16, count)
    return [" ".join(words[n % len(words)] for n in random.zipf(1.2, size)) for size in lengths]


def read_messages(path):
    lines = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    return [line.rpartition("\t")[2] for line in lines]


# The raw ops, because the wrappers in tf.strings add work that strew's ops do not do.
def tf_split(strings):
    return tf.raw_ops.StringSplit(input=strings, delimiter=" ")


def tf_ngrams(tokens, splits):
    return tf.raw_ops.StringNGrams(
        data=tokens,
        data_splits=splits,
        separator=" ",
        ngram_widths=WIDTHS,
        left_pad="",
        right_pad="",
        pad_width=0,
        preserve_short_sequences=False,
    )


def tf_hash(strings):
    return tf.raw_ops.StringToHashBucketFast(input=strings, num_buckets=BUCKETS)


@tf.function
def tf_chain(strings):
    indices, tokens, shape = tf_split(strings)
    splits = tf.ragged.segment_ids_to_row_splits(indices[:, 0], shape[0])
    grams, splits = tf_ngrams(tokens, splits)
    return tf_hash(grams), splits


def chain(strings):
    grams = strew.string_ngrams(*strew.string_split(strings).to_ragged(), WIDTHS)
    return strew.string_to_hash_bucket(grams.values, BUCKETS), grams.row_splits


def workloads(messages):
    """A name, strew's call and TensorFlow's."""
    strings = np.array(messages, np.dtypes.StringDType())
    tokens, splits = strew.string_split(strings).to_ragged()
    grams = strew.string_ngrams(tokens, splits, WIDTHS).values
    tf_strings, tf_tokens, tf_splits, tf_grams = (
        tf.constant(x.tolist(), tf.string if x.dtype.kind == "T" else tf.int64)
        for x in (strings, tokens, splits, grams)
    )
    yield (
        f"string_split, {len(strings):,} messages",
        lambda: strew.string_split(strings),
        lambda: tf_split(tf_strings),
    )
    yield (
        f"string_ngrams, widths 1 and 2 of {len(tokens):,} tokens",
        lambda: strew.string_ngrams(tokens, splits, WIDTHS),
        lambda: tf_ngrams(tf_tokens, tf_splits),
    )
    yield (
        f"string_to_hash_bucket, {len(grams):,} n-grams",
        lambda: strew.string_to_hash_bucket(grams, BUCKETS),
        lambda: tf_hash(tf_grams),
    )
    yield (
        f"string_to_hash_bucket, {len(strings):,} messages",
        lambda: strew.string_to_hash_bucket(strings, BUCKETS),
        lambda: tf_hash(tf_strings),
    )
    yield (
        "All three, from a Python list",
        lambda: chain(messages),
        lambda: tf_chain(tf.constant(messages)),
    )


def as_lists(result):
    parts = map(np.asarray, result if isinstance(result, tuple) else [result])
    return [[x.decode() for x in part] if part.dtype == object else part.tolist() for part in parts]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    messages = read_messages(options.file) if options.file else make_messages()
    print(f"{hardware()}, NumPy {np.__version__}, TensorFlow {tf.__version__}")
    print(f"Backend: {strew.get_backend()}\n")
    print("| Workload | strew, ms | TensorFlow, ms | Ratio |\n| --- | --: | --: | --: |")
    for name, ours, theirs in workloads(messages):
        if as_lists(ours()) != as_lists(theirs()):
            raise SystemExit(f"{name}: the results differ.")
        own, peer = interleaved({"strew": ours, "TensorFlow": theirs}, options.rounds).values()
        print(f"| {name} | {own * 1e3:.2f} | {peer * 1e3:.2f} | {peer / own:.2f} |")


if __name__ == "__main__":
    main()
