// The histories that `check` puts a model through.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "fuzz/check/survey.hpp"

namespace stalemate {

struct History {
  std::string title;  // "batch sizes"
  Case subject;
  std::chrono::seconds patience{};  // As in the survey.
};

// The most telling first. Eager may reject some of their calls.
std::vector<History> design_histories(const Survey& survey, const CompileOptions& options);

}  // namespace stalemate
