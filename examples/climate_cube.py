"""Monthly anomalies and area-weighted regional means of a (time, lat, lon) cube.

The same code runs in memory and lazily on Dask, and both are checked against xarray.
"""

import numpy as np
import pandas as pd
import xarray as xr

import strew

ZONES = {"bins": [-90, -23.5, 23.5, 90], "labels": ["south", "tropics", "north"]}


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


def with_strew(cube, area):
    anomalies = cube - strew.groupby(cube, "time.month").transform("mean")
    zones = strew.groupby(anomalies, {"lat": xr.groupers.BinGrouper(**ZONES)})
    return zones.mean(weights=area).mean("lon").transpose("time", ...)


def with_xarray(cube, area):
    by_month = cube.groupby("time.month")
    anomalies = by_month - by_month.mean()
    zones = anomalies.groupby_bins("lat", **ZONES)
    means = zones.map(lambda zone: zone.weighted(area).mean("lat"))
    return means.mean("lon").transpose("time", ...)


def main():
    cube = temperatures()
    area = np.cos(np.deg2rad(cube.lat))
    means, want = with_strew(cube, area), with_xarray(cube, area)
    np.testing.assert_allclose(means, want, atol=1e-9)
    np.testing.assert_allclose(with_strew(cube.chunk(time=52, lon=18), area), want, atol=1e-9)

    for name, series in means.to_pandas().items():
        print(f"{name}: {series[:52].mean():+.2f} K at first, {series[-52:].mean():+.2f} K at last")
    print("In memory and on Dask, the results are xarray's.")


if __name__ == "__main__":
    main()
