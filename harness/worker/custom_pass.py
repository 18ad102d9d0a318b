"""A pass such as users give to Inductor, which puts the body of each of a case's custom operators in place of its call.

The graph that comes to Inductor is the same whatever those bodies are, so only the pass's uuid keeps a cache from
answering with an old one. Reproducers carry these definitions, under the rules at the top of scaffold.py.
"""

import typing

import torch


def inlining_pass() -> object:
    from torch._inductor.custom_graph_pass import CustomGraphPass
    from torch._inductor.pattern_matcher import CallFunctionVarArgs
    from torch._library.custom_ops import OPDEFS

    def bodies() -> dict[typing.Any, typing.Any]:
        return {each._opoverload: each._init_fn for name, each in OPDEFS.items() if name.startswith("stalemate::")}

    class Inlining(CustomGraphPass):  # type: ignore[misc]
        def __call__(self, graph: torch.fx.Graph) -> None:
            for op, body in bodies().items():
                for node in graph.find_nodes(op="call_function", target=op):
                    CallFunctionVarArgs(op).match(node).replace_by_example(body, node.args)

        def uuid(self) -> str:
            codes = [body.__code__ for body in bodies().values()]
            return repr([(code.co_code, code.co_consts, code.co_names) for code in codes])

    return Inlining()
