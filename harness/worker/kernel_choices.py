"""Makes Inductor choose for small tensors the Triton kernels that large ones, or autotuning, would get.

Reproducers carry these definitions, under the rules at the top of scaffold.py.
"""

import typing


class KernelChoices:
    wide_indices = False  # 64 bits, as for a tensor of over 2**31 elements.
    splits = 0  # Unless 0, a reduction or a scan is split in so many parts.
    blocks = ""  # Of the block sizes that autotuning tries: "first", "last", or "small" as coordinate descent can.


def follow_kernel_choices() -> None:
    from torch._inductor.choices import InductorChoices
    from torch._inductor.codegen.simd import SIMDScheduling
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    fits, split, start = (
        SIMDScheduling.can_use_32bit_indexing,
        InductorChoices().reduction_split_factor,
        CachingAutotuner.__init__,
    )

    def split_factor(_: object, device: object, length: int, *rest: typing.Any, **more: typing.Any) -> int:
        # Inductor unrolls a reduction of under 8 elements, and never splits into parts that short.
        return (
            KernelChoices.splits
            if 0 < 8 * KernelChoices.splits <= length
            else int(split(device, length, *rest, **more))
        )

    def start_with_blocks(kernel: typing.Any, *args: typing.Any, **kwargs: typing.Any) -> None:
        start(kernel, *args, **kwargs)
        if KernelChoices.blocks:
            kernel.configs = [kernel.configs[-1 if KernelChoices.blocks == "last" else 0]]
        if KernelChoices.blocks == "small" and kernel.heuristic_type.name in (
            "POINTWISE",
            "REDUCTION",
            "PERSISTENT_REDUCTION",
        ):
            sizes = kernel.configs[0].kwargs
            sizes.update({name: max(size // 4, 1) for name, size in sizes.items() if name.endswith("BLOCK")})

    SIMDScheduling.can_use_32bit_indexing = staticmethod(lambda *args: not KernelChoices.wide_indices and fits(*args))
    InductorChoices.reduction_split_factor = split_factor
    CachingAutotuner.__init__ = start_with_blocks
