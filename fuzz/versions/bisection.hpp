// Finds where a bug begins and ends in a list of versions, with few trials.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "fuzz/reduce/symptom.hpp"

namespace stalemate {

// Each is a place in the list. A version that gave no verdict is never among them.
struct BugSpan {
  std::optional<std::size_t> last_good;
  std::size_t first_bad = 0;
  std::size_t last_bad = 0;
  std::optional<std::size_t> first_fixed;
};

// Tries the versions in `order`, which names each place once, until one has the bug. It then halves the lists on both
// sides, so it takes the bug to have come once and gone at most once. No version is tried twice. Empty if none has it.
std::optional<BugSpan> bisect_versions(const std::vector<std::size_t>& order,
                                       const std::function<TrialOutcome(std::size_t)>& try_version);

}  // namespace stalemate
