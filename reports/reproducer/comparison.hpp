// The check for a case that has no divergence to assert: what every call shows, within PyTorch's own tolerances.
#pragma once

#include <string_view>

namespace stalemate {

// {0} and {1} are the arguments of `run` on the compiled side and in eager. It follows the definitions of a listing.
inline constexpr std::string_view kCompareEveryCall = R"(def observe(side, compile):
    calls, tensors = [], []
    def watched(f):
        fn = compile(f)
        def call(*arguments, **keywords):
            calls.append({{}})  # It stays empty if the call raises.
            shown = {{"result": fn(*arguments, **keywords), "arguments": arguments}}
            calls[-1] = torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.detach().clone(), shown)
            tensors.extend(x for x in arguments if torch.is_tensor(x) and x.is_leaf)
            tensors.extend(f.parameters() if isinstance(f, torch.nn.Module) else ())
            return shown["result"]
        return call
    run(side, watched)
    return {{"calls": calls, "gradients": [x.grad for x in tensors]}}

eager, compiled = observe("eager", {1}), observe("compiled", {0})
try:
    torch.testing.assert_close(compiled, eager, equal_nan=True)
except AssertionError as error:
    print("DIVERGES:", error)
    sys.exit(1)
)";

}  // namespace stalemate
