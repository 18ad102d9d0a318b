// Small cases of direct calls.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "corpus/calls/catalogue.hpp"

namespace stalemate {

// v0 = function(x0, x1, ..., literals), where the keywords name the last of all those.
inline CallSample sample_calling(std::string function, std::vector<Argument> tensors,
                                 const std::vector<Operand>& literals = {}, std::vector<std::string> keywords = {}) {
  CallSample sample{.program = {.main = {.name = Name(kMainFunction), .results = {"v0"}}},
                    .arguments = std::move(tensors)};
  Statement call{.results = {"v0"}, .op = std::move(function), .keywords = std::move(keywords)};
  for (std::vector<Name>& names = sample.program.main.parameters; names.size() < sample.arguments.size();)
    call.operands.emplace_back(Ref{names.emplace_back(fmt::format("x{}", names.size()))});
  call.operands.append_range(literals);
  sample.program.main.body = {std::move(call)};
  return sample;
}

inline TensorSpec vector_of(std::vector<Number> values, DType dtype = DType::float32) {
  return {.dtype = dtype, .shape = {std::ssize(values)}, .values = std::move(values)};
}

}  // namespace stalemate
