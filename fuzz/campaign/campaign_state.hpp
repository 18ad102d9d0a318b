// A campaign's summary and findings: as earlier runs left them, and as this one adds to them.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/versions/recheck.hpp"
#include "reports/text/status.hpp"

namespace stalemate {

class CampaignState {
 public:
  // Reads the folder. Throws InputError if its summary is broken, or is of another target.
  CampaignState(const CampaignOptions& options, Status& status);

  // Records the target, and rechecks the findings that are fixed or that this build has not seen.
  void open(Pool& pool, const std::atomic<bool>& stop);

  [[nodiscard]] const Summary& earlier() const { return earlier_; }  // As this run began.
  [[nodiscard]] Summary& summary() { return summary_; }

  // This run's limits: those of the options, less what earlier runs of the same job have used.
  [[nodiscard]] std::optional<double> seconds() const;
  [[nodiscard]] std::optional<std::int64_t> cases() const;

  // Those that a divergence may repeat: the findings of this target that are not fixed.
  [[nodiscard]] std::vector<FindingReport> live_findings() const;

  // A finding that triage has saved.
  void enter(FindingReport report);

  // Takes note of a case that has been counted in the summary, to tell whether this run has compared anything.
  void note(const CaseResult& case_result);

  // This run takes over divergences that earlier ones counted as untriaged, or were killed before they could.
  void reopen_waiting(std::int64_t count);

  // Adds a sample to the timeline, and writes the summary and the page.
  void save();

  [[nodiscard]] CampaignResult result() const {
    return {.folder = options_->folder, .summary = summary_, .reports = reports_, .found_new = found_new_};
  }

 private:
  void recheck_findings(Pool& pool, const std::atomic<bool>& stop);
  void mark(Finding& finding, TrialOutcome result);
  void require_own_target() const;
  [[nodiscard]] bool is_of_this_target(const Finding& finding) const;
  void count_as_new(const Finding& finding);
  void count_findings();

  const CampaignOptions* options_;
  Status* status_;
  Summary earlier_;
  Summary summary_;
  std::vector<FindingReport> reports_;
  bool found_new_ = false;
  std::string first_error_;  // Of the compiled side, in this run.
};

}  // namespace stalemate
