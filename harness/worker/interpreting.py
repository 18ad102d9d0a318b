"""Runs Inductor's Triton kernels on the CPU, in Triton's interpreter, and mends where that is unlike a GPU.

Reproducers carry these definitions, under the rules at the top of scaffold.py.
"""

import ast
import functools
import os
import traceback
import types
import typing

import torch


class InterpreterLimitError(Exception):
    """The interpreter cannot run a kernel, which says nothing of the kernel."""


def bound_work(interpreter: typing.Any) -> None:
    """A kernel that a GPU runs at once can take minutes here, which would look like a hang."""
    check = interpreter.TensorHandle.__post_init__

    def count_and_check(value: typing.Any) -> None:
        interpreter.values_in_launch += 1
        if interpreter.values_in_launch > 100_000:  # A few seconds.
            raise InterpreterLimitError("the kernel takes too many steps")
        check(value)

    interpreter.TensorHandle.__post_init__ = count_and_check


def mend_arithmetic(interpreter: typing.Any, tl: typing.Any, np: typing.Any) -> None:
    """The interpreter holds bfloat16 and float8 as bits, which it would truncate to and compute with."""
    builder, handle = interpreter.InterpreterBuilder, interpreter.TensorHandle
    narrow = {tl.bfloat16: torch.bfloat16, tl.float8e4nv: torch.float8_e4m3fn, tl.float8e5: torch.float8_e5m2}

    def values(x: typing.Any) -> typing.Any:
        kind = narrow.get(x.dtype.scalar)
        return torch.from_numpy(np.array(x.data)).view(kind).float().numpy() if kind else x.data

    def held(data: typing.Any, dtype: typing.Any) -> typing.Any:
        if kind := narrow.get(dtype.scalar):
            bits = torch.uint16 if kind.itemsize == 2 else torch.uint8
            data = torch.from_numpy(np.array(data, np.float32)).to(kind).view(bits).numpy()
        return handle(np.asarray(data).astype(interpreter._get_np_dtype(dtype)), dtype.scalar)

    def binary(_: object, x: typing.Any, y: typing.Any, op: typing.Any) -> typing.Any:
        data = op(values(x), values(y))
        return held(data, tl.int1 if data.dtype == bool else x.dtype)

    builder.binary_op = binary
    builder.cast_impl = builder.create_fp_to_fp = lambda _, x, dtype, *rounding: held(values(x), dtype)
    builder.get_bf16 = lambda _, value: held([value], tl.bfloat16)
    builder.create_fma = lambda _, x, y, z: held(values(x).astype(np.longdouble) * values(y) + values(z), z.dtype)
    builder.create_minnumf = lambda _, x, y: binary(_, x, y, np.fmin)
    builder.create_maxnumf = lambda _, x, y: binary(_, x, y, np.fmax)
    builder.create_ashr = lambda _, x, y: binary(_, x, y, np.right_shift)


def mend_negation(interpreter: typing.Any, tl: typing.Any) -> None:
    """Triton's compiler applies `not` to each element. The interpreter leaves it to Python, where a block is true."""

    class Negation(ast.NodeTransformer):
        def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
            self.generic_visit(node)
            call = ast.Call(ast.Name("negated", ast.Load()), [node.operand], [])
            return ast.copy_location(call, node) if isinstance(node.op, ast.Not) else node

    stock = interpreter.FunctionRewriter.ast_transformer
    interpreter.FunctionRewriter.ast_transformer = types.SimpleNamespace(
        visit=lambda tree: stock.visit(Negation().visit(tree))
    )
    interpreter.negated = lambda x: interpreter.interpreter_semantic.not_(x) if isinstance(x, tl.tensor) else not x


def mend_atomics(interpreter: typing.Any) -> None:
    """The interpreter reads their operands as if none were broadcast."""
    update = interpreter.InterpreterBuilder.create_atomic_rmw

    def update_from_copies(builder: object, op: object, *operands: typing.Any) -> typing.Any:
        return update(builder, op, *(each.clone() for each in operands[:3]), *operands[3:])

    interpreter.InterpreterBuilder.create_atomic_rmw = update_from_copies


def mend_reductions(interpreter: typing.Any, tl: typing.Any, np: typing.Any) -> None:
    """The interpreter combines one element at a time, which takes minutes. These combine in a tree, as a GPU does."""

    def blocks(data: typing.Any, like: typing.Any) -> typing.Any:
        handles = [
            interpreter.TensorHandle(x if x.shape else x[None], t.dtype) for x, t in zip(data, like, strict=True)
        ]
        kinds = [tl.block_type(t.dtype, list(data[0].shape)) if data[0].shape else t.dtype for t in like]
        return tuple(map(tl.tensor, handles, kinds))

    def combined(op: typing.Any, like: typing.Any, data: typing.Any, left: typing.Any, right: typing.Any) -> typing.Any:
        first, second = (blocks([x.take(places, op.axis) for x in data], like) for places in (left, right))
        result = op.combine_fn(*first, *second)
        return [each.handle.data for each in (result if isinstance(result, (tuple, tl.tuple)) else [result])]

    def reduce(op: typing.Any, like: typing.Any) -> typing.Any:
        data = [x.handle.data.ravel() if op.axis is None else x.handle.data for x in like]
        op.axis = int(op.axis or 0)
        while (size := data[0].shape[op.axis]) > 1:
            data = combined(op, like, data, range(0, size, 2), range(1, size, 2))
        return blocks([x if op.keep_dims else x.squeeze(op.axis) for x in data], like)

    def scan(op: typing.Any, like: typing.Any) -> typing.Any:
        op.axis = int(op.axis)
        data = [np.flip(x.handle.data, op.axis) if op.reverse else x.handle.data for x in like]
        size = data[0].shape[op.axis]
        for step in (1 << power for power in range(size.bit_length() - 1)):
            # A block's size is a power of two, so the first places are combined too, and then put back.
            sums = combined(op, like, data, range(-step, size - step), range(size))
            places = np.indices(data[0].shape)[op.axis]
            data = [np.where(places < step, x, y) for x, y in zip(data, sums, strict=True)]
        return blocks([np.flip(x, op.axis) if op.reverse else x for x in data], like)

    interpreter.ReduceOps.apply_impl, interpreter.ScanOps.apply_impl = reduce, scan


def supply_libdevice(interpreter: typing.Any, tl: typing.Any, libdevice: typing.Any) -> None:
    """The interpreter has no libdevice, so eager's own functions stand in."""
    others = {"nearbyint": torch.round, "llrint": lambda x: x.round().long(), "mul_rn": torch.mul}
    others |= {"cyl_bessel_i0": torch.special.i0, "cyl_bessel_i1": torch.special.i1, "fma": lambda x, y, z: x * y + z}
    others |= {"j0": torch.special.bessel_j0, "j1": torch.special.bessel_j1, "y0": torch.special.bessel_y0}
    others |= {"y1": torch.special.bessel_y1, "ilogb": lambda x: x.frexp().exponent - 1, "fast_tanhf": torch.tanh}

    def require_wide_operands(operands: typing.Any) -> None:
        if not all(x.dtype.is_int() or x.dtype in (tl.float32, tl.float64) for x in operands):
            raise ValueError("libdevice has no function for these dtypes, on a GPU either")

    def call(function: typing.Any, *operands: typing.Any) -> typing.Any:
        operands = tuple(map(interpreter.interpreter_semantic.to_tensor, operands))
        require_wide_operands(operands)
        data = function(*(torch.from_numpy(x.handle.data.copy()) for x in operands)).numpy()
        dtype = tl.int1 if data.dtype == bool else getattr(tl, data.dtype.name)
        kind = tl.block_type(dtype, list(data.shape)) if any(x.shape for x in operands) else dtype
        return tl.tensor(interpreter.TensorHandle(data, dtype), kind)

    for name in [name for name in vars(libdevice) if not name.startswith("_")]:
        if callable(function := others.get(name) or getattr(torch, name, getattr(torch.special, name, None))):
            setattr(libdevice, name, functools.partial(call, function))


def load_scalar_tensors() -> None:
    """Inductor passes a CPU tensor of rank 0 by value. On a GPU, that is only a Python float that is dynamic."""
    from torch._inductor.graph import GraphLowering

    stock = GraphLowering.is_unspec_arg

    def is_python_float(graph: typing.Any, name: str) -> bool:
        return bool(stock(graph, name) and not graph.is_backward and graph.get_dtype(name) == torch.float64)

    GraphLowering.is_unspec_arg = is_python_float


def launch_interpreted(kernel: typing.Any, *args: typing.Any, stream: object = None, **_: object) -> None:
    """Gives each number the type that the kernel is compiled for, as a GPU's launcher does."""
    import triton.language as tl
    from triton.runtime import interpreter

    args, grid = kernel._interpret_args_grid(args, kernel.configs[0])
    interpreter.values_in_launch = 0
    named = dict(kernel.configs[0].kwargs)
    signature = [each for each in kernel.triton_meta["signature"].items() if each[0] not in named]
    for (name, kind), value in zip(signature, args, strict=False):
        named[name] = value
        if kind != "constexpr":
            dtype = tl.str_to_ty(kind, None)
            data = interpreter.np.array(
                [value.data_ptr() if dtype.is_ptr() else value], interpreter._get_np_dtype(dtype)
            )
            named[name] = tl.tensor(interpreter.TensorHandle(data, dtype), dtype)
    try:
        with torch._C.DisableTorchFunction(), interpreter.np.errstate(all="ignore"):
            kernel.fn[grid](**named)
    except Exception as error:
        while isinstance(error.__cause__, Exception):
            error = error.__cause__
        frame = traceback.extract_tb(error.__traceback__)[-1]
        # Triton's compiler shares triton/language with the interpreter, and so raises the same errors there.
        is_own = frame.filename in (interpreter.__file__, __file__) or "numpy" in frame.filename
        if is_own and frame.name not in ("create_assert", "_new_static_assert", "require_wide_operands"):
            raise InterpreterLimitError(repr(error)) from error
        raise error from None


def interpret_triton() -> None:
    """It must come before Triton is imported."""
    os.environ["TRITON_INTERPRET"] = "1"
    import numpy as np
    import triton.language as tl
    from torch._inductor.runtime import hints, triton_helpers, triton_heuristics
    from torch.utils import _triton
    from triton.runtime import interpreter

    _triton.triton_hash_with_backend = lambda: "interpreted"
    triton_helpers.set_driver_to_cpu = lambda: None
    triton_heuristics.CachingAutotuner.run = launch_interpreted
    # Inductor chooses its splits and blocks for a large GPU, on every machine.
    hints.DeviceProperties.create = lambda device: hints.DeviceProperties(
        device.type, device.index, 132, 90, warp_size=32
    )
    # As Inductor compiles its kernels: with their assertions, and without checks for overflow.
    interpreter.interpreter_builder.options = interpreter.InterpreterOptions(debug=True, sanitize_overflow=False)
    interpreter.values_in_launch = 0
    load_scalar_tensors()
    bound_work(interpreter)
    mend_arithmetic(interpreter, tl, np)
    mend_negation(interpreter, tl)
    mend_atomics(interpreter)
    mend_reductions(interpreter, tl, np)
    supply_libdevice(interpreter, tl, triton_helpers.libdevice)
    # The language is patched once for all, and not again for each call of a helper.
    interpreter._patch_lang(types.SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    interpreter._patch_lang = lambda function: interpreter._LangPatchScope()
    tl.tensor.__index__ = lambda x: int(x.handle.data.item())
