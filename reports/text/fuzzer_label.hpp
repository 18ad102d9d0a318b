// The conditions that PyTorch's issue template sets for the label `topic: fuzzer`.
#pragma once

#include <string_view>

#include "reports/finding.hpp"

namespace stalemate {

// The first condition that the finding is not known to meet, in words. Empty if it meets them all.
std::string_view why_no_fuzzer_label(const FindingReport& report);

}  // namespace stalemate
