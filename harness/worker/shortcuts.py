"""Work that the fast executor leaves out, because it feeds only PyTorch's logs and statistics."""

import contextlib
from collections.abc import Iterator


class Shortcuts:
    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        yield
