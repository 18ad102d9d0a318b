"""Work that the fast executor leaves out, because it only feeds PyTorch's logs or repeats what is known."""

import contextlib
import copy
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import sympy  # PyTorch depends on it.
from torch._dynamo import convert_frame, guards, utils
from torch._inductor import codecache
from torch._inductor import utils as inductor_utils
from torch._inductor.dtype_propagation import DtypePropagationOpsHandler

# Inductor's own caches hold 128 expressions, fewer than one large kernel has.
SIMPLIFICATIONS_KEPT = 8192


def _nothing(*_: object, **__: object) -> None:
    return None


def _is_affine(expression: Any) -> bool:
    """Whether it is a sum of whole numbers and of whole multiples of distinct symbols, as most indices are."""
    terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(expression)]
    factors = {factor for _, factor in terms}
    return len(factors) == len(terms) and all(
        coefficient.is_Integer and (factor.is_Symbol or factor is sympy.S.One) for coefficient, factor in terms
    )


def _quick_simplify(simplify: Callable[..., object]) -> Callable[..., object]:
    """The choice of vector loops simplifies every index. An affine one comes back as it was, after milliseconds."""
    remembered = functools.lru_cache(SIMPLIFICATIONS_KEPT, typed=True)(simplify)

    def quick(expression: Any, *args: object, **kwargs: object) -> object:
        if args or kwargs or not isinstance(expression, sympy.Expr):
            return simplify(expression, *args, **kwargs)
        return expression if _is_affine(expression) else remembered(expression)

    return quick


def _when_rules_change(initialize: Callable[[object], None]) -> Callable[[object], None]:
    """The handler is a singleton, yet it builds its table again for every operation of every kernel."""
    built_from: list[object] = []

    def initialize_once(handler: object) -> None:
        inputs = [handler, getattr(inductor_utils, "op_dtype_propagation_rules", object())]
        if inputs != built_from:
            initialize(handler)
            built_from[:] = [handler, copy.copy(inputs[1])]

    return initialize_once


# An owner, the name of its attribute, and what stands in for it.
_REPLACEMENTS: list[tuple[object, str, object]] = [
    # Times the new guards, after flushing the processor's caches.
    (guards, "profile_guard_manager", lambda *_, **__: 0.0),
    # Hashes each part of a cache key again, for a debug log.
    (codecache.FxGraphCachePickler, "debug_lines", lambda *_, **__: []),
    # Collects after every compilation. The child does so once, after the script.
    (convert_frame, "gc", types.SimpleNamespace(collect=_nothing)),
    # These write out every config module, for telemetry.
    (utils, "_get_dynamo_config_for_logging", _nothing),
    (utils, "_scrubbed_inductor_config_for_logging", _nothing),
    (utils, "_compiler_config_for_logging", _nothing),
    (utils, "_functorch_config_for_logging", _nothing),
]

# The same, where the stand-in is made from the original.
_WRAPPERS: list[tuple[object, str, Callable[[Any], object]]] = [
    (sympy, "simplify", _quick_simplify),
    (DtypePropagationOpsHandler, "__init__", _when_rules_change),
]


class Shortcuts:
    """Those that this PyTorch has a place for."""

    def __init__(self) -> None:
        self._replacements = [row for row in _REPLACEMENTS if row[1] in vars(row[0])]
        self._replacements += [
            (owner, name, wrap(vars(owner)[name])) for owner, name, wrap in _WRAPPERS if name in vars(owner)
        ]
        self._originals = [(owner, name, vars(owner)[name]) for owner, name, _ in self._replacements]

    def yield_to_imports(self) -> None:
        """Drops those for which an import has put in something of its own."""
        patched = {(owner, name) for owner, name, original in self._originals if vars(owner).get(name) is not original}
        self._replacements = [row for row in self._replacements if row[:2] not in patched]
        self._originals = [row for row in self._originals if row[:2] not in patched]

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        for owner, name, replacement in self._replacements:
            setattr(owner, name, replacement)
        try:
            yield
        finally:
            for owner, name, original in self._originals:
                setattr(owner, name, original)
