"""What the scripts of a user's model are made of: see harness/emitter/user_model.hpp.

A reproducer carries the definitions that it uses, so each is at top level, after two blank lines, and needs nothing but
the others, those of opening.py, and the modules that harness/emitter/source.cpp can import.
"""

import contextlib
import copy
import dataclasses
import functools
import inspect
import json
import operator
import random
import sys
import types
import typing

import torch

from .opening import fields_of, items_of, opened, tensors_in


def seed_all(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


def as_arguments(given: typing.Any) -> typing.Any:
    if isinstance(given, dict):
        return (), dict(given)
    if isinstance(given, types.SimpleNamespace) and vars(given).keys() == {"args", "kwargs"}:
        return tuple(given.args), dict(given.kwargs)
    return (tuple(given) if isinstance(given, (tuple, list)) else () if given is None else (given,)), {}


def build(file: types.ModuleType, name: str) -> typing.Any:
    model = operator.attrgetter(name)(file)
    if isinstance(model, type):
        args, kwargs = as_arguments(getattr(file, "get_init_inputs", tuple)())
        model = model(*args, **kwargs)
    return model


def training_step(model: typing.Any, optimizer_name: str) -> typing.Any:
    """One step on the model's own loss, or else on the mean square of its results."""
    optimizer = getattr(torch.optim, optimizer_name)(parameters_of(model))

    def step(*args: typing.Any, **kwargs: typing.Any) -> torch.Tensor:
        optimizer.zero_grad()
        result = model(*args, **kwargs)
        loss = result.get("loss") if isinstance(result, dict) else getattr(result, "loss", None)
        if loss is None:
            outputs = [y for y in torch.utils._pytree.tree_leaves(result) if getattr(y, "requires_grad", False)]
            loss = sum(y.square().mean() if y.dim() else y for y in outputs)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def run_script(load_file: typing.Any, note: typing.Any = None) -> typing.Any:
    """Runs a script with nothing compiled. What it compiles becomes compiled0 and on. `calls` has their inputs."""
    found = types.SimpleNamespace(calls=[])

    class StandIn(torch.nn.Module):  # type: ignore[misc]
        def __init__(self, model: typing.Any, options: object) -> None:
            super().__init__()
            self._orig_mod, self._compiled_as = model, (f"compiled{len(vars(found)) - 1}", options)
            setattr(found, self._compiled_as[0], model)

        def __getattr__(self, name: str) -> typing.Any:
            if name in self._modules:
                return self._modules[name]
            return getattr(self._orig_mod, name)

        def __get__(self, owner: object, _: object = None) -> object:
            return self if owner is None else types.MethodType(self, owner)

        def forward(self, *args: typing.Any, **kwargs: typing.Any) -> object:
            leaves = on_tensors(lambda x: x.detach())((args, kwargs))
            found.calls.append(copy.deepcopy(leaves))
            result = self._orig_mod(*args, **kwargs)
            if note is not None:
                note(*self._compiled_as, self._orig_mod, len(found.calls) - 1, result)
            return result

    def stand_in(model: typing.Any = None, **options: object) -> object:
        return functools.partial(stand_in, **options) if model is None else StandIn(model, options)

    original, torch.compile = torch.compile, stand_in
    try:
        load_file("__main__")
    except (Exception, SystemExit):  # A script that shows a bug may well end so.
        if not found.calls:
            raise
    finally:
        torch.compile = original
    return found


def script_call(file: typing.Any, number: int) -> typing.Any:
    return lambda _: copy.deepcopy(file.calls[number])


def leave_out(model: object, names: list[str]) -> None:
    """These modules, or functions of PyTorch's, then run eagerly."""
    modules = reached(model)
    for name in names:
        if name.startswith("torch."):
            torch._dynamo.disallow_in_graph(operator.attrgetter(name.removeprefix("torch."))(torch))
        else:
            modules[name].forward = torch.compiler.disable(modules[name].forward)


def inputs_of(file: types.ModuleType, *always: typing.Any) -> typing.Any:
    """Makes new inputs for each call, under the default dtype that the model was built with."""
    dtype = torch.get_default_dtype()

    def inputs(*changes: typing.Any, seed: int = 1) -> typing.Any:
        current = torch.get_default_dtype()
        torch.set_default_dtype(dtype)
        seed_all(seed)
        given = as_arguments(getattr(file, "get_inputs", tuple)())
        torch.set_default_dtype(current)
        for change in changes + always:
            given = change(given)
        return given

    return inputs


def held_by(value: object) -> list[typing.Any]:
    """Itself, and all that can be reached from it but through a module or a function."""
    held, seen = [value], {id(value)}
    for each in held:
        with contextlib.suppress(Exception):
            inner = () if callable(each) or len(held) > 10_000 else opened(each).values()
            held += [member for member in inner if id(member) not in seen]
            seen.update(map(id, inner))
    return held


def members(value: typing.Any) -> list[tuple[str, typing.Any, typing.Any]]:
    """For each member of a container: how Python spells the way to it, its key, and itself."""
    if isinstance(value, dict):
        return [(f"[{json.dumps(key) if isinstance(key, str) else repr(key)}]", key, value[key]) for key in value]
    if isinstance(value, (tuple, list)):
        return [(f"[{index}]", index, member) for index, member in enumerate(value)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(f".{each.name}", each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value)]
    # Of any other object, such as a cache, the attributes that lead to a tensor and not back to the object.
    fields = {} if isinstance(value, (torch.Tensor, types.ModuleType)) or callable(value) else fields_of(value)
    return [
        (f".{name}", name, member)
        for name, member in fields.items()
        if any(isinstance(each, torch.Tensor) for each in held_by(member))
        and not any(each is value for each in held_by(member))
    ]


def mapped(value: typing.Any, change: typing.Any, path: str) -> typing.Any:
    """Puts change(path, leaf) in the place of each leaf. A container is copied only if that changes it."""
    if not (parts := members(value)):
        return change(path, value)
    new = {key: mapped(member, change, path + way) for way, key, member in parts}
    if all(new[key] is member for _, key, member in parts):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))(new.values())
    value = copy.copy(value)
    put: typing.Any = operator.setitem if isinstance(value, (dict, list)) else object.__setattr__
    for key, member in new.items():
        put(value, key, member)
    return value


def each_input(given: typing.Any, change: typing.Any) -> typing.Any:
    return mapped(given[0], change, "args"), mapped(given[1], change, "kwargs")


def leaves_of(given: typing.Any) -> dict[str, typing.Any]:
    leaves: dict[str, typing.Any] = {}
    each_input(given, leaves.setdefault)
    return leaves


def like(old: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    """Gives a tensor the requires_grad and the marks of the one that it replaces."""
    if new is not old:
        vars(new).update((name, copy.copy(mark)) for name, mark in vars(old).items() if name.startswith("_"))
        new.requires_grad_(old.requires_grad)
    return new


def on_tensors(change: typing.Any) -> typing.Any:
    """A change to the inputs. `change` gets each tensor once, detached, and returns it or another."""

    def changed(x: torch.Tensor) -> torch.Tensor:
        data = x.detach()
        return x if (new := change(data)) is data else like(x, new)

    def apply(given: typing.Any) -> typing.Any:
        once = functools.cache(changed)
        return each_input(given, lambda _, x: once(x) if isinstance(x, torch.Tensor) else x)

    return apply


def refilled() -> typing.Any:
    def refill(x: torch.Tensor) -> torch.Tensor:
        if not x.is_floating_point() or x.numel() < 2 or x.min() != x.max():
            return x
        return x.clone().add_(torch.randint(8, x.shape, device="cpu").to(x) / 8)

    return on_tensors(refill)


def resized(size: int, to: int, dim: int | None = None) -> typing.Any:
    def resize(x: torch.Tensor) -> torch.Tensor:
        for each in range(x.dim()):
            if x.size(each) == size and dim in (None, each):
                x = x.index_select(each, torch.arange(to, device=x.device) % size)
        return x

    return on_tensors(resize)


def contiguous() -> typing.Any:
    return on_tensors(lambda x: x.contiguous())


def transposed() -> typing.Any:
    return on_tensors(lambda x: x.mT.contiguous().mT if x.dim() > 1 else x)


def sliced() -> typing.Any:
    return on_tensors(lambda x: x.repeat_interleave(2, -1)[..., ::2] if x.dim() > 0 else x)


def offset() -> typing.Any:
    return on_tensors(lambda x: x.new_zeros(x.numel() + 1)[1:].view(x.shape).copy_(x))


def channels_last() -> typing.Any:
    return on_tensors(lambda x: x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x)


def replaced(path: str, value: object) -> typing.Any:
    return lambda given: each_input(given, lambda at, x: value if at == path else x)


def shared(path: str, other: str, shift: int | None = None) -> typing.Any:
    def share(given: typing.Any) -> typing.Any:
        first, second = operator.itemgetter(other, path)(leaves_of(given))
        new = {path: first}
        if shift is not None:
            base = torch.cat([first.detach().flatten(), second.detach().flatten()])
            new[other] = like(first, base[: first.numel()].view(first.shape))
            new[path] = like(second, base[shift : shift + second.numel()].view(second.shape))
        return each_input(given, new.get)

    return share


def requiring_grad(path: str | None = None) -> typing.Any:
    def require(at: str, x: typing.Any) -> typing.Any:
        wanted = isinstance(x, torch.Tensor) and x.is_floating_point() and path in (None, at)
        return like(x, x.detach()).requires_grad_() if wanted and not x.requires_grad else x

    return lambda given: each_input(given, require)


def converted(to: torch.dtype | torch.device) -> typing.Any:
    """Casts the floating inputs, or moves them all. Views keep their strides and what they share."""

    def convert(x: torch.Tensor, once: typing.Any) -> torch.Tensor:
        if to in (x.dtype, x.device) or (isinstance(to, torch.dtype) and not x.is_floating_point()):
            return x
        base = x._base
        if base is None or base.dtype != x.dtype or not base.is_contiguous() or base.storage_offset():
            return like(x, x.detach().to(to))
        return like(x, once(base).detach().as_strided(x.shape, x.stride(), x.storage_offset()))

    def apply(given: typing.Any) -> typing.Any:
        once: typing.Any = functools.cache(lambda x: convert(x, once))
        given = each_input(given, lambda _, x: once(x) if isinstance(x, torch.Tensor) else x)
        once.cache_clear()  # It refers to itself, and no collector may be running.
        return given

    return apply


def is_users(value: object) -> bool:
    """Whether a Python module, a function or a class comes from outside Python's installation."""
    module = value if isinstance(value, types.ModuleType) else sys.modules.get(getattr(value, "__module__", None) or "")
    file = getattr(module, "__file__", None)
    return file is not None and not file.startswith((sys.prefix + "/lib", sys.base_prefix + "/lib", *torch.__path__))


def names_in(code: types.CodeType) -> list[str]:
    inner = [name for each in code.co_consts if isinstance(each, types.CodeType) for name in names_in(each)]
    return [*code.co_names, *inner]


def visible_to(function: types.FunctionType) -> list[tuple[str, typing.Any]]:
    """The globals that its code names, in the user's other Python modules too, and its closure."""
    names = names_in(function.__code__)
    seen = [(each, function.__globals__.get(each)) for each in names]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            seen.append((name, cell.cell_contents))
    opened = []
    for name, value in seen:
        if isinstance(value, types.ModuleType) and value not in opened and is_users(value):
            opened.append(value)
            seen += [(f"{name}.{each}", vars(value).get(each)) for each in names]
    return seen


def attributes_of(value: typing.Any) -> list[tuple[str, typing.Any]]:
    """Of the private ones, only those that the user's own methods name: PyTorch adds others."""
    kinds = filter(is_users, (value if isinstance(value, type) else type(value)).__mro__)
    methods = [each for kind in kinds for each in vars(kind).values() if isinstance(each, types.FunctionType)]
    codes = [getattr(inspect.unwrap(each), "__code__", each.__code__) for each in methods]
    named = {name for code in codes for name in names_in(code) if not name.endswith("__")}
    held = (vars(value) if isinstance(value, type) else fields_of(value)).items()
    return [(key, each) for key, each in held if not key.startswith("_") or key in named or key == "__call__"]


def references(name: str, value: typing.Any) -> list[tuple[str, typing.Any]]:
    """What an object holds, or what a function's code can see."""
    if isinstance(value, types.ModuleType):
        return []
    if isinstance(value, types.MethodType):
        return [(f"{name}.__self__", value.__self__), (name, value.__func__)]
    if isinstance(value, functools.partial):
        return [(name, value.func), (f"{name}.args", value.args), (f"{name}.keywords", value.keywords)]
    if isinstance(value, types.FunctionType):
        if not is_users(value := inspect.unwrap(value)) or not isinstance(value, types.FunctionType):
            return []
        defaults = [(f"{name}.__defaults__", value.__defaults__), (f"{name}.__kwdefaults__", value.__kwdefaults__)]
        return [*visible_to(value), *defaults]
    held = []
    if isinstance(value, torch.nn.Module):
        held = [*value._parameters.items(), *value._buffers.items(), *value._modules.items()]
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, (torch.nn.Module, types.SimpleNamespace)) or is_users(value):
        held += attributes_of(value)
    elif isinstance(value, torch.optim.Optimizer):
        held = [("state", list(value.state.values()))]
    elif library not in (*sys.stdlib_module_names, "torch") and not callable(value):
        # A library's own numbers may be times or addresses.
        held = [(key, each) for key, each in fields_of(value).items() if not isinstance(each, (int, float))]
    kinds = [(kind.__name__, kind) for kind in type(value).__mro__ if is_users(kind)]
    inner = [(name + way, member) for way, member in items_of(value)[:1000]]
    return [*((f"{name}.{key}", each) for key, each in held), *inner, *kinds]


def reached(model: object) -> dict[str, typing.Any]:
    """The modules, tensors, arrays and numbers that the model holds, or reaches through globals and closures."""
    found: dict[str, typing.Any] = {}
    seen: dict[int, object] = {}
    waiting = [("model", model)]
    for name, value in waiting:
        if isinstance(value, (int, float)):
            found.setdefault(name, value)
        elif id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, (torch.Tensor, torch.nn.Module)) or type(value).__name__ == "ndarray":
                found[name + "'" * (name in found)] = value
            waiting += references(name, value)
    return found


def modules_of(model: object) -> list[torch.nn.Module]:
    return [each for each in reached(model).values() if isinstance(each, torch.nn.Module)]


def parameters_of(model: object) -> list[torch.Tensor]:
    return [x for x in reached(model).values() if isinstance(x, torch.nn.Parameter) and x.is_floating_point()]


def convert_model(model: object, to: torch.dtype | torch.device) -> None:
    def convert(x: torch.Tensor) -> torch.Tensor:
        return x if isinstance(to, torch.dtype) and not x.is_floating_point() else x.to(to)

    for module in reversed(modules_of(model)):
        if any(to not in (x.dtype, x.device) for x in (*module.parameters(False), *module.buffers(False))):
            module._apply(convert)
    for x in reached(model).values():
        if isinstance(x, torch.Tensor) and to not in (x.dtype, x.device):
            x.data = convert(x.data)


def drop_gradients(model: object) -> None:
    for x in reached(model).values():
        if isinstance(x, torch.Tensor) and x.is_leaf:
            x.grad = None


def backward(result: object, model: object) -> None:
    """From every result that allows it, with weights of 1 to 5. Earlier gradients are dropped."""
    drop_gradients(model)
    outputs = [y for y in tensors_in(result) if y.requires_grad]
    weights = [torch.arange(1, 6).to(y).repeat(y.numel() // 5 + 1)[: y.numel()].view(y.shape) for y in outputs]
    if not outputs:
        raise ValueError("no result requires grad")
    torch.autograd.backward(outputs, weights)


def register_containers(file: types.ModuleType, inputs: typing.Any) -> None:
    """Export takes only the dataclasses and named tuples that it has been told of."""
    kinds = [each for each in vars(file).values() if isinstance(each, type)]
    waiting = [inputs()]
    for value in waiting:
        kinds.append(type(value))
        waiting += [member for _, _, member in members(value)]
    for kind in kinds:
        name = f"{kind.__module__}.{kind.__qualname__}.{id(kind)}"
        if kind in torch.utils._pytree.SUPPORTED_NODES or issubclass(kind, torch.nn.Module):
            continue
        if dataclasses.is_dataclass(kind):
            torch.export.register_dataclass(kind, serialized_type_name=name)
        elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
            torch.utils._pytree._register_namedtuple(kind, serialized_type_name=name)
