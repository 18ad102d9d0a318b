// Finds out which findings another PyTorch has fixed.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "fuzz/reduce/symptom.hpp"
#include "harness/pool/pool.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// The version of which a finding's `fixed` speaks.
const std::string& version_last_checked(const Finding& finding);

// Calls `done` on this thread for each finding, with its index, as soon as its result is known. Returns early once
// `stop` is set.
//
// A finding agrees only if it does in every run, stock ones in clean processes among them, and a flaky one gets more.
// It is unclear if its call was not compared or went wrong in another way, or if the target lacks what it needs.
void recheck(Pool& pool, Executor executor, const std::vector<FindingReport>& reports, const std::atomic<bool>& stop,
             const std::function<void(std::size_t, TrialOutcome)>& done);

}  // namespace stalemate
