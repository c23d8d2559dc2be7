"""The words for a kernel's faults, written ahead for csrc/native/xla.cpp to fill in.

A line has the problem; a period and a residue, which the fault's position must match; the sign that
its value must have, or 0; the rank and the shape of the array at fault; and the text.
"""

from ..._base.dtypes import Shape
from ..._base.errors import Fault, Problem
from ..._base.indexing import Indexing
from ..._base.plans import IndexedPlan, Plan
from ..._ops.rolling_steps import DISORDER

_VALUE, _POSITION = 7_654_321_987, 1_234_567_891  # These stand in until the text is made.


def line(problem: Problem, text: str, shape: Shape = (), when: Shape = (1, 0, 0)) -> str:
    return " ".join(map(str, (int(problem), *when, len(shape), *shape, text))) + "\n"


def _located(error: Exception) -> str:
    fields = vars(error)
    return f"{fields['_op']}: {fields['argument']}{{index}} {fields['_fact']}".rstrip()


def bad_indices(op: str, rule: Indexing, problem: Problem = Problem.BAD_INDEX) -> str:
    lines, is_unsigned = "", rule.dtype.kind == "u"
    for coordinate in range(0 if 0 in rule.shape else len(rule.dims)):
        for sign in [0] if is_unsigned else [1, -1]:
            value = -_VALUE if sign < 0 else _VALUE
            text = _located(rule.out_of_range(op, Fault(Problem.BAD_INDEX, coordinate, value)))
            text = text.replace(str(value), "{unsigned}" if is_unsigned else "{value}")
            lines += line(problem, text, rule.shape, (len(rule.dims), coordinate, sign))
    return lines


def of_plan(plan: Plan) -> str:
    lines = line(Problem.NO_MEMORY, f"{plan.op}: could not get {{value}} bytes of working memory.")
    if plan.dtype.kind in "iu" and 0 not in plan.shape:
        lines += line(Problem.OVERFLOW, _located(plan.explain(Fault(Problem.OVERFLOW))), plan.shape)
    if plan.kernel == "SegmentRolling":
        lines += line(Problem.UNSURE, f"{plan.op}: a value of by {DISORDER}")
    if not isinstance(plan, IndexedPlan):
        return lines
    for rule in plan.get("source"), plan.get("other"):
        if isinstance(rule, Indexing):
            lines += bad_indices(plan.op, rule, Problem.BAD_SOURCE_INDEX)
    repeat = str(plan.repeated_index(_POSITION, _VALUE))
    repeat = repeat.replace(str(_POSITION), "{position}").replace(str(_VALUE), "{value}")
    return lines + bad_indices(plan.op, plan.indexing) + line(Problem.REPEATED_INDEX, repeat)
