"""The differential suite at length: `python -m tests.differential.long_run CALLS [SEED]`.

It draws with plain seeds, which is several times faster than through Hypothesis.
"""

import itertools
import random
import sys

from ..support import BACKENDS, cpu_setup, instruction_sets
from .calls import CALLS
from .draw import Draw
from .test_backends_agree import attempt, compare

# Thread counts, each with how far the size thresholds are shrunk.
DIVISIONS = (1, 0), (1, 11), (1, 16), (2, 7), (3, 11), (8, 16)


def check(seed):
    """Returns how many calls it made."""
    draw = Draw(random.Random(seed))
    call = CALLS[seed % len(CALLS)](draw)
    setups = list(itertools.product(instruction_sets(), DIVISIONS))
    # Software GL is slow, so it sees a share of the calls.
    others = [name for name in BACKENDS[2:] if name != "webgl" or draw.chance(16)]
    try:
        expected = attempt(call, "reference")
        for name, (threads, shrink) in setups:
            with cpu_setup(name, threads, shrink):
                compare(draw, call, "cpu", expected)
        for name in others:
            compare(draw, call, name, expected)
    except BaseException as error:
        error.add_note(f"Seed {seed}: {call}")
        raise
    return 1 + len(setups) + len(others)


if __name__ == "__main__":
    wanted, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    made = 0
    for seed in itertools.count(first):
        made += check(seed)
        if made >= wanted or seed % 2000 == 0:
            print(f"{made} calls agree, from {seed - first + 1} drawn cases", flush=True)
        if made >= wanted:
            break
