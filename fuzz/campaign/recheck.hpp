// Finds out which findings another PyTorch has fixed.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harness/pool.hpp"
#include "reports/finding.hpp"

namespace stalemate {

enum class Rechecked : std::uint8_t {
  diverges,
  agrees,   // In every run, stock ones in clean processes among them. A flaky finding gets more runs.
  unclear,  // Its call was not compared or went wrong in another way, or the target lacks what it needs.
};

// The version of which a finding's `fixed` speaks.
const std::string& version_last_checked(const Finding& finding);

// Calls `done` on this thread for each finding, with its index, as soon as its result is known. Returns early once
// `stop` is set.
void recheck(Pool& pool, Executor executor, const std::vector<FindingReport>& reports, const std::atomic<bool>& stop,
             const std::function<void(std::size_t, Rechecked)>& done);

}  // namespace stalemate
