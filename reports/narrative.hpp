// A finding in plain words, shared by issue.md, the page and the closing summary. Nothing here is escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/finding.hpp"

namespace stalemate {

// States the bug: "torch.compile returns float32 instead of float64 for ones after default_dtype changes".
std::string title_of(const Finding& finding);

// What goes wrong, whether the history matters, and what is to blame, in a few sentences.
std::string account_of(const Finding& finding);

// What the failed check compared: "dtype of result[1]".
std::string check_of(const Divergence& divergence);

// How it was compiled: `torch.compile(f, backend="inductor")`, and the settings that were changed.
std::string compilation_of(const CompileOptions& options);

// One step of a history.
struct Moment {
  std::string step;    // Its tag in a case: "call", "set_knob".
  std::string action;  // "Call"
  std::string code;    // "f(float32[2, 3])", or empty.
};

std::vector<Moment> moments_of(const Case& subject);

// Those of "intended" or "known", "flaky 2/5" and "unverified" (repro.py did not show it) that apply.
std::vector<std::string> caveats_of(const Finding& finding);

// What the name of a Reason means, or nothing for another name.
std::string_view meaning_of_abstention(std::string_view reason);

}  // namespace stalemate
