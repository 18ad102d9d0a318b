// The known issues and the earlier findings, and the experiment that tells whether a divergence has one of their
// causes.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "corpus/ir/cause.hpp"
#include "fuzz/run/experiments.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// A known issue has an example with an `issue`, and an earlier finding has a `finding`.
struct KnownCause {
  Cause cause;
  Case example;
  std::optional<Finding> finding;

  // The example is run once on this target, the first time that a divergence seems to have this cause.
  std::mutex mutex;
  std::optional<bool> holds;
  Divergence shown;
  std::vector<Trial> trials;
};
using CausePointer = std::shared_ptr<KnownCause>;

// One investigation's use of the causes.
struct Recognition {
  bool with_known_issues = true;
  CausePointer cause;                    // The one that the case has, once that is shown.
  std::set<CausePointer> ruled_out;      // These are not tried again.
  std::optional<FailingCase> remainder;  // The case without a need of one that was ruled out, which still diverges.
};

// Safe to use from any thread.
class KnownCauses {
 public:
  // Takes the known issues that are expected to diverge on this version of PyTorch. The needs of a finding that was
  // stored without any are derived when they are first wanted, and `on_derived` then gets the finding with them.
  KnownCauses(const std::vector<Case>& known_issues, const std::string& torch_version,
              std::function<void(const Finding&)> on_derived = {});

  // A finding that was not made in this run is `unchecked`: its case must first diverge again.
  CausePointer add(const FindingReport& report, bool unchecked);

  // Whether the divergence has one of the causes, which `recognition` then holds. The case ends with the diverging
  // step, and is on the lowest backend that shows it.
  bool recognise(ExperimentRunner& runner, const FailingCase& failing, Recognition& recognition);

  // The same for a case on any backend, among the causes that need no run of it.
  bool recognise_by_symptom(ExperimentRunner& runner, const FailingCase& failing, Recognition& recognition);

  // The known issue that has this cause, in any of its forms, or null. The case is from then on one of those forms.
  CausePointer known_issue_with(ExperimentRunner& runner, const Cause& cause, const FailingCase& failing);

 private:
  std::vector<CausePointer> causes_for(ExperimentRunner& runner, const FailingCase& failing,
                                       const Recognition& recognition);
  void derive_stored(ExperimentRunner& runner, const FailingCase& failing);

  std::function<void(const Finding&)> on_derived_;
  std::mutex deriving_;
  std::mutex mutex_;  // For all that follows.
  std::vector<CausePointer> causes_;
  std::vector<CausePointer> underived_;  // Stored without needs. Their cause holds only the expected kind.
};

}  // namespace stalemate
