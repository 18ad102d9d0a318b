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

// Whether the finding was made or last rechecked on this very build.
bool is_checked_on(const Finding& finding, const TargetInfo& target);

// Records that the finding was rechecked on the target.
void set_checked_on(Finding& finding, const TargetInfo& target, bool fixed);

// Calls `done` on this thread for each finding, as soon as its result is known. Returns early once `stop` is set.
//
// A finding agrees only if it does in every run, stock ones in clean processes among them, and a flaky one gets more.
// It is unclear if its call was not compared or went wrong in another way, if the target lacks what it needs, or
// if it agrees under a compiler setting that it has never shown under.
void recheck(Pool& pool, Executor executor, const std::vector<FindingReport*>& reports, const std::atomic<bool>& stop,
             const std::function<void(Finding&, TrialOutcome)>& done);

}  // namespace stalemate
