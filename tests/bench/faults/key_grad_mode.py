"""The AOTAutograd cache's key takes grad mode to be always on. Blame: aotautograd-cache."""

from typing import Any

from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCacheDetails

gather = AOTAutogradCacheDetails.__init__


def gather_with_grad_on(details: AOTAutogradCacheDetails, *arguments: Any, **options: Any) -> None:
    gather(details, *arguments, **options)
    details.grad_enabled = True


AOTAutogradCacheDetails.__init__ = gather_with_grad_on
