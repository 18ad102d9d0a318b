"""Triton kernels swap the operands of `atan2`. C++ kernels are right. Blame: inductor."""

from torch._inductor.codegen.triton import TritonOverrides

atan2 = TritonOverrides.atan2
TritonOverrides.atan2 = staticmethod(lambda x, y: atan2(y, x))
