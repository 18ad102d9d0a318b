"""A looped reduction in a Triton kernel has no mask for its last block. C++ kernels are right. Blame: inductor."""

import typing

from torch._inductor.codegen.triton import TritonKernel

has_constant_mask = TritonKernel._has_constant_mask


def lacks_mask(kernel: typing.Any, tree: typing.Any) -> bool:
    return bool(has_constant_mask(kernel, tree) or (tree.is_reduction and not kernel.persistent_reduction))


TritonKernel._has_constant_mask = lacks_mask
