"""Declaring an op. Its record is all that the rest of strew knows of it.

`torch.compile` traces the public function and `Op.bind`.
"""

from __future__ import annotations

import functools
import inspect
import reprlib
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple, TypeAlias

from numpy import ndarray

from ._arguments import float8, labels, libraries, pairing
from ._arguments.arrays import is_nested
from ._arguments.lists import check_depth
from ._arguments.padding import beside_longer_strings
from ._arguments.roles import Role
from ._arguments.specs import Given
from ._base.errors import TAKES_DTYPE
from ._engine.dispatch import Call

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = dict[str, Any]

OPS: dict[str, Op] = {}  # By the name of the function.
INTERNAL_OPS: dict[str, Op] = {}


class Traits(NamedTuple):
    """What a declaration says of its op, beyond the annotations. The adapters go by these."""

    out: bool = False  # It takes `out`.
    # An op with a title is private. It serves the method or the composite of that name, and takes
    # `backend` only if asked to.
    title: str = ""
    backend: bool = False
    # Some calls are better made of other ops: `rewrite(given, adapter)` sees each call's unread
    # arguments first, and gives its result or else None. The adapter is None for plain arrays.
    rewrite: Function | None = None
    # Which axes of the arrays pair entry by entry, and so must agree in their labels. An op with
    # `segment_ids` needs it only if its rule is not `pairing.by_segment`.
    pairs: pairing.Rule | None = None
    # The arguments whose values can reach the result unchanged, and so may be float8. The first has
    # the result's dtype, unless `dtype=` says another.
    moves: tuple[str, ...] = ()
    # The arguments that pick rows of a table and may be a `Segments`, each with that table.
    indexes_into: Mapping[str, str] = {}
    # The shapes and dtypes of its results, for a trace. See `_arguments/specs.py`.
    infer: Callable[[Given], Any] | None = None
    # The arrays whose last axes go through the op untouched, or the one whose axes before `axis`
    # do. Either makes `vmap` one call, with the batch as such an axis.
    keeps_last_axes: tuple[str, ...] = ()
    keeps_first_axes: str = ""
    differentiable: bool = True  # A float among its arguments reaches a floating result.
    # The floating arrays that its gradient always reads, or "result". Others may be freed.
    gradient_reads: tuple[str, ...] = ()
    needs_values: bool = False  # It cannot be planned from shapes, so JAX cannot trace it.
    of_text: bool = False  # It works on strings, which no graph can carry.
    any_chunks: bool = False  # Its lazy arrays may be chunked along any axis.


class Op:
    """The record of one op, read from its function's annotations."""

    # These are written in torch's terms, so its adapter adds them when it is loaded.
    gradient: Function | None = None
    batch_rule: Function | None = None  # For `vmap`, where the traits do not say enough.
    lean_node: Function | None = None  # Records its commonest calls for autograd, in less time.

    def __init__(
        self, body: Function, traits: Traits, kernel: str | None = None, is_composite: bool = False
    ) -> None:
        self.body, self.traits, self.is_composite = body, traits, is_composite
        self.kernel = kernel  # The name by which `run_kernel` runs the op.
        self.name = body.__name__
        self.title = (
            traits.title or self.name
        )  # What errors call it. A method has a title of its own.
        signature, scope = inspect.signature(body), body.__globals__
        own = [p for p in signature.parameters.values() if p.name not in ("call", "backend")]
        self.roles: dict[str, Role] = {p.name: scope[p.annotation].__metadata__[0] for p in own}
        self.arrays = tuple(name for name, role in self.roles.items() if role.is_array)
        self.pairs = traits.pairs or (pairing.by_segment if "segment_ids" in self.roles else None)
        # The named tuple that it returns, if any.
        self.container = scope.get(signature.return_annotation.partition("[")[0])
        self.container = self.container if hasattr(self.container, "_fields") else None

        shared = {"out": "Array | None"} if traits.out else {}
        shared |= {} if traits.title and not traits.backend else {"backend": "str | None"}
        shown = [p.replace(annotation=self.roles[p.name].hint) for p in own] + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in shared.items()
        ]
        # A body's arrays have no one type. To users, each is an `Array` of the inputs' kind.
        self.result = signature.return_annotation.replace("Any", "Array")
        several = " | tuple[Array, ...]" * any(role.several for role in self.roles.values())
        self.signature = inspect.Signature(shown, return_annotation=self.result + several)
        self.positional = tuple(p.name for p in shown if p.kind is p.POSITIONAL_OR_KEYWORD)
        self.required = tuple(p.name for p in shown if p.default is p.empty)
        self.defaults = {p.name: p.default for p in shown if p.default is not p.empty}
        order = sorted(self.roles.items(), key=lambda item: item[1].is_array)
        self._readers = [(name, role.read) for name, role in order]
        self._read_defaults: Arguments = {}
        self._read_defaults = self.read(self.defaults)
        self.function = _public(self)
        OPS[self.name] = self
        if "dtype" in self.roles:
            TAKES_DTYPE.add(self.title)

    def bind(self, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
        """The arguments that were given, by name. `inspect` would take longer than a small op."""
        given = dict(zip(self.positional, args, strict=False))
        given.update(kwargs)
        fits = len(given) == len(args) + len(kwargs)
        for name in self.required:
            fits = fits and name in given
        for name in kwargs:
            fits = fits and (name in self.defaults or name in self.required)
        if not fits:
            self._refuse(args, kwargs)
        if not isinstance(backend := given.get("backend"), (str, int, type(None))):
            raise TypeError(f"{self.title}: backend must be a string, not {reprlib.repr(backend)}.")
        return given

    def _refuse(self, args: tuple[Any, ...], kwargs: Arguments) -> None:
        """Have Python raise in its own words, from a function with the public parameters."""
        plain = [p.replace(annotation=p.empty) for p in self.signature.parameters.values()]
        function = eval(f"lambda {str(inspect.Signature(plain))[1:-1]}: None")
        function.__qualname__ = self.name
        function(*args, **kwargs)

    def read(self, given: Arguments, ready: Container[str] = ()) -> Arguments:
        """The arguments as the body takes them. Those named in `ready` are in that form already."""
        arguments = self._read_defaults.copy()
        for name, read in self._readers:
            if name in given:
                value = given[name]
                arguments[name] = (
                    value if name in ready else read(self.title, name, value, arguments)
                )
        for name in self.arrays:
            listed = isinstance(given.get(name), (list, tuple))
            if listed and type(x := arguments[name]) is ndarray and x.dtype.kind in "US":
                arguments[name] = beside_longer_strings(self.title, name, arguments)
        return arguments

    def run(self, given: Arguments, runner: type[Call] = Call) -> Any:
        """Run the op on strew's own backends."""
        out = given.get("out")
        for name in self.traits.moves:
            if float8.is_float8(given.get(name)):
                bits, dtype = float8.as_bits(self.title, self.traits.moves, self.defaults | given)
                result = self.run(bits)
                return out if out is not None else float8.from_bits(result, dtype)
        with runner(self.title, given.get("backend"), out) as call:
            for name in self.arrays:
                if type(x := given.get(name)) is not ndarray and x is not None:
                    levels = self.roles[name].kind == "splits" and is_nested(x)
                    given = given | {name: list(map(call.take, x)) if levels else call.take(x)}
            result = self.body(call, **self.read(given))
            return call.result(result) if out is None else out

    def compose(self, given: Arguments) -> Any:
        """Run a composite. The arrays of other frameworks go on to the ops that it calls."""
        if any(libraries.is_compiled(value) for value in given.values()):
            return self.body(**given)
        given = self.defaults | given
        # So do the options, since a trace may hold them.
        ready = [
            n for n, x in given.items() if n not in self.arrays or libraries.adapter_for("", [x])
        ]
        try:
            return self.body(**self.read(given, ready), backend=given["backend"])
        except (IndexError, MemoryError, TypeError, ValueError) as error:
            inner, _, rest = str(error).partition(": ")
            error.args = (f"{self.title}: {rest}",) if inner in OPS else error.args
            raise


def _public(op: Op) -> Function:
    @functools.wraps(op.body, assigned=("__name__", "__qualname__", "__doc__"), updated=())
    def public(*args: Any, **kwargs: Any) -> Any:
        given = op.bind(args, kwargs)
        try:
            if op.pairs is not None and labels.are_among(given.values()):
                pairing.check(op.title, op.pairs, op.arrays, given)
            if op.is_composite:
                return op.compose(libraries.without_labels(given))
            adapter = libraries.adapter_for(op.title, given.values())
            if isinstance(adapter, str):  # It is `LABELLED`.
                return public(**libraries.without_labels(given))
            rewrite = op.traits.rewrite
            if rewrite is not None and (result := rewrite(given, adapter)) is not None:
                return result
            return op.run(given) if adapter is None else adapter.call(op, given)
        except RecursionError:
            for name, value in given.items():
                check_depth(op.title, name, value)
            raise

    public.__module__ = "strew"
    vars(public)["__signature__"] = op.signature
    return public


def find_op(name: str) -> Op:
    return OPS.get(name) or INTERNAL_OPS[name]


def adds(field: str, *functions: Function) -> Callable[[Function], Function]:
    """A decorator that sets a field in the records of those ops."""

    def add(rule: Function) -> Function:
        for function in functions:
            setattr(find_op(function.__name__), field, rule)
        return rule

    return add


def primitive(kernel: str | None = None, **traits: Any) -> Callable[[Function], Function]:
    """Declare an op that writes plans. Its first parameter is `call`, the `Runner` of those plans.

    The public function has the other parameters, then `out` if asked for, and `backend`. The
    keywords are the fields of `Traits`.
    """
    return lambda body: Op(body, Traits(**traits), kernel).function


def internal(**traits: Any) -> Callable[[Function], Function]:
    """Declare a primitive that only an adapter calls. It runs on the current backend."""

    def declare(body: Function) -> Function:
        op = Op(body, Traits(title=body.__name__, **traits))
        INTERNAL_OPS[op.name] = OPS.pop(op.name)
        return op.function

    return declare


def composite(body: Function) -> Function:
    """Declare an op that only calls other ops, and passes its `backend` on to them.

    Gradients, traces and devices then need nothing more.
    """
    return Op(body, Traits(), is_composite=True).function
