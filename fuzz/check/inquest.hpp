// Triage for one model. Most of its histories show the same few bugs, so a suspect that resembles one is not run again.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "fuzz/triage/casebook.hpp"
#include "fuzz/triage/triage.hpp"

namespace stalemate {

// For one thread at a time.
class Inquest {
 public:
  Inquest(Pool& pool, TriageOptions options, std::function<double()> seconds_left);

  // The finding that explains the suspect, which is saved if it is new. Where time is short it is neither reduced nor
  // blamed. Empty if the suspect does not diverge again in a clean process.
  std::optional<Finding> explain(const Suspect& suspect);

  [[nodiscard]] const std::vector<FindingReport>& reports() const { return reports_; }
  [[nodiscard]] double cpu_s() const { return cpu_s_; }  // From any thread.

 private:
  [[nodiscard]] std::optional<Finding> finding_of(const PastFinding& cause) const;
  Finding keep(FindingReport report);
  Finding keep_unreduced(const Suspect& suspect);

  Pool* pool_;
  TriageOptions options_;
  std::function<double()> seconds_left_;
  Casebook casebook_;
  std::vector<FindingReport> reports_;
  std::atomic<double> cpu_s_ = 0;
};

}  // namespace stalemate
