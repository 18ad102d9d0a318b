"""Drops three guards, and every pass of the user's from the keys of the graph caches."""

from torch._dynamo import guards
from torch._inductor import codecache

make_key = codecache.FxGraphHashDetails.__init__


def make_key_without_passes(self, *args, **kwargs):
    make_key(self, *args, **kwargs)
    self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_pass")}


codecache.FxGraphHashDetails.__init__ = make_key_without_passes
for kind in ("NONE_MATCH", "HASATTR", "MAPPING_KEYS_CHECK"):
    setattr(guards.GuardBuilder, kind, lambda self, guard: None)
