"""Calls a user's model once, eagerly, and reports what its histories depend on: see fuzz/check/survey.hpp."""

import inspect
import itertools
import os
import resource
import sys
import zlib
from typing import Any

import torch
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .build import checksum_of_modules
from .draws import reseed
from .leaves import Sampled, Summary, is_plain_tensor
from .observer import GENERATOR
from .opening import tensors_in
from .scaffold import leaves_of, members, reached, register_containers

READING_ELEMENTS = {"item", "tolist", "numpy", "equal", "allclose", "is_nonzero", "__array__", "__contains__"} | {
    f"__{kind}__" for kind in ("bool", "int", "float", "complex", "index")
}
LEAST_SAMPLE = 8
CHECKSUM_ELEMENTS = 4096
UNUSUAL_SEED = 7_654_321  # So that a model's own seeding shows.
CONSTANTS = (bool, int, float, str, torch.dtype, torch.device, type(None))


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


_BYTES_AT_START = _peak_bytes()  # Only a survey's script imports this module, and before it loads the model.


class UsageError(Exception):
    """The file does not hold what was asked for."""


class Watcher(TorchFunctionMode):  # type: ignore[misc]
    """Notices what a trace would turn into a constant."""

    traceable = True

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        casts = any(torch.is_autocast_enabled(x.device.type) for x in args if isinstance(x, torch.Tensor))
        if casts or getattr(function, "__name__", "") in READING_ELEMENTS:
            self.traceable = False
        return function(*args, **(kwargs or {}))


def require_name(file: Any, name: str) -> Any:
    """Returns the file, once it is known to have the name, and whatever inputs that needs."""
    value = file
    for part in name.split("."):
        if not hasattr(value, part):
            own = [
                key
                for key, each in vars(file).items()
                if callable(each) and getattr(each, "__module__", None) == file.__name__ and not key.startswith("get_")
            ]
            raise UsageError(f"it defines no {name}" + (f". Name one of: {', '.join(own)}" if own else ""))
        value = getattr(value, part)
    if not callable(value):
        raise UsageError(f"{name} is of type {type(value).__name__}: name a function, a module or a module class")
    if isinstance(value, type):
        _require_maker(file, "get_init_inputs", value, name)
    return file


def _require_maker(file: Any, maker: str, function: Any, name: str) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    try:
        signature.bind()
    except TypeError:
        if not hasattr(file, maker):
            raise UsageError(f"{name} takes {signature}, and there is no {maker}() to give it that") from None


def _marks(values: dict[str, Any]) -> dict[str, object]:
    """Equal before and after a call for each value that it has left alone."""
    return {
        path: (id(x), 0 if x.is_inference() else x._version) if isinstance(x, torch.Tensor) else repr(x)
        for path, x in values.items()
        if not is_lazy(x) and (isinstance(x, torch.Tensor) or (members(x) == [] and not callable(x)))
    }


def _changed(before: dict[str, object], values: dict[str, Any]) -> set[str]:
    after = _marks(values)
    return {path for path in before | after if before.get(path) != after.get(path)}


def _outline(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return Sampled(value, LEAST_SAMPLE) if is_plain_tensor(value) and value.numel() > LEAST_SAMPLE else value
    return value if type(value) in (bool, int, float) else Summary("other", "")


def _numpy_state() -> object:
    return sys.modules["numpy"].random.get_state()[2] if "numpy" in sys.modules else None


def _is_flat(file: Any, inputs: Any, result: object) -> bool:
    """Whether all but the tensors among the inputs and results are constants, whatever the seed."""
    register_containers(file, inputs)
    first, second, results = (
        [x for x in tree_leaves(make()) if not isinstance(x, torch.Tensor)]
        for make in (inputs, lambda: inputs(seed=UNUSUAL_SEED), lambda: result)
    )
    return all(isinstance(x, CONSTANTS) for x in first + results) and repr(first) == repr(second)


def _growth(before: dict[str, Any], after: list[Any]) -> tuple[int, int, int]:
    """The dimension, size and increase of the first input that a call makes longer, as it does a cache."""
    for x, y in itertools.product(before.values(), after):
        if not all(isinstance(each, torch.Tensor) and is_plain_tensor(each) for each in (x, y)):
            continue
        other = [dim for dim in range(x.dim()) if x.dim() == y.dim() and x.size(dim) != y.size(dim)]
        if len(other) == 1 and x.numel() > 0 and x.dtype == y.dtype:
            dim, size = other[0], x.size(other[0])
            if y.size(dim) > size and torch.equal(y.narrow(dim, 0, size), x):
                return dim, size, y.size(dim) - size
    return 0, 0, 0


def _checksum(modules: set[str], result: object) -> int:
    """Changes with the code that the model imports, and with the weights and inputs that lead to its result."""
    elements = [y.detach().flatten()[:CHECKSUM_ELEMENTS].tolist() for y in tensors_in(result) if is_plain_tensor(y)]
    return checksum_of_modules(modules, zlib.crc32(repr(elements).encode()))


def weigh(observe: Any, make_model: Any) -> None:
    """Builds the model without memory for its tensors, and shows how many bytes they would take."""
    with torch.device("meta"):
        tensors = [x for x in reached(make_model()).values() if isinstance(x, torch.Tensor) and not is_lazy(x)]
    with observe(0):
        pass
    observe.record({"bytes": sum(x.numel() * x.element_size() for x in tensors)})


def survey(observe: Any, file: Any, model: Any, inputs: Any, knobs: Any) -> None:
    """Step 0 shows the inputs, and step 1 the facts."""
    _require_maker(file, "get_inputs", getattr(model, "forward", model), "the model")
    given = inputs()
    leaves, state = leaves_of(given), reached(model)
    with observe(0):
        pass
    observe.record({path: _outline(leaf) for path, leaf in leaves.items()})

    inputs_before, state_before = _marks(leaves), _marks(state)
    reseed(UNUSUAL_SEED)
    generator, numpy_before, knobs_before = torch.get_rng_state(), _numpy_state(), knobs()
    with Watcher() as watcher:
        result = model(*given[0], **given[1])
    written = _changed(inputs_before, leaves_of(given))

    own = {id(x) for x in (*model.parameters(), *model.buffers())} if isinstance(model, torch.nn.Module) else set()
    now = reached(model)
    tensors = [x for x in leaves.values() if isinstance(x, torch.Tensor) and x.layout is torch.strided]
    separate = len({torch._C._storage_id(x) for x in tensors}) == len(tensors)
    modules = [each for each in state.values() if isinstance(each, torch.nn.Module)]
    growth = _growth(leaves, [*leaves_of(given).values(), *tensors_in(result)])
    draws = not torch.equal(generator, torch.get_rng_state())
    # A graph can hold a draw, but not a new seed, which is a knob of its own.
    knobs_after = knobs() | {GENERATOR: knobs_before[GENERATOR]}
    facts = {
        **dict(zip(("growing_dim", "growing_size", "growing_by"), growth, strict=True)),
        "keeps_state": bool(_changed(state_before, now)),
        "is_module": isinstance(model, torch.nn.Module),
        "has_modules": bool(modules),
        "has_parameters": any(isinstance(x, torch.nn.Parameter) for x in state.values()),
        "training": any(module.training for module in modules),
        "draws": draws,
        "writes": bool(written),
        "differentiable": any(y.requires_grad for y in tensors_in(result)),
        "capturable": (knobs_before, numpy_before) == (knobs_after, _numpy_state())
        and all(id(now.get(name)) in own and now[name] is state.get(name) for name in _changed(state_before, now))
        and all(separate and isinstance(leaves.get(path), torch.Tensor) for path in written),
        "footprint": _peak_bytes() - _BYTES_AT_START,
        "checksum": _checksum(observe.host(os.path.basename(file.__file__)).imported_modules(), result),
        "traceable": watcher.traceable and not draws and _is_flat(file, inputs, result),
    }
    with observe(1):
        pass
    observe.record({f"fact.{name}": fact for name, fact in facts.items()})
