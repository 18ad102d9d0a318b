// One row of the operator table applied to fixed operands: what a cell of the matrix runs.
#pragma once

#include <optional>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate::conformance {

struct Example {
  // Its main function has one result. Parameters, locals and slots are numbered from x0, v0 and s0, without gaps.
  Program program;
  std::vector<std::vector<Argument>> calls;  // The same dtypes and shapes each time, with other elements.
  DType dtype = DType::float32;
};

struct ExampleRequest {
  DType dtype = DType::float32;  // Of the first tensor operand, or else of the result.
  std::vector<DataStyle> data;   // One call for each. Where the rule refuses a style, the first is used again.
  bool gradients = false;        // Every operand that can requires grad, and a backward pass can start from the result.
  bool follows_default_dtype = false;  // The result's dtype depends on the default dtype.
  auto operator<=>(const ExampleRequest&) const = default;
};

// Nothing if the row's rule accepts no such operands. The result depends on this row and this request alone.
std::optional<Example> find_example(const Operator& row, const ExampleRequest& request);

}  // namespace stalemate::conformance
