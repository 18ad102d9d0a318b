// A finding in plain words, shared by issue.md, the page and the closing summary. Nothing here is escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// States the bug: "torch.compile returns float32 instead of float64 for ones after default_dtype changes".
std::string title_of(const Finding& finding);

// What goes wrong, whether the history matters, and what is to blame, in a few sentences.
std::string account_of(const Finding& finding);

// What the failed check compared: "dtype of result[1]".
std::string check_of(const Divergence& divergence);

// Those that apply of "fixed in 2.14.1" or "absent in 2.10.0", "intended" or "known", "flaky 2/5", and "unverified"
// (repro.py did not show it).
std::vector<std::string> caveats_of(const Finding& finding);

// Whether the campaign is about a backend or a patch of the user's, and the finding is PyTorch's without that.
bool is_set_apart(const FindingReport& report, const Summary& summary);

// What the name of a Reason means, or nothing for another name.
std::string_view meaning_of_abstention(std::string_view reason);

}  // namespace stalemate
