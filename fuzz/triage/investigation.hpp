// Takes one divergence to its cause: recognise it, or else reduce, confirm and blame it, and run its reproducer.
#pragma once

#include <functional>
#include <optional>

#include "fuzz/triage/known_causes.hpp"
#include "fuzz/triage/pipeline.hpp"

namespace stalemate {

// At most one is set. With neither, the divergence says nothing of this target.
struct Conclusion {
  CausePointer known;
  std::optional<FindingReport> report;  // It has no reproducer yet.
};

// `seconds_left` may change at any time. Throws Abandoned.
Conclusion investigate(const FailingCase& failing, ExperimentRunner& runner, KnownCauses& causes,
                       const TriageOptions& options, const std::function<double()>& seconds_left);

// The first part of an investigation alone: the cause that a slice of the case is shown to have, or null.
CausePointer recognise_unreduced(const FailingCase& failing, ExperimentRunner& runner, KnownCauses& causes);

// A report of the case as it stands, for which nothing is run. The signature ends with `remark`.
FindingReport report_unreduced(const FailingCase& failing, const TargetInfo& target, std::string_view remark);

// The report of a known issue, from its stored example.
FindingReport report_known_issue(const KnownCause& known, const TargetInfo& target);

// The least wall time in which a small case can be confirmed, blamed and reproduced on a busy machine.
double seconds_to_conclude(const Case& subject);

}  // namespace stalemate
