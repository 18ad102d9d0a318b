"""A Triton kernel takes the remainder of an index before it divides. C++ kernels are right. Blame: inductor."""

import typing

from torch._inductor.codegen.triton import TritonPrinter


def print_modular_indexing(printer: typing.Any, expression: typing.Any) -> str:
    index, divisor, modulus = (f"({printer.doprint(each)})" for each in expression.args)
    return f"({index} % {modulus} // {divisor})"


TritonPrinter._print_ModularIndexing = print_modular_indexing
