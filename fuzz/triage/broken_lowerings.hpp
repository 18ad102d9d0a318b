// Recognises a lowering that is wrong even for a plain call, in the operators that are made of it.
//
// Such a bug shows in dozens of operators, which have no need in common. A lowering that merely cures a finding proves
// nothing, since leaving any operator to eager also changes what is fused.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// Safe to use from any thread.
class BrokenLowerings {
 public:
  // Keeps the finding if its culprit is a lowering, and that operator alone gives wrong values on ordinary data.
  void learn(const FindingReport& report, ExperimentRunner& runner);

  // The finding of the lowering without which a wrong value, cut down to a few operators, is right.
  std::optional<Finding> explain(const FailingCase& failing, ExperimentRunner& runner) const;

 private:
  struct Lowering {
    std::string name;
    std::string route;
    Finding finding;
  };

  mutable std::mutex mutex_;
  std::vector<Lowering> lowerings_;
};

}  // namespace stalemate
