"""The graph caches' keys leave out the default dtype, as they did up to PyTorch 2.10. Blame: fx-graph-cache."""

from typing import Any

from torch._inductor.codecache import FxGraphHashDetails

gather = FxGraphHashDetails.__init__


def gather_all_but_default_dtype(details: FxGraphHashDetails, *arguments: Any, **options: Any) -> None:
    gather(details, *arguments, **options)
    details.default_dtype = None


FxGraphHashDetails.__init__ = gather_all_but_default_dtype
