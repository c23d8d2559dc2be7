"""Group a table's rows by their keys, summarise a column, and check the answers against pandas.

Reads a Parquet file, or else makes a small table of sales.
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
    try:
        table = pd.read_parquet(options.file, dtype_backend="pyarrow") if options.file else sales()
    except (OSError, ValueError) as error:
        raise SystemExit(f"{options.file}: {error}") from None
    if any(table.index.names):  # pandas may have stored some of the columns as its index.
        table = table.reset_index()
    if unknown := [name for name in (*keys, column) if name not in table]:
        parser.error(f"there is no column {unknown[0]!r} among {', '.join(map(str, table))}")
    if table[column].dtype.kind not in "iuf":
        parser.error(f"the column {column!r} holds {table[column].dtype}, and not numbers")

    wanted = {name: (column, name) for name in STATISTICS}
    summary = strew.groupby(table, keys).agg(**wanted)
    want = table.groupby(keys, observed=True).agg(**wanted)
    pd.testing.assert_frame_equal(summary, want, check_dtype=False)
    print(summary.round(2).to_string(max_rows=40))
    print(f"{len(table)} rows in {len(summary)} groups, as in pandas.")


if __name__ == "__main__":
    main()
