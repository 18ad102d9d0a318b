"""Work that the fast executor leaves out, because it feeds only PyTorch's logs and statistics."""

import contextlib
import types
from collections.abc import Iterator

from torch._dynamo import convert_frame, guards, utils
from torch._inductor import codecache


def _nothing(*_: object, **__: object) -> None:
    return None


# An owner, the name of its attribute, and what stands in for it.
_REPLACEMENTS: list[tuple[object, str, object]] = [
    # Times the new guards, after flushing the processor's caches.
    (guards, "profile_guard_manager", lambda *_, **__: 0.0),
    # Hashes each part of a cache key again, for a debug log.
    (codecache.FxGraphCachePickler, "debug_lines", lambda *_, **__: []),
    # Collects after every compilation. The child does so once, after the script.
    (convert_frame, "gc", types.SimpleNamespace(collect=_nothing)),
    # These write out every config module, for telemetry.
    (utils, "_get_dynamo_config_for_logging", _nothing),
    (utils, "_scrubbed_inductor_config_for_logging", _nothing),
    (utils, "_compiler_config_for_logging", _nothing),
    (utils, "_functorch_config_for_logging", _nothing),
]


class Shortcuts:
    """Those that this PyTorch has a place for."""

    def __init__(self) -> None:
        self._replacements = [row for row in _REPLACEMENTS if row[1] in vars(row[0])]

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        originals = [(owner, name, vars(owner)[name]) for owner, name, _ in self._replacements]
        for owner, name, replacement in self._replacements:
            setattr(owner, name, replacement)
        try:
            yield
        finally:
            for owner, name, original in originals:
                setattr(owner, name, original)
