// What people mean by the name of an operator.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

// In lower case, and without a namespace or an overload: "addmm" for "torch.ops.aten.addmm.default".
std::string bare_name(std::string_view typed);

// The operators of the table that a name of PyTorch's stands for, such as "Softmax", "torch.nn.functional.pad" or
// "aten.constant_pad_nd.default". None if it stands for nothing there.
std::vector<std::string> operators_meant_by(std::string_view typed);

}  // namespace stalemate
