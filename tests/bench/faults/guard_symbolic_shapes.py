"""Dynamo drops what it assumed of dynamic sizes, such as that one is above 1. Blame: dynamo-guard."""

from torch._dynamo.guards import GuardBuilder
from torch._guards import Guard


def assume_nothing(builder: GuardBuilder, guard: Guard) -> None:
    pass


assume_nothing.__name__ = "SHAPE_ENV"
GuardBuilder.SHAPE_ENV = assume_nothing
