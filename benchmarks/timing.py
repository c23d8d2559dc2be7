"""Timing contenders against each other on a noisy machine."""

from __future__ import annotations

import gc
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import strew

# Long enough for another library's spinning threads to go to sleep.
PAUSE = 0.03
LEAST_SAMPLE = 0.003


def once(function: Callable[[], object], calls: int = 1) -> float:
    """Seconds per call."""
    started = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - started) / calls


def interleaved(
    contenders: Mapping[str, Callable[[], object]], rounds: int, pause: float = PAUSE
) -> dict[str, float]:
    """Each contender's median time over rounds in which all take turns.

    A turn is a pause, an untimed call and a timed sample. Whoever is over four times slower than
    the second best after two rounds sits out the rest.
    """
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    playing = dict(contenders)
    gc.collect()
    gc.disable()
    try:
        for number in range(rounds):
            for name, function in playing.items():
                time.sleep(pause)
                warm = once(function)
                if warm < LEAST_SAMPLE / 10:
                    warm = once(function, 10)
                samples[name].append(once(function, max(1, int(LEAST_SAMPLE / warm))))
            if number == 1 and len(playing) > 3:
                limit = 4 * sorted(min(times) for times in samples.values())[2]
                playing = {
                    name: function
                    for name, function in playing.items()
                    if min(samples[name]) < limit or name.startswith("strew")
                }
    finally:
        gc.enable()
    return {name: statistics.median(times) for name, times in samples.items()}


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor() or platform.machine()
    threads = strew.get_num_threads()
    return (
        f"{processor}, {threads} threads, {platform.system()}, Python {platform.python_version()}"
    )
