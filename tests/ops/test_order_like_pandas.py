"""Scans, sorts and order statistics give what pandas does, on columns with nulls."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import strew

GROUPS = 4


@st.composite
def tables(draw, dtypes=("float64", "Float64", "Int64", "int64[pyarrow]")):
    """Columns "id" and "x". Both have nulls, and `x` has ties."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, spread = draw(st.sampled_from([1, 6, 40, 300])), draw(st.sampled_from([2, 1000]))
    columns = {
        "id": pd.Series(rng.integers(0, GROUPS, count), dtype="Int64"),
        "x": pd.Series(rng.integers(-spread, spread, count)).astype(draw(st.sampled_from(dtypes))),
    }
    return pd.DataFrame({name: x.mask(rng.random(count) < 0.2) for name, x in columns.items()})


def floats(column):
    return column.to_numpy(float, na_value=np.nan)


def like_pandas(*strategies):
    return lambda test: settings(max_examples=25)(given(*strategies)(test))


@pytest.mark.parametrize("reduce", ["sum", "min", "max", "count", "last"])
@like_pandas(tables(), st.booleans())
def test_scans(reduce, table, reverse):
    options = {"reduce": reduce, "reverse": reverse, "skip_nan": True, "mode": "drop"}
    got = strew.segment_scan(table.x, table.id, GROUPS, default_value=77, **options)
    rows = table[::-1] if reverse else table
    x = rows.x.notna().astype(int) if reduce == "count" else rows.x
    method = {"count": "cumsum", "last": "ffill"}.get(reduce, f"cum{reduce}")
    # pandas leaves a null where strew gives the result so far.
    want = getattr(x.groupby(rows.id), method)().groupby(rows.id).ffill().sort_index()
    nothing = np.where(table.id.isna(), 77, 77 * (reduce in ("min", "max", "last")))
    np.testing.assert_array_equal(got, np.where(np.isnan(floats(want)), nothing, floats(want)))


@like_pandas(tables(["float64"]))
def test_an_exclusive_last_is_a_shift(table):
    got = strew.segment_scan(table.x, table.id, reduce="last", exclusive=True, mode="drop")
    np.testing.assert_array_equal(got, table.groupby("id").x.shift())


@like_pandas(tables(), st.floats(0, 1))
def test_order_statistics(table, q):
    names = "median", "quantile", "nunique", "most_frequent"
    options = {"reduce": names, "q": q, "skip_nan": True, "default_value": 9999, "mode": "drop"}
    got = strew.segment_reduce(table.x, table.id, GROUPS, **options)
    groups = table.dropna().groupby("id").x
    commonest = groups.agg(lambda x: x.value_counts(sort=False).idxmax())
    expected = (
        groups.median(),
        groups.quantile(q),
        groups.nunique().reindex(range(GROUPS), fill_value=0),
        commonest,
    )
    for part, want in zip(got, expected, strict=True):
        want = np.nan_to_num(floats(want.reindex(range(GROUPS))), nan=9999)
        np.testing.assert_allclose(part, want, atol=1e-9)


@like_pandas(tables(["float64"]), st.booleans())
def test_sorting_and_grouping(table, descending):
    def rows_by_group(rows):
        return [rows.index[rows.id == group].tolist() for group in range(GROUPS)]

    kept, arguments = table.dropna(subset="id"), (table.x, table.id, GROUPS)
    want = rows_by_group(kept.sort_values("x", ascending=not descending, kind="stable"))
    assert strew.segment_argsort(*arguments, descending=descending, mode="drop").to_lists() == want
    top = strew.segment_top_k(*arguments, k=3, largest=descending, mode="drop")
    assert top.indices.tolist() == [[*row, -1, -1, -1][:3] for row in want]
    assert np.array_equal(top.values, np.append(table.x, np.nan)[top.indices], equal_nan=True)
    grouped = strew.Ragged.from_segment_ids(table.index, table.id, GROUPS, mode="drop")
    assert grouped.to_lists() == rows_by_group(kept)


@like_pandas(st.integers(1, 60), st.floats(0, 1))
def test_quantiles_have_the_bits_of_numpy(count, q):
    data = np.random.default_rng(count).normal(size=(count, 3))
    got = strew.segment_reduce(data, [0] * count, reduce=("median", "quantile"), q=q)
    np.testing.assert_array_equal(got, [[np.median(data, 0)], [np.quantile(data, q, 0)]])
