// Short ways to write a case by hand.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate::small_cases {

inline TensorSpec floats(Ints shape, std::vector<Number> values = {1.0, 2.0, 3.0}) {
  return {.shape = std::move(shape), .values = std::move(values)};
}

inline TensorSpec trainable(TensorSpec spec) {
  spec.requires_grad = true;
  return spec;
}

inline Statement unary(Name result, std::string row, Name operand, Spelling spelling = Spelling::function) {
  return {.results = {std::move(result)},
          .op = std::move(row),
          .operands = {Ref{std::move(operand)}},
          .spelling = spelling};
}

inline Statement product(Name result, Name left, Name right) {
  return {
      .results = {std::move(result)}, .op = "mul.operator", .operands = {Ref{std::move(left)}, Ref{std::move(right)}}};
}

inline Call call_with(Argument argument) { return {.arguments = {std::move(argument)}}; }

// f(x0), which returns v0, on the `eager` backend.
inline Case case_of(Block body, std::vector<Step> history, std::vector<Slot> slots = {}) {
  return {.program = {.slots = std::move(slots),
                      .main = {.name = "f", .parameters = {"x0"}, .body = std::move(body), .results = {"v0"}}},
          .options = {.backend = "eager"},
          .history = std::move(history)};
}

}  // namespace stalemate::small_cases
