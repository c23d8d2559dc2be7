"""`groupby`: labels around the segment ops. A library is imported when its object arrives."""

from __future__ import annotations

from .methods import OP, Data, GroupBy, Keys


def groupby(
    data: Data, by: Keys, *, dropna: bool | None = None, order_by: Keys | None = None
) -> GroupBy[Data]:
    """Group a table or a cube, as its own `groupby` does.

    Results are of `data`'s library, with its labels, and are sorted by key. Each default is that
    library's own: whether missing keys and values are skipped, `ddof`, and what stands for no
    value. xarray's data stays lazy if Dask backs it, though the keys are computed at once.

    Args:
        data: A pandas or Polars DataFrame or Series, an Arrow table, or an xarray DataArray or
            Dataset.
        by: A name, an array whose labels agree with the data's, or a list of them. For xarray it
            may also be a part of a time, such as "time.month", or `{name: Grouper}`.
        dropna: Leave out the entries whose key is missing, as pandas and xarray do by default.
            With False they make a group, which sorts last, as in Polars and Arrow.
        order_by: Names or arrays, as for `by`. "first", "last" and the methods that look at an
            entry's neighbours follow their order within each group. Ties keep theirs.

    >>> import pandas as pd
    >>> sales = pd.DataFrame({"city": ["Oslo", "Lima", "Oslo"], "amount": [10.0, 4.0, 30.0]})
    >>> strew.groupby(sales, "city").mean()
          amount
    city
    Lima     4.0
    Oslo    20.0
    """
    if dropna not in (None, True, False):
        raise TypeError(f"{OP}: dropna must be True, False or None, not {dropna!r}.")
    if by is None:
        raise TypeError(f"{OP}: by is None, but must give at least one key.")
    kinds = {(base.__module__.partition(".")[0], base.__name__) for base in type(data).__mro__}
    if kinds & {("xarray", "DataArray"), ("xarray", "Dataset")}:
        from .cubes import CubeGroups

        return CubeGroups(data, by, dropna is None or dropna, order_by)
    if kinds & {("pandas", "DataFrame"), ("pandas", "Series")}:
        from .pandas import PandasGroups

        return PandasGroups(data, by, dropna, order_by)
    if kinds & {("polars", "DataFrame"), ("polars", "Series")}:
        from .polars import PolarsGroups

        return PolarsGroups(data, by, dropna, order_by)
    if kinds & {("pyarrow", "Table"), ("pyarrow", "RecordBatch")}:
        from .arrow import ArrowGroups

        return ArrowGroups(data, by, dropna, order_by)
    if ("polars", "LazyFrame") in kinds:
        raise TypeError(f"{OP}: data is a Polars LazyFrame. Call .collect() on it first.")
    if hasattr(data, "__dask_graph__") and not hasattr(data, "chunks"):
        raise TypeError(
            f"{OP}: data is a Dask {type(data).__name__}. Call .compute() on it first, or pass its "
            "columns to strew.segment_reduce, which stays lazy."
        )
    raise TypeError(
        f"{OP}: data must be a pandas or Polars DataFrame or Series, an Arrow table, or an xarray "
        f"DataArray or Dataset, not {type(data).__name__}. For plain arrays, use "
        "strew.Segments.from_keys and strew.segment_reduce."
    )
