"""Vector kernels compute a logical xor as an or. Scalar kernels are right. Blame: inductor."""

from torch._inductor.codegen.cpp import CppVecOverrides

CppVecOverrides.logical_xor = vars(CppVecOverrides)["logical_or"]
