"""The noise by which a nudged run moves numbers: see nudging.py."""

import math
import random

import torch

# In units of eps. Vectorised maths libraries promise 1 to 3.5 units in the last place. A half-precision result is
# computed in float32 and rounded once, so it only needs to reach the next number.
WIDE_NUDGE = 3.0
HALF_NUDGE = 1.2

# Noise is cut from a table at least this long, which costs far less than drawing it for each tensor.
TABLE_SIZE = 4096
# A larger tensor gets this much noise over and over, and none of the finer steps, which keeps its copies few.
LARGE = 1 << 20


def working_precision(dtype: torch.dtype) -> torch.finfo:
    """Half types are computed in float32."""
    return torch.finfo(torch.promote_types(dtype, torch.float32))


def nudge_size(dtype: torch.dtype, terms: int = 1) -> float:
    """Relative. The error of a sum in another order grows with the root of its number of terms."""
    info = torch.finfo(dtype)
    root = 1 << (terms.bit_length() // 2)
    return float(info.eps * (HALF_NUDGE if info.bits < 32 else WIDE_NUDGE * root))


class Noise:
    """Patterns 2n and 2n + 1 move each element in opposite directions, so that two runs see both sides of an edge."""

    def __init__(self, pattern: int) -> None:
        self.is_silent = pattern < 0
        # A nudge steps over the one value at which two numbers are equal, so every third run goes to such values.
        self.equates = pattern % 3 == 2
        self._generator = torch.Generator().manual_seed(abs(pattern) // 2)
        self._offsets = random.Random(pattern // 2)
        self._direction = (-1) ** pattern
        self._tables: dict[tuple[object, ...], torch.Tensor] = {}

    def signs(self, like: torch.Tensor) -> torch.Tensor:
        """Between 0.5 and 1 in size, with either sign."""
        return self._cut(like, centre=0, size=1)

    def factors(self, like: torch.Tensor, where: torch.Tensor | None = None, terms: int = 1) -> torch.Tensor:
        """Near 1, and exactly 1 outside `where`."""
        factors = self._cut(like, centre=1, size=nudge_size(like.dtype, terms))
        return factors if where is None else factors.where(where, 1)

    def arbitrary(self, like: torch.Tensor) -> torch.Tensor:
        """Zero or infinity in each place, which the oracle takes to mean that the element can be anything."""
        return (self.signs(like.real) * math.inf).relu()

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
