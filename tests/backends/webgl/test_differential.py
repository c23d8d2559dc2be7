"""The differential suite's calls again, with what it leaves alone: layouts and cut-up work."""

from contextlib import ExitStack
from unittest.mock import patch

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import strew
from strew._backends.webgl import device, table

from ...differential.calls import CALLS
from ...differential.coverage import MOVERS, REDUCERS
from ...differential.draw import Draw
from ...differential.test_backends_agree import attempt, compare
from ...support import live_storage, require, settled_storage


@pytest.mark.parametrize(
    "make", [m for m in CALLS if m.__name__ in {*MOVERS, *REDUCERS}], ids=lambda m: m.__name__
)
@given(random=st.randoms(use_true_random=True))
def test_any_layout_and_any_way_to_draw(make, random):
    require("webgl")
    draw, before = Draw(random), settled_storage()
    note(str(call := make(draw)))
    expected, tensor = attempt(call, "reference"), strew.tensor
    changes = [
        (strew, "tensor", lambda x: tensor(x, packed=draw.pick(True, True, False))),
        # `compare` makes the inputs tensors one time in three. Here they always are.
        (draw, "chance", lambda one_in: one_in == 3 or Draw.chance(draw, one_in)),
        (device, "MOST_VERTICES", draw.pick(500, device.MOST_VERTICES)),
        (device, "MOST_TRANSFER_BYTES", draw.pick(1000, device.MOST_TRANSFER_BYTES)),
        (device, "WIDEST_POINTS", draw.pick(1, 3, 20)),
        (table, "CELLS_PER_ROW", draw.pick(0, 32)),
    ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        compare(draw, call, "webgl", expected)
    assert live_storage() == before
