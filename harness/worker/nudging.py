"""Makes an eager run differ from the reference as much as another correct implementation might.

It works below autograd, so it reaches the insides of layers, the tensors that autograd saves and the backward pass,
and it changes no tensor's identity or aliasing. What it knows of each operator comes from that operator's row in
corpus/operators/numerics.cpp, as a set of traits.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils._pytree import tree_map, tree_map_only

from .modes import COMPOSITE, OperatorMode, is_composite, name_of
from .noise import LARGE, WIDE_NUDGE, Noise, nudge_size, working_precision

# A run that equates takes numbers within this many nudges of each other to be equal: their operands', and their own.
NUDGES_TO_EQUALITY = 4

# The insides of an operator such as torch.cond pass unseen, so its results move as a sum of this many terms does.
UNSEEN_TERMS = 256

# For each dtype, an integer type of its size and a mask for the lower half of its significand.
LOW_BITS = {
    torch.bfloat16: (torch.int16, 2**4 - 1),
    torch.float16: (torch.int16, 2**5 - 1),
    torch.float32: (torch.int32, 2**12 - 1),
    torch.float64: (torch.int64, 2**26 - 1),
}


def is_inexact(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout is not torch.strided or value.is_nested:
        return False
    if value.numel() == 0 or value._is_zerotensor() or value.is_meta:
        return False
    return value.dtype in LOW_BITS or value.dtype in (torch.complex64, torch.complex128)


def members(value: Any) -> Iterator[Any]:
    """Itself, or what it holds if it is a list of operands or results."""
    if isinstance(value, (tuple, list)):
        for member in value:
            yield from members(member)
    else:
        yield value


def has_many_bits(x: torch.Tensor) -> torch.Tensor | None:
    """Where an element uses more than half of its significand. Sums and products of the others are exact."""
    if x.is_complex() or x.is_neg():
        return None
    integer, mask = LOW_BITS[x.dtype]
    return x.view(integer).bitwise_and(mask).bool()


def sums_exactly(x: torch.Tensor) -> bool:
    """Whether its elements are so short, and so alike in size, that their order cannot matter."""
    many = has_many_bits(x)
    if many is None or many.any():
        return False
    sizes = x.abs()[x.isfinite() & x.bool()]
    return len(sizes) == 0 or bool(sizes.max().double() <= sizes.min().double() * LOW_BITS[x.dtype][1])


def square_overflows(x: torch.Tensor, terms: int = 1) -> torch.Tensor:
    return x.abs().double() > math.sqrt(working_precision(x.dtype).max / terms)


def any_in_plane(where: torch.Tensor) -> torch.Tensor:
    """For each sample and channel."""
    return where.any(list(range(2, where.dim())), keepdim=True) if where.dim() > 2 else where


def largest_neighbour(x: torch.Tensor) -> torch.Tensor:
    """In size, within one place along the dimensions after the sample and the channel."""
    pool = getattr(torch.nn.functional, f"max_pool{x.dim() - 2}d")
    return pool(x.abs(), kernel_size=3, stride=1, padding=1)


def is_long_scalar(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value) and not (math.frexp(value)[0] * 2**12).is_integer()


@functools.cache
def parse_rows(table: str) -> dict[str, frozenset[str]]:
    """From words such as "add:arithmetic,adds"."""
    rows = (word.partition(":") for word in table.split())
    return {name: frozenset(traits.split(",")) for name, _, traits in rows}


@functools.cache
def places_of_arguments(op: Any) -> dict[str, int]:
    return {formal.name: place for place, formal in enumerate(op._schema.arguments)}


@functools.cache
def read_only_operands(op: Any) -> list[bool]:
    """Batch norm's schema does not say that it writes to its running statistics."""
    return [formal.alias_info is None and not formal.name.startswith("running_") for formal in op._schema.arguments]


@dataclass(frozen=True)
class Call:
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    traits: frozenset[str]

    def run(self) -> Any:
        return self.op(*self.args, **self.kwargs)

    def changed(self, change: Any) -> "Call":
        """With `change` applied to each floating operand."""
        return replace(self, args=tree_map_only(torch.Tensor, lambda x: change(x) if is_inexact(x) else x, self.args))

    def named(self, name: str) -> Any:
        place = places_of_arguments(self.op).get(name, len(self.args))
        return self.args[place] if place < len(self.args) else self.kwargs.get(name)

    def operands(self) -> list[torch.Tensor]:
        return [x for x in members(self.args) if is_inexact(x)]

    def is_exact(self) -> bool:
        if "exact_if_plain" not in self.traits:
            return "exact" in self.traits
        has_option = any(value for value in self.kwargs.values() if not isinstance(value, torch.Tensor))
        return not has_option and not any(x.is_complex() for x in self.operands())

    def outputs(self, result: Any) -> list[torch.Tensor]:
        """An operator on lists that writes in place returns nothing, and batch norm keeps its running statistics."""
        written = [self.named("running_mean"), self.named("running_var")] if self.named("training") else []
        return [x for x in members([self.args[:1] if result is None else result, written]) if is_inexact(x)]

    def terms(self, output: torch.Tensor, outputs: list[torch.Tensor]) -> int:
        """How many numbers are added up for one element of an output."""
        tensors = [x for x in self.args if isinstance(x, torch.Tensor) and not x.is_nested]
        largest = max((x.numel() for x in tensors), default=1)
        if "along_dim" in self.traits and tensors:
            dim = self.named("dim")
            if isinstance(dim, int):
                return int(tensors[0].shape[dim]) if tensors[0].dim() else 1
            return int(largest // min(x.numel() for x in outputs))
        if "contracts" in self.traits:
            weight = self.named("weight")
            return int(tensors[-1].shape[-2:][0] if weight is None else weight.numel() // max(len(weight), 1))
        return max(1, int(largest // output.numel()))


class Nudging(OperatorMode):
    """Nudges as much as the Rounding of this name allows: see corpus/operators/operator.hpp. It may be "unknown"."""

    def __init__(self, noise: Noise, rows: dict[str, frozenset[str]], rounding: str) -> None:
        super().__init__()
        self.noise = noise
        self.rows = rows
        self.rounding = rounding

    def apply(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if isinstance(op, torch._ops.HigherOrderOperator):
            return tree_map(self.after_unseen_steps, op(*args, **kwargs))
        # Inference mode lets composite operators through whole, and their results may be their operands.
        if is_composite(op):
            with self:
                return op._op_dk(COMPOSITE, *args, **kwargs)
        if self.noise.is_silent or op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        name = name_of(op).removeprefix("_foreach_")
        call = Call(op, args, kwargs, self.rows.get(name, frozenset()))
        result = self.evaluate(call)
        if torch._C._current_autograd_node() is not None and not op._schema.is_mutable:
            self.open_undefined_gradients(call, result)
        return result

    def evaluate(self, call: Call) -> Any:
        traits = call.traits
        if "reads_sign" in traits and is_inexact(x := call.args[-1]):
            call = replace(call, args=(*call.args[:-1], x.copysign(self.noise.signs(x)).where(x.isnan(), x)))
        if "chooses" in traits:
            return self.choose(call)
        if self.noise.equates and traits & {"adds", "subtracts", "equal", "unequal"} and is_inexact(call.args[0]):
            return self.equate(call)
        if self.rounding == "none" or call.is_exact():
            return call.run()
        if "casts" in traits:
            return self.cast(call)
        if "blends" in traits and not all(x.isfinite().all() for x in call.operands()):
            return self.blend_non_finite(call)
        return self.compute(call)

    @staticmethod
    def can_copy(call: Call) -> bool:
        """Whether it can run on copies of its operands, and more than once."""
        return all(read_only_operands(call.op)) and torch.Tag.nondeterministic_seeded not in call.op.tags

    def after_unseen_steps(self, x: Any) -> Any:
        return x * self.noise.factors(x, terms=UNSEEN_TERMS) if is_inexact(x) and not self.noise.is_silent else x

    def leave_open(self, output: torch.Tensor, where: torch.Tensor) -> None:
        output.copy_(self.noise.arbitrary(output).where(where, output))

    def scramble_zeros(self, x: torch.Tensor) -> None:
        if x.is_floating_point() and not x.all():
            x.copy_(x.where(x.bool(), x.copysign(self.noise.signs(x))))

    def step_denormals(self, x: torch.Tensor, may_flush: bool) -> None:
        """Denormals are evenly spaced, so a factor near 1 leaves them alone. Maths libraries may also flush them."""
        if x.is_floating_point():
            size = x.abs()
            stepped = x.nextafter(self.noise.signs(x) * math.inf).where(
                x.bool() & (size < torch.finfo(x.dtype).tiny), x
            )
            x.copy_(stepped.masked_fill(size < working_precision(x.dtype).tiny, 0) if may_flush else stepped)

    def open_undefined_gradients(self, call: Call, result: Any) -> None:
        """Autograd documents the gradient as arbitrary where a function is not defined, as at a NaN."""
        # The first operand is the incoming gradient, which is infinite only past a pole.
        real = [(place, x) for place, x in enumerate(call.args) if is_inexact(x) and x.is_floating_point()]
        undefined = [where for place, x in real if (where := x.isnan() if place else ~x.isfinite()).any()]
        for output in members(result) if undefined else ():
            if not isinstance(output, torch.Tensor) or not (is_inexact(output) or output.dtype == torch.bool):
                continue
            aligned = (where for where in undefined if where.shape == output.shape)
            is_open = functools.reduce(torch.logical_or, aligned, output.isnan())
            # Where it stays NaN, the next operator's result is open too.
            stays = self.noise.equates and output.is_floating_point()
            other = torch.full_like(output, math.nan) if stays else self.noise.arbitrary(is_open.float())
            output.copy_(other.to(output.dtype).where(is_open, output))

    def choose(self, call: Call) -> Any:
        result = call.run()
        for output in call.outputs(result):
            self.scramble_zeros(output)
        x, indices = call.args[0], list(members(result))[-1]
        if is_inexact(x) and self.can_copy(call) and indices.dtype == torch.int64 and x.isnan().any():
            other = call.changed(lambda x: torch.where(x.isnan(), self.noise.signs(x) * math.inf, x)).run()
            indices.copy_(list(members(other))[-1])
        return result

    def cast(self, call: Call) -> Any:
        """A compiler may skip a cast to half precision, and so the rounding."""
        source = call.args[1 if call.op._schema.is_mutable else 0]
        result = call.run()
        if is_inexact(source) and is_inexact(result) and result.element_size() == 2 < source.element_size():
            result.mul_(self.noise.factors(result, result.to(source.dtype) != source))
        return result

    def equate(self, call: Call) -> Any:
        x, other = call.args[0].resolve_conj().resolve_neg(), call.args[1] * call.kwargs.get("alpha", 1)
        gap = (x + other if "adds" in call.traits else x - other).abs()
        near = gap < x.abs() * (NUDGES_TO_EQUALITY * nudge_size(x.dtype))
        return call.run().masked_fill_(near, "equal" in call.traits)

    def blend_non_finite(self, call: Call) -> Any:
        """What an infinity or a NaN spoils, and how, depends on whether zero weights and padding are skipped."""

        def replaced(value: float) -> Call:
            return call.changed(lambda x: x.where(x.isfinite(), value))

        # Where they are, the result is an ordinary number, which a later operator may find equal to another.
        result = self.compute(replaced(0))
        if self.noise.equates:
            return result
        # A weight of zero can carry a NaN further, but not out of its plane.
        planes = call.changed(lambda x: x.masked_fill(any_in_plane(~x.isfinite()), math.nan))
        trials = [each.outputs(each.run()) for each in (planes, replaced(0), replaced(1), replaced(math.nan), call)]
        for output, reach, without, *others in zip(call.outputs(result), *trials, strict=True):
            touched = functools.reduce(torch.logical_or, (other != without for other in others))
            output.masked_fill_(any_in_plane(reach.isnan()) & (self.noise.signs(output.real) > 0), math.nan)
            self.leave_open(output, touched)
        return result

    def compute(self, call: Call) -> Any:
        in_library = self.rounding == "approximate" or (self.rounding == "unknown" and "arithmetic" not in call.traits)
        approximate = in_library or any(map(is_long_scalar, (*call.args, *call.kwargs.values())))
        pointwise = torch.Tag.pointwise in call.op.tags or "_foreach_" in call.op.name()
        if not pointwise and not approximate:
            approximate = not all(x.numel() <= LARGE and sums_exactly(x) for x in call.operands())

        # All of this reads the operands, which the operator may be about to overwrite.
        plain = call.run() if self.noise.equates and self.can_copy(call) else None
        floor = self.absolute_error(call)
        overflows = self.open_overflows(call)
        spoilt = self.spoilt_by_squares(call) if "squares" in call.traits else []
        try:
            result = self.with_nudged_operands(call, everywhere=approximate and not pointwise).run()
        except RuntimeError:
            # A nudge may leave the range that the operator accepts, and a run that raises would excuse nothing.
            if not self.can_copy(call):
                raise
            result = call.run()

        if plain is not None and is_inexact(plain):
            # A result that is mostly what rounding left of a cancellation may as well be zero.
            gap = (result - plain).abs()
            result.masked_fill_(gap.isfinite() & (plain.abs() < NUDGES_TO_EQUALITY * gap), 0)
        outputs = call.outputs(result)
        for output in outputs:
            is_large = output.numel() > LARGE
            where = None if approximate or is_large else has_many_bits(output)
            output.mul_(self.noise.factors(output, where, call.terms(output, outputs)))
            if approximate and not is_large:
                self.step_denormals(output, may_flush=self.noise.equates and (in_library or not pointwise))
            if not pointwise and not is_large:
                self.scramble_zeros(output)
        if floor is not None and outputs:
            outputs[0].add_(self.noise.signs(outputs[0]) * floor * math.sqrt(call.terms(outputs[0], outputs)))
        if overflows is not None and outputs:
            self.leave_open(outputs[0], overflows)
        for output, where in zip(outputs, spoilt, strict=False):
            self.leave_open(output, where)
        return result

    def with_nudged_operands(self, call: Call, everywhere: bool) -> Call:
        """They show cancellation inside the operator. A short one stays where it may be an exponent or a divisor."""

        def nudged(x: Any) -> Any:
            if isinstance(x, list):
                return [nudged(member) for member in x]
            if not is_inexact(x):
                return x
            return x * self.noise.factors(x, None if everywhere or x.numel() > LARGE else has_many_bits(x))

        kept = read_only_operands(call.op)
        args = tuple(nudged(x) if read_only else x for x, read_only in zip(call.args, kept, strict=False))
        # Eager takes a root for these exponents, which differs from pow at -0.0 and at minus infinity.
        is_root = "powers" in call.traits and isinstance(args[1], float) and abs(args[1]) == 0.5
        if is_root and self.noise.equates and is_inexact(args[0]):
            exponent = torch.full_like(args[0], args[1])
            return replace(call, op=call.op.overloadpacket, args=(args[0], exponent))
        return replace(call, args=args)

    def absolute_error(self, call: Call) -> torch.Tensor | float | None:
        """The part of the rounding error that does not shrink with the result, if the operator's row has one."""
        if not call.traits & {"cancels_near_one", "cancels_near_operand", "interpolates"}:
            return None
        operands = call.operands()
        dtype = operands[0].dtype if operands else call.kwargs.get("dtype") or torch.get_default_dtype()
        eps = WIDE_NUDGE * float(working_precision(dtype).eps)
        if "cancels_near_one" in call.traits:
            return eps
        if not operands:
            return None
        if "cancels_near_operand" in call.traits:
            return operands[0].abs().nan_to_num(0, 0, 0) * eps
        # A position that is off by its own rounding gives that much weight to a neighbour.
        neighbours = call.changed(largest_neighbour).run().abs() if self.can_copy(call) else 0
        return neighbours * (eps * max(operands[0].shape[2:]))

    def open_overflows(self, call: Call) -> torch.Tensor | None:
        """Where a correct implementation may overflow, if the operator's row says how."""
        if "multiplies" in call.traits:
            return self.order_decides_overflow(call)
        if "subtracts_maximum" in call.traits:
            return self.exp_overflows(call)
        return None

    def order_decides_overflow(self, call: Call) -> torch.Tensor | None:
        """Where the sum, product or quotient of two operands overflows, and one of them is huge."""
        operands = [x for x in call.args if is_inexact(x)]
        if not any((x.isfinite() & square_overflows(x)).any() for x in operands):
            return None
        most = working_precision(operands[0].dtype).max
        sizes = [x.abs().double().nan_to_num(0, 0, 0) for x in operands]
        sizes += [
            sizes[0].new_tensor(abs(x)) for x in (*call.args, *call.kwargs.values()) if isinstance(x, (int, float))
        ]
        pairs = itertools.permutations(sizes, 2)
        return functools.reduce(
            torch.logical_or, ((a + b > most) | (a * b > most) | (b.bool() & (a / b > most)) for a, b in pairs)
        )

    def exp_overflows(self, call: Call) -> torch.Tensor | None:
        """Where the greatest element along the dimension is so large that exp overflows on its rounding error."""
        if not is_inexact(x := call.args[0]):
            return None
        info = working_precision(x.dtype)
        greatest = x.amax(call.named("dim"), keepdim=True).double()
        return (greatest.isfinite() & (greatest * info.eps > math.log(info.max))).expand_as(x)

    def spoilt_by_squares(self, call: Call) -> list[torch.Tensor]:
        """For each output, where a square that overflows has spoilt eager's own result."""
        if not any(square_overflows(x, x.numel()).any() for x in call.operands()[:1]):
            return []
        narrow = call.changed(torch.clone)
        wide = call.changed(lambda x: x.to(torch.promote_types(x.dtype, torch.float64), copy=True))
        wide = replace(wide, kwargs={name: x for name, x in call.kwargs.items() if name not in ("out", "dtype")})
        op = call.op if wide.kwargs.keys() == call.kwargs.keys() else call.op.overloadpacket
        return [
            ~x.isfinite() | ~torch.isclose(x.to(truth.dtype), truth, rtol=0.1, atol=0)
            for x, truth in zip(narrow.outputs(narrow.run()), wide.outputs(op(*wide.args, **wide.kwargs)), strict=True)
        ]
