// One row of the operator table applied to fixed operands: what a cell of the matrix runs.
#pragma once

#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate::conformance {

struct Example {
  Program program;
  std::vector<std::vector<Argument>> calls;  // The same dtypes and shapes each time, with other elements.
  DType dtype = DType::float32;
  std::vector<std::size_t> differentiable;  // The results of direct calls that a backward pass starts from.
  bool stands_alone = false;                // It would probably spoil a graph for the others.
};

struct ExampleRequest {
  DType dtype = DType::float32;  // Of the first tensor operand, or else of the result.
  std::vector<DataStyle> data;   // One call for each. Where the rule refuses a style, the first is used again.
  bool gradients = false;        // Every operand that can requires grad, and a backward pass can start from the result.
  bool follows_default_dtype = false;  // The result's dtype depends on the default dtype.
  bool fused = false;                  // Other operators make its operands and read its result.
  auto operator<=>(const ExampleRequest&) const = default;
};

// Nothing if the row's rule accepts no such operands. The result depends on this row and this request alone.
std::optional<Example> find_example(const Operator& row, const ExampleRequest& request);

}  // namespace stalemate::conformance
