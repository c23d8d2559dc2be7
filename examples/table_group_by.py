"""Group a table's rows by their keys, summarise a column, and check the answers against pandas.

Reads a CSV file whose first row names the columns, or else makes a small table of sales.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import strew

STATISTICS = ("count", "sum", "mean", "median", "min", "max")


def sales():
    """The region and the amount are each missing in some rows."""
    rng = np.random.default_rng(0)
    table = {
        "region": rng.choice(["north", "south", "west", None], 200),
        "year": rng.integers(2023, 2025, 200),
        "amount": pd.Series(rng.integers(1, 500, 200), dtype="Int64").mask(rng.random(200) < 0.1),
    }
    return pd.DataFrame(table)


def with_strew(table, keys, column):
    """Each group's statistics, and each row's running total within its group."""
    groups = strew.Segments.from_keys(*(table[key] for key in keys))
    results = strew.segment_reduce(
        table[column], groups, reduce=STATISTICS, skip_nan=True, default_value=0
    )
    index = pd.DataFrame(dict(zip(keys, groups.keys, strict=True))).set_index(keys).index
    summary = pd.DataFrame(dict(zip(STATISTICS, results, strict=True)), index).convert_dtypes()
    # A group with no values has no mean, median or extremes.
    summary.loc[summary["count"] == 0, "mean":] = pd.NA
    return summary, strew.segment_scan(table[column], groups, skip_nan=True, default_value=0)


def check(table, keys, column, summary, running):
    grouped = table.groupby(keys)[column]
    want = grouped.agg(list(STATISTICS))
    assert summary.index.tolist() == want.index.tolist()
    np.testing.assert_allclose(as_floats(summary), as_floats(want), rtol=1e-9)
    # pandas leaves a gap where the key or the value is missing. strew gives the total so far.
    filled = table[[*keys, column]].notna().all(axis=1).to_numpy()
    np.testing.assert_allclose(running[filled], as_floats(grouped.cumsum())[filled], rtol=1e-9)


def as_floats(table):
    return table.astype("Float64").to_numpy(float, na_value=np.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--by", nargs="+", help="the key columns, which a file needs")
    parser.add_argument("--column", help="the column of numbers, which a file needs")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # The console may lack a key's letters.
    if options.file and not (options.by and options.column):
        parser.error("a file needs --by and --column")
    keys, column = options.by or ["region", "year"], options.column or "amount"
    if len({*keys, column}) <= len(keys):
        parser.error("--by and --column name a column twice")
    # Only an empty cell is missing: "NA" may be Namibia, or North America.
    reading = {"keep_default_na": False, "na_values": [""], "dtype_backend": "numpy_nullable"}
    try:
        table = pd.read_csv(options.file, **reading) if options.file else sales()
    except (OSError, ValueError) as error:
        raise SystemExit(f"{options.file}: {error}") from None
    if unknown := [name for name in (*keys, column) if name not in table]:
        parser.error(f"there is no column {unknown[0]!r} among {', '.join(table)}")
    if table[column].dtype.kind not in "iuf":
        parser.error(f"the column {column!r} holds {table[column].dtype}, and not numbers")

    summary, running = with_strew(table, keys, column)
    check(table, keys, column, summary, running)
    print(summary.round(2).to_string(max_rows=40))
    print(f"{len(table)} rows in {len(summary)} groups, as in pandas.")


if __name__ == "__main__":
    main()
