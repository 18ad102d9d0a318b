"""The fixed parts of emitted Python. This file is never run: harness/emitter/snippets.hpp cuts pieces out of it.

A snippet runs from its heading to the next. Each name in capitals is replaced by text that depends on the case.
The snippets end up in reproducers, so they have neither annotations nor the formatter's blank lines.
"""

# mypy: disable-error-code="no-untyped-def, no-untyped-call, var-annotated, misc, untyped-decorator, name-defined"
import io
import tempfile
import typing

import torch
from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCache
from torch._inductor.codecache import FxGraphCache
from torch.export.pt2_archive._package import package_pt2
from torch.utils._pytree import tree_leaves, tree_map_only

# The generated part of a script defines these.
capture = load = model = program = args = kwargs = f = DIMENSIONS = typing.cast(typing.Any, None)

# fmt: off

# snippet: deliver
def deliver(f):
    loaded = []
    def call(*args, **kwargs):
        if not loaded:
            loaded.append(load(capture(f, args, kwargs)))
        return loaded[0](*args, **kwargs)
    return call

# snippet: as_at_capture
def as_at_capture(f):
    states = []
    def call(*args, **kwargs):
        autocast = torch.autocast("cpu", torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu"))
        states.append((torch.get_default_dtype(), autocast, torch.is_grad_enabled()))
        dtype, autocast, grad = states[0]
        torch.set_default_dtype(dtype)
        try:
            with autocast, torch.set_grad_enabled(grad):
                return f(*args, **kwargs)
        finally:
            torch.set_default_dtype(states[-1][0])
    return call

# snippet: flat_module
def flat_tensors(*inputs):
    return tuple(x for x in tree_leaves(inputs) if isinstance(x, torch.Tensor))

class Flat(torch.nn.Module):
    """Takes tensors alone. The other inputs stay as they were at capture."""
    def __init__(self, model, *inputs):
        super().__init__()
        self.model = model
        self.inputs = lambda tensors: tree_map_only(torch.Tensor, lambda _: next(tensors), inputs)

    def forward(self, *tensors):
        args, kwargs = self.inputs(iter(tensors))
        return self.model(*args, **kwargs)

# snippet: nest_results
def nested(tensors):
    tensors = iter([tensors] if isinstance(tensors, torch.Tensor) else tensors)
    return Flat.nesting.unflatten([next(tensors) if isinstance(x, torch.Tensor) else x for x in Flat.leaves])

# snippet: dynamic_shapes
shapes = torch.export.ShapesCollection()
for x in tree_leaves((args, kwargs)):
    if isinstance(x, torch.Tensor):
        shapes[x] = dict.fromkeys(DIMENSIONS, torch.export.Dim.AUTO)

# snippet: reload_export
file = io.BytesIO()
torch.export.save(program, file)
file.seek(0)
program = torch.export.load(file)

# snippet: load_aoti
with tempfile.TemporaryDirectory() as folder:
    package = torch._inductor.aoti_compile_and_package(program, package_path=f"{folder}/model.pt2")
    runner = torch._inductor.aoti_load_package(package)

# snippet: load_nativert
with tempfile.TemporaryDirectory() as folder:
    package_pt2(f"{folder}/model.pt2", exported_programs={"model": program})
    runner = torch._C._nativert.PyModelRunner(f"{folder}/model.pt2", "model").run

# snippet: reload_precompiled
with tempfile.TemporaryDirectory() as folder:
    program.save_compiled_function(f"{folder}/function")
    with open(f"{folder}/function", "rb") as saved:
        program = torch.compiler.load_compiled_function(saved, f_globals=f.__globals__)

# snippet: refuse_hooks
is_wrapped = "forward" in vars(model) or type(model).__call__ is not torch.nn.Module.__call__
if is_wrapped or model._forward_hooks or model._forward_pre_hooks:
    raise NotImplementedError("only the class's forward is compiled, and a call of this module does more")

# snippet: reload_artifacts
artifacts = torch.compiler.save_cache_artifacts()
torch._dynamo.reset()
AOTAutogradCache.clear()
FxGraphCache.clear()
if artifacts:
    torch.compiler.load_cache_artifacts(artifacts[0])

# snippet: custom_copy
@torch.library.custom_op("stalemate::custom_copy", mutates_args=["target"])
def custom_copy(target: torch.Tensor, source: torch.Tensor) -> None:
    target.copy_(source)

# snippet: optimized
@torch.compiler.disable
def new_optimizer(kind, values, gradients, options):
    parameters = [torch.nn.Parameter(x.detach().clone()) for x in values]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.detach().clone()
    return kind(parameters, **options), parameters

def optimized(kind, values, gradients, **options):
    optimizer, parameters = new_optimizer(kind, values, gradients, options)
    optimizer.step()
    optimizer.step()
    return [x.detach() for x in parameters]
