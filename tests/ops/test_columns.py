import polars as pl

import strew

from ..support import on_the_host


@on_the_host
def test_polars_strings_are_not_padded_or_cut(backend):
    column = pl.Series(["a\0", "a"])
    assert strew.lookup(column, ["a", "a\0"]).tolist() == [1, 0]
    assert strew.unique(column)[0].dtype == object
