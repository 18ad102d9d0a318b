// Tells whether some PyTorch has one stored bug, however old that PyTorch is.
#pragma once

#include <optional>
#include <string>

#include "fuzz/versions/other_version.hpp"

namespace stalemate {

struct VersionResult {
  std::string version;  // Empty if the worker did not start.
  TrialOutcome outcome = TrialOutcome::unclear;
  std::string detail;
};

class BugTrial {
 public:
  // Without a finding, the bug is the first divergence that a version shows, of the kind that the case expects.
  BugTrial(Case subject, std::optional<Finding> finding);

  // Through the worker and the oracles. Throws TargetError if the worker cannot start there.
  VersionResult on_worker(OtherVersion& version);

  // Through the reproducer, which needs only `torch`. Unclear while no version has shown the bug.
  [[nodiscard]] VersionResult in_bare_interpreter(const Target& target) const;

  [[nodiscard]] bool has_shown() const { return report_.has_value(); }

 private:
  Case subject_;
  std::optional<FindingReport> report_;
};

}  // namespace stalemate
