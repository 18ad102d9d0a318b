"""Scalar kernels round a half away from zero, not to even. Vector kernels are right. Blame: inductor."""

from torch._inductor.codegen.cpp import CppOverrides


def round_away_from_zero(x: object) -> str:
    return f"std::round({x})"


CppOverrides.round = staticmethod(round_away_from_zero)
