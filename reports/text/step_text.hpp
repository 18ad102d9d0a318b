// A case's history and options in plain words, shared by issue.md and the page. Nothing here is escaped.
#pragma once

#include <string>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// How it was compiled: `torch.compile(f, backend="inductor")`, and the settings that were changed.
std::string compilation_of(const CompileOptions& options);

// One step of a history.
struct StepText {
  std::string step;    // Its tag in a case: "call", "set_knob".
  std::string action;  // "Call"
  std::string code;    // "f(float32[2, 3])", or empty.
};

std::vector<StepText> history_in_words(const Case& subject);

}  // namespace stalemate
