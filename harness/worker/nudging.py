"""Makes an eager run differ from the reference as much as another correct implementation might.

It works below autograd, so it reaches the insides of layers, the tensors that autograd saves and the backward pass,
and it changes no tensor's identity or aliasing.
"""

import functools
import math
import random
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

# Operators that only move, select, compare or make elements, even inside a row that rounds.
EXACT = {
    "_unsafe_view", "clone", "cat", "stack", "flip", "roll", "repeat", "gather", "index", "index_select", "embedding",
    "where", "masked_fill", "tril", "triu", "constant_pad_nd", "slice_backward", "select_backward", "fill", "zero",
    "zeros", "zeros_like", "new_zeros", "ones", "ones_like", "new_ones", "full", "full_like", "new_full",
    "scalar_tensor", "empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "lift_fresh_copy", "neg",
    "abs", "sign", "sgn", "floor", "ceil", "trunc", "round", "copysign", "eq", "ne", "lt", "le", "gt", "ge", "nonzero",
    "_local_scalar_dense", "bernoulli",
}  # fmt: skip

# Which zero these return from a tie between 0.0 and -0.0 is open, and so is the index that they give for a NaN.
CHOOSING = {
    "maximum", "minimum", "fmax", "fmin", "clamp", "clamp_min", "clamp_max", "relu", "hardtanh", "threshold", "max",
    "min", "amax", "amin", "aminmax", "argmax", "argmin", "cummax", "cummin", "median", "nanmedian", "kthvalue", "mode",
    "sort", "topk", "max_pool2d_with_indices", "max_pool3d_with_indices", "adaptive_max_pool2d", "adaptive_max_pool3d",
    "softshrink", "hardshrink",
}  # fmt: skip

# The sign of a NaN is open. These read the sign of the operand at this place.
READING_SIGN = {"copysign": 1, "signbit": 0}

# Parts of the names of operators that add up squares. Eager often does so in float64, which nothing promises.
SQUARING = ("var", "std", "norm", "dist")

# Pointwise operators that cancel inside even for short operands, as logaddexp2(-1, -1) does.
CANCELLING = {"logaddexp", "logaddexp2"}

# Pointwise operators of several factors. The order in which they are multiplied decides whether a step overflows.
REASSOCIATING = {"addcmul", "addcdiv", "lerp"}

# In units of eps. Vectorised maths libraries promise 1 to 3.5 units in the last place. A half-precision result is
# computed in float32 and rounded once, so it only needs to reach the next number.
WIDE_NUDGE = 3.0
HALF_NUDGE = 1.2

# A nudge steps over the one value at which two numbers are equal. So every third run takes those within this many
# nudges of each other to be equal: their operands' nudges, and their own.
NUDGES_TO_EQUALITY = 4

# Noise is cut from a table at least this long, which costs far less than drawing it for each tensor.
TABLE_SIZE = 4096
# A larger tensor gets this much noise over and over, and only as a result, which keeps its copies few.
LARGE = 1 << 20

# The insides of an operator such as torch.cond pass unseen, so its results move as a sum of this many terms does.
UNSEEN_TERMS = 256

# Where no row says how an operator rounds, as in a user's model, these alone count as exact for short operands.
ARITHMETIC = {"add", "sub", "rsub", "mul", "arange"}

# For each dtype, an integer type of its size and a mask for the lower half of its significand.
LOW_BITS = {
    torch.bfloat16: (torch.int16, 2**4 - 1),
    torch.float16: (torch.int16, 2**5 - 1),
    torch.float32: (torch.int32, 2**12 - 1),
    torch.float64: (torch.int64, 2**26 - 1),
}

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def is_inexact(value: object) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout is not torch.strided or value.is_nested:
        return False
    if value.numel() == 0 or value._is_zerotensor():
        return False
    return value.dtype in LOW_BITS or value.dtype in (torch.complex64, torch.complex128)


def is_blending(name: str) -> bool:
    return "convolution" in name or "grid_sampler" in name or ("upsample" in name and "nearest" not in name)


def nudge_size(dtype: torch.dtype, terms: int = 1) -> float:
    """Relative. The error of a sum in another order grows with the root of its number of terms."""
    info = torch.finfo(dtype)
    root = 1 << (terms.bit_length() // 2)
    return float(info.eps * (HALF_NUDGE if info.bits < 32 else WIDE_NUDGE * root))


def has_many_bits(x: torch.Tensor) -> torch.Tensor | None:
    """Where an element uses more than half of its significand. Sums and products of the others are exact."""
    if x.is_complex() or x.is_neg():
        return None
    integer, mask = LOW_BITS[x.dtype]
    return x.view(integer).bitwise_and(mask).bool()


def within_range_of_squares(x: torch.Tensor, overflow: float) -> torch.Tensor:
    """Makes an element overflow or vanish where a sum of squares like its own would. Half types use float32."""
    info = torch.finfo(torch.promote_types(x.dtype, torch.float32))
    size = x.abs().double()
    return x.where(size < math.sqrt(info.max / x.numel()), x * overflow).masked_fill(size < math.sqrt(info.tiny), 0)


def could_overflow(x: torch.Tensor) -> torch.Tensor:
    """Where a product of two elements like this one would. Half types use float32."""
    info = torch.finfo(torch.promote_types(x.dtype, torch.float32))
    return x.isfinite() & (x.abs().double() > math.sqrt(info.max))


def cancel_within_noise(nudged: torch.Tensor, plain: torch.Tensor) -> None:
    """A result that is mostly what rounding left of a cancellation may as well be zero."""
    gap = (nudged - plain).abs()
    nudged.masked_fill_(gap.isfinite() & (plain.abs() < NUDGES_TO_EQUALITY * gap), 0)


def is_long_scalar(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value) and not (math.frexp(value)[0] * 2**12).is_integer()


def is_half(value: object) -> bool:
    return isinstance(value, float) and abs(value) == 0.5


@functools.cache
def is_composite(op: Any) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), COMPOSITE))


@functools.cache
def read_only_operands(op: Any) -> list[bool]:
    """Batch norm's schema does not say that it writes to its running statistics."""
    return [formal.alias_info is None and not formal.name.startswith("running_") for formal in op._schema.arguments]


class Noise:
    """Patterns 2n and 2n + 1 move each element in opposite directions, so that two runs see both sides of an edge."""

    def __init__(self, pattern: int) -> None:
        self._generator = torch.Generator().manual_seed(pattern // 2)
        self._offsets = random.Random(pattern // 2)
        self._direction = (-1) ** pattern
        self.equates = pattern % 3 == 2
        self._tables: dict[tuple[object, ...], torch.Tensor] = {}

    def signs(self, like: torch.Tensor) -> torch.Tensor:
        """Between 0.5 and 1 in size, with either sign."""
        return self._cut(like, centre=0, size=1)

    def factors(self, like: torch.Tensor, terms: int) -> torch.Tensor:
        """Near 1."""
        return self._cut(like, centre=1, size=nudge_size(like.dtype, terms))

    def _cut(self, like: torch.Tensor, centre: float, size: float) -> torch.Tensor:
        count = like.numel()
        if count > LARGE:
            period = self._cut(like.new_empty(LARGE - 3), centre, size)  # A prime, so that no two rows get the same.
            return period.repeat(count // len(period) + 1)[:count].view(like.shape)
        key = (like.dtype, like.device, centre, size)
        if key not in self._tables or len(self._tables[key]) < 2 * count:
            length = max(2 * count, TABLE_SIZE)
            noise = torch.complex(self._draw(length), self._draw(length)) if like.is_complex() else self._draw(length)
            self._tables[key] = (noise * size + centre).to(like.device, like.dtype)
        start = self._offsets.randrange(len(self._tables[key]) - count)
        return self._tables[key][start : start + count].view(like.shape)

    def _draw(self, length: int) -> torch.Tensor:
        draws = torch.empty(length, dtype=torch.float64, device="cpu").uniform_(-0.5, 0.5, generator=self._generator)
        return (draws + draws.sign() / 2) * self._direction


class Nudging(TorchDispatchMode):  # type: ignore[misc]
    """Nudges as much as the Rounding of this name allows: see corpus/operators/operator.hpp. It may also be "unknown"."""

    supports_higher_order_operators = True

    def __init__(self, noise: Noise, rounding: str) -> None:
        super().__init__()
        self.noise = noise
        self.rounding = rounding

    def __torch_dispatch__(
        self, op: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if isinstance(op, torch._ops.HigherOrderOperator):
            return tree_map(self.after_unseen_steps, op(*args, **kwargs))
        # Inference mode lets composite operators through whole, and their results may be their operands.
        if is_composite(op):
            with self:
                return op._op_dk(COMPOSITE, *args, **kwargs)
        if torch._C._current_autograd_node() is not None and not op.is_view and not op._schema.is_mutable:
            # The first operand is the incoming gradient, which is infinite only past a pole.
            real = [(place, x) for place, x in enumerate(args) if is_inexact(x) and x.is_floating_point()]
            undefined = [x.isnan() if place else ~x.isfinite() for place, x in real]
            if any(where.any() for where in undefined):
                return self.differentiate_at_nan(op(*args, **kwargs), undefined)
        name = op.overloadpacket.__name__.removesuffix("_")
        if name in READING_SIGN:
            args = self.with_nans_of_either_sign(args, READING_SIGN[name])
        if name in CHOOSING:
            return self.choose(op, args, kwargs)
        if self.noise.equates and name in ("add", "sub", "eq", "ne") and is_inexact(args[0]):
            return self.equate(op, name, args, kwargs)
        if self.rounding == "none" or name in EXACT or op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        if name in ("_to_copy", "copy"):
            return self.cast(op, args, kwargs)
        if is_blending(name) and not all(x.isfinite().all() for x in args if is_inexact(x)):
            return self.blend_non_finite(op, name, args, kwargs)
        return self.compute(op, name, args, kwargs)

    def factors(self, x: torch.Tensor, where: torch.Tensor | None, terms: int = 1) -> torch.Tensor:
        factors = self.noise.factors(x, terms)
        return factors if where is None else factors.where(where, 1)

    def after_unseen_steps(self, x: Any) -> Any:
        return x * self.factors(x, None, UNSEEN_TERMS) if is_inexact(x) else x

    def arbitrary(self, like: torch.Tensor) -> torch.Tensor:
        """Zero or infinity in each place, as the noise has it."""
        return (self.noise.signs(like) * math.inf).relu()

    def scramble_zeros(self, x: torch.Tensor) -> None:
        if x.is_floating_point() and not x.all():
            x.copy_(x.where(x.bool(), x.copysign(self.noise.signs(x))))

    def step_denormals(self, x: torch.Tensor) -> None:
        """Denormals are evenly spaced, so a factor near 1 leaves them where they are."""
        if x.is_floating_point():
            denormal = x.bool() & (x.abs() < torch.finfo(x.dtype).tiny)
            x.copy_(x.nextafter(self.noise.signs(x) * math.inf).where(denormal, x))

    def with_nans_of_either_sign(self, args: tuple[Any, ...], place: int) -> tuple[Any, ...]:
        x = args[place]
        if not is_inexact(x):
            return args
        return (*args[:place], x.copysign(self.noise.signs(x)).where(x.isnan(), x), *args[place + 1 :])

    def differentiate_at_nan(self, result: Any, undefined: list[torch.Tensor]) -> Any:
        """Autograd documents the gradient as arbitrary where a function is not defined, as at a NaN."""
        for output in result if isinstance(result, (tuple, list)) else (result,):
            if not isinstance(output, torch.Tensor) or not (output.is_floating_point() or output.dtype == torch.bool):
                continue
            aligned = (where for where in undefined if where.shape == output.shape)
            is_open = functools.reduce(torch.logical_or, aligned, output.isnan())
            # Where it stays NaN, the next operator's result is open too.
            stays = self.noise.equates and output.is_floating_point()
            other = torch.full_like(output, math.nan) if stays else self.arbitrary(is_open.float()).to(output.dtype)
            output.copy_(other.where(is_open, output))
        return result

    def choose(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        outputs = result if isinstance(result, tuple) else (result,)
        for output in filter(is_inexact, outputs):
            self.scramble_zeros(output)
        x, indices = args[0], outputs[-1]
        if is_inexact(x) and indices.dtype == torch.int64 and not op._schema.is_mutable and x.isnan().any():
            other = op(torch.where(x.isnan(), self.noise.signs(x) * math.inf, x), *args[1:], **kwargs)
            indices.copy_(other[-1] if isinstance(other, tuple) else other)
        return result

    def cast(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A compiler may skip a cast to half precision, and so the rounding."""
        source = args[1] if op._schema.is_mutable else args[0]
        result = op(*args, **kwargs)
        if is_inexact(source) and is_inexact(result) and result.element_size() == 2 < source.element_size():
            result.mul_(self.factors(result, result.to(source.dtype) != source))
        return result

    def equate(self, op: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        x = args[0].resolve_conj().resolve_neg()
        gap = (torch.add if name == "add" else torch.sub)(x, args[1] * kwargs.get("alpha", 1)).abs()
        near = gap < x.abs() * (NUDGES_TO_EQUALITY * nudge_size(x.dtype))
        return op(*args, **kwargs).masked_fill_(near, name == "eq")

    def blend_non_finite(self, op: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """What an infinity or a NaN spoils, and how, depends on whether zero weights and padding are skipped."""
        # Where they are, the result is an ordinary number, which a later operator may find equal to another.
        if self.noise.equates:
            finite = tuple(x.where(x.isfinite(), 0) if is_inexact(x) else x for x in args)
            return self.compute(op, name, finite, kwargs)
        result = op(*args, **kwargs)
        for output in filter(is_inexact, result if isinstance(result, tuple) else (result,)):
            output.copy_(self.arbitrary(output.real))
        return result

    def compute(self, op: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        approximate = self.rounding == "approximate" or (self.rounding == "unknown" and name not in ARITHMETIC)
        approximate = approximate or any(map(is_long_scalar, (*args, *kwargs.values())))
        pointwise = torch.Tag.pointwise in op.tags
        squares = any(part in name for part in SQUARING)

        # Nudged operands show cancellation inside the operator. A short one stays where it may be an exponent or a
        # divisor. At this depth, nothing resolves the conjugate and negative bits unasked.
        operands = list(args)
        for place, (x, read_only) in enumerate(zip(args, read_only_operands(op), strict=False)):
            if read_only and is_inexact(x) and x.numel() <= LARGE:
                where = None if (approximate and not pointwise) or name in CANCELLING else has_many_bits(x)
                operands[place] = x.resolve_conj().resolve_neg() * self.factors(x, where)
                if squares:
                    # A running mean, as in Welford's method, turns an infinity into NaN.
                    overflow = math.nan if self.noise.equates else math.inf
                    operands[place] = within_range_of_squares(operands[place], overflow)
        repeatable = all(read_only_operands(op)) and torch.Tag.nondeterministic_seeded not in op.tags
        plain = op(*args, **kwargs) if self.noise.equates and repeatable else None
        # Eager takes a root for these exponents, which differs from pow at -0.0 and at minus infinity.
        if name == "pow" and self.noise.equates and is_inexact(args[0]) and is_half(args[1]):
            op, operands[1] = op.overloadpacket, torch.full_like(args[0], args[1])
        huge = [could_overflow(x) for x in args if name in REASSOCIATING and is_inexact(x)]
        result = op(*operands, **kwargs)
        if is_inexact(plain):
            cancel_within_noise(result, plain)
        for where in huge:
            result.copy_(self.arbitrary(result.real).where(where, result))
        sums_infinity = squares and is_inexact(args[0]) and args[0].isinf().any()

        largest = max((x.numel() for x in args if isinstance(x, torch.Tensor)), default=1)
        for output in filter(is_inexact, result if isinstance(result, (tuple, list)) else (result,)):
            terms = largest if "cum" in name else largest // output.numel()
            if sums_infinity:
                output.copy_(self.arbitrary(output.real).where(output.isnan(), output))
            if output.numel() > LARGE:
                output.mul_(self.factors(output, None, terms))
                continue
            output.mul_(self.factors(output, None if approximate else has_many_bits(output), terms))
            if approximate:
                self.step_denormals(output)
            if not pointwise:
                self.scramble_zeros(output)
        return result
