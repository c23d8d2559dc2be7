"""Monthly anomalies and area-weighted regional means of a (time, lat, lon) cube.

The same code runs in memory and lazily on Dask, and both are checked against xarray.
"""

import numpy as np
import pandas as pd
import xarray as xr

import strew

ZONES = ["south", "tropics", "north"]


def temperatures():
    """Ten years of weekly values: colder poles, seasons, a warming trend, noise and gaps."""
    rng = np.random.default_rng(0)
    coords = {
        "time": pd.date_range("2010-01-03", periods=520, freq="W"),
        "lat": np.arange(-85.0, 90, 10),
        "lon": np.arange(5.0, 360, 10),
    }
    noise = xr.DataArray(rng.normal(size=[len(axis) for axis in coords.values()]), coords)
    years, lat = (noise.time - noise.time[0]) / np.timedelta64(365, "D"), np.deg2rad(noise.lat)
    cube = noise + 258 + 42 * np.cos(lat) - 15 * np.sin(lat) * np.cos(2 * np.pi * years)
    return (cube + 0.03 * years).where(rng.random(cube.shape) > 0.05)


def with_strew(cube, zone, area):
    """The anomalies, [time, lat, lon], and their mean in each zone, [time, zone]."""
    months = strew.Segments.from_keys(cube.time.dt.month)
    missing = {"skip_nan": True}
    climatology = strew.segment_reduce(cube, months, reduce="mean", **missing)
    anomalies = cube.data - strew.gather(climatology, months)
    # The ids and the weights are [lat, lon], so they cover the cube's axes from 1 on.
    means = strew.segment_reduce(anomalies, zone, reduce="mean", axis=1, weights=area, **missing)
    return anomalies, means


def with_xarray(cube, zone, area):
    by_month = cube.groupby("time.month")
    anomalies = by_month - by_month.mean()
    means = [anomalies.weighted(area * (zone == z)).mean(["lat", "lon"]) for z in range(len(ZONES))]
    return anomalies, np.stack(means, axis=1)


def main():
    cube = temperatures()
    lat = cube.lat.broadcast_like(cube[0]).drop_vars("time", errors="ignore")
    zone, area = lat.copy(data=np.digitize(lat, [-23.5, 23.5])), np.cos(np.deg2rad(lat))

    want = with_xarray(cube, zone, area)
    eager = with_strew(cube, zone, area)
    lazy = with_strew(cube.chunk(time=52, lon=18), zone, area)
    for expected, in_memory, on_dask in zip(want, eager, lazy, strict=True):
        np.testing.assert_allclose(in_memory, expected, atol=1e-9)
        np.testing.assert_allclose(on_dask.compute(), expected, atol=1e-9)

    for name, series in zip(ZONES, eager[1].T, strict=True):
        print(f"{name}: {series[:52].mean():+.2f} K at first, {series[-52:].mean():+.2f} K at last")
    print("In memory and on Dask, the results are xarray's.")


if __name__ == "__main__":
    main()
