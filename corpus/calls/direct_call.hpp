// A direct call is a statement whose `op` is one of PyTorch's own functions, spelled as in Python:
//
//   torch.ops.aten.add.Tensor    Any ATen operator, or a primitive of torch.ops.prims
//   torch.linalg.pinv            A function of torch, torch.nn.functional, torch.linalg, torch.fft or torch.special
//   Tensor.unsqueeze_            A method of the first operand
//   torch.nn.Module.__call__     A call of the module in the slot that the first operand names
//   torch.optim.SGD              Two steps of an optimizer, on a list of parameters with a list of gradients
//
// No table says what it takes or gives, so eager decides whether it is valid. With several results, it unpacks them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"

namespace stalemate {

inline constexpr std::string_view kAtenPrefix = "torch.ops.aten.";
inline constexpr std::string_view kMethodPrefix = "Tensor.";
inline constexpr std::string_view kOptimizerPrefix = "torch.optim.";
inline constexpr std::string_view kModuleCall = "torch.nn.Module.__call__";

inline bool names_function(std::string_view op) { return op.starts_with("torch.") || op.starts_with(kMethodPrefix); }

// "torch.nn.Conv2d"
bool names_module_class(std::string_view name);

// Empty for a function that a case may call. The others touch files or the process, or lead out of PyTorch's operators.
std::optional<std::string> why_not_callable(std::string_view function);

// The name that the spellings of one operator share: "pinv" for torch.linalg.pinv and for aten.linalg_pinv.default.
std::string operator_of_function(std::string_view function);

// The same for a direct call, but a module's class for a call of that module.
std::string operator_called(const Program& program, const Statement& call);

// Whether its name or a keyword says that it writes to an operand.
bool writes_to_operand(const Statement& call);

// Whether PyTorch calls it only from its own code, so that it may trust its sizes and indices without a check.
bool trusts_its_operands(std::string_view function);

// The keyword of an operand of a direct call, or nothing if it goes by position.
std::string_view keyword_at(const Statement& call, std::size_t operand);
void erase_operand(Statement& call, std::size_t operand);

}  // namespace stalemate
