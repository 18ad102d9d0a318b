"""Gives another answer wherever PyTorch leaves an operator's result open. Two runs then show what depends on it."""

from collections.abc import Callable
from typing import Any

import torch

from .modes import OperatorMode, arguments_of, name_of
from .overlapping import clashing_writes, overlaps_itself, written_by

Arguments = dict[str, Any]

# They write one value everywhere, so it does not matter how often an element is written.
_UNIFORM_WRITES = ("fill", "zero")
# The order of equal elements decides their indices.
_RANKINGS = ("topk", "sort", "kthvalue", "median", "nanmedian", "mode")


def _out_of_range(source: Any, dtype: torch.dtype | None) -> torch.Tensor | None:
    """Where a cast of a float to this integer type is undefined."""
    if dtype is None or dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return None
    if not isinstance(source, torch.Tensor) or not (source.is_floating_point() or source.is_complex()):
        return None
    wide, limits = source.real.double(), torch.iinfo(dtype)
    return ~((wide > limits.min - 1.0) & (wide < limits.max + 1.0))


def _counter(x: torch.Tensor) -> torch.Tensor:
    return torch.zeros(x.shape, device=x.device)


def _index_put_counts(given: Arguments) -> torch.Tensor | None:
    counts = _counter(given["self"])
    one = counts.new_ones(())
    return None if given.get("accumulate") else torch.ops.aten.index_put(counts, given["indices"], one, True)


def _put_counts(given: Arguments) -> torch.Tensor | None:
    index = given["index"]
    return None if given.get("accumulate") else _counter(given["self"]).put(index, _counter(index) + 1, True)


def _scatter_counts(given: Arguments) -> torch.Tensor | None:
    if "src" not in given or given.get("reduce"):
        return None
    return _counter(given["self"]).scatter_add(given["dim"], given["index"], _counter(given["src"]) + 1)


def _index_copy_counts(given: Arguments) -> torch.Tensor:
    return _counter(given["self"]).index_add(given["dim"], given["index"], _counter(given["source"]) + 1)


def _unpool_counts(given: Arguments) -> torch.Tensor:
    size = given["output_size"]
    places = given["indices"].flatten(-len(size))
    counts = torch.zeros((*places.shape[:-1], *size), device=places.device)
    counts.flatten(-len(size)).scatter_add_(-1, places, _counter(places) + 1)
    return counts


# How many values an operator writes to each element of its result, of which any one may stay.
_WRITE_COUNTS: dict[str, Callable[[Arguments], torch.Tensor | None]] = {
    "index_put": _index_put_counts,
    "_index_put_impl": _index_put_counts,
    "_unsafe_index_put": _index_put_counts,
    "put": _put_counts,
    "scatter": _scatter_counts,
    "index_copy": _index_copy_counts,
    "max_unpool2d": _unpool_counts,
    "max_unpool3d": _unpool_counts,
}


def _alter(x: torch.Tensor, where: torch.Tensor | None = None) -> None:
    """Changes those elements, or all of them if `where` has another shape and any is chosen."""
    if where is not None and not where.any():
        return
    other = (x == 0).to(x.dtype)
    if where is not None and where.shape == x.shape:
        other = other.where(where, x)
    x.as_strided([size if step else 1 for size, step in zip(x.shape, x.stride(), strict=True)], x.stride()).copy_(
        other[tuple(slice(None if step else 1) for step in x.stride())]
    )


class OtherAnswers(OperatorMode):
    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not isinstance(op, torch._ops.OpOverload) or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        name, given = name_of(op), arguments_of(op, args, kwargs)
        spoilt = clashing_writes(op, args, kwargs)
        if name not in _UNIFORM_WRITES:
            spoilt += filter(overlaps_itself, written_by(op, args, kwargs))
        source, dtype = (given["src"], args[0].dtype) if name == "copy" else (given.get("self"), given.get("dtype"))
        undefined = None if "like" in name or "new_" in name or op.is_view else _out_of_range(source, dtype)

        result = op(*args, **kwargs)
        for x in spoilt:
            _alter(x)
        if undefined is not None and isinstance(result, torch.Tensor):
            _alter(result, undefined)
        if name in _WRITE_COUNTS and (counts := _WRITE_COUNTS[name](given)) is not None:
            _alter(result, counts > 1)
        if name in _RANKINGS and isinstance(result, tuple) and args[0].dim() > 0 and not given.get("stable"):
            self._break_ties_otherwise(op, given, result)
        return result

    @staticmethod
    def _break_ties_otherwise(op: Any, given: Arguments, result: tuple[torch.Tensor, ...]) -> None:
        x, dim = given["self"], given.get("dim", -1)
        options = {name: each for name, each in given.items() if name not in ("self", "values", "indices")}
        indices = x.shape[dim] - 1 - op.overloadpacket(x.flip(dim), **options)[1]
        result[1].copy_(indices)
        for each in result if given.get("sorted") is False else ():
            each.copy_(each.roll(1, dim))
