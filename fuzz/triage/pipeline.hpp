// Turns a failing case into findings, for every command.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "fuzz/triage/broken_lowerings.hpp"
#include "fuzz/triage/known_causes.hpp"
#include "fuzz/triage/model_triage.hpp"
#include "fuzz/triage/reference_targets.hpp"

namespace stalemate {

struct TriageOptions {
  Target target;
  std::filesystem::path campaign;      // Each finding is saved here, unless this is empty.
  std::vector<Case> known_issues;      // Cases with an `issue`.
  std::vector<FindingReport> earlier;  // What the campaign had found before it was resumed.
  Executor executor = Executor::fast;  // For experiments. Findings are always confirmed on stock.
  int jobs = 1;
  // The cases are Stalemate's own, as in a campaign. A known issue is then written up from its stored example, and a
  // case for which time runs out is left. A user's case is always written up itself, unreduced if need be.
  bool own_cases = false;
  // With less time left than this, a case is abandoned unless it is recognised without a reduction.
  double least_seconds = -std::numeric_limits<double>::infinity();
  std::shared_ptr<OtherVersion> base;   // A finding counts only if this does not get it wrong too.
  std::shared_ptr<OtherVersion> plain;  // The target without its imports. The pipeline starts its own if need be.
};

// Safe to use from any thread.
class Pipeline {
 public:
  Pipeline(
      Pool& pool, TriageOptions options,
      std::function<double()> seconds_left = [] { return std::numeric_limits<double>::infinity(); });

  struct Explanation {
    std::optional<Finding> finding;  // For the case's main divergence. Empty if that says nothing of this target.
    bool added = false;              // Some divergence of the case gave a finding that there was not before.
    bool is_on_base = false;         // The main divergence was reduced, and the base gets that case wrong too.
  };

  // Follows up each divergence of the case, and then whatever still diverges with their causes taken out. With
  // `own_cases`, throws Abandoned if the pool is cancelled.
  Explanation follow_up(const FailingCase& failing);

  // A much smaller case in which as many checks fail, if one run finds it, and otherwise this one. Whatever follows
  // would run the whole program again and again. Throws Abandoned as `follow_up` does.
  FailingCase narrowed(FailingCase failing);

  // Whether each wrong value comes from a part of the case that has the needs of some finding. Nothing is run.
  [[nodiscard]] bool is_likely_repeat(const FailingCase& failing) const;

  // See ReferenceTargets. With `own_cases`, throws Abandoned if the pool is cancelled.
  [[nodiscard]] const ReferenceTargets& references() const { return references_; }
  std::optional<FailingCase> own_part(const FailingCase& failing);

  // The same for a case that this target has just shown.
  std::optional<Finding> explain(FailingCase failing);

  // Saves a finding of the case as it stands, for which nothing is run.
  std::optional<Finding> keep_unreduced(const FailingCase& failing);

  // Runs the case first. Empty if it does not diverge.
  std::optional<Finding> run_and_explain(const Case& subject);

  // From now on, what has the cause of this finding, which was made elsewhere, is a repeat.
  void learn(const FindingReport& report);

  // Whatever is under way is abandoned at its next run.
  void stop() { stop_ = true; }

  // The findings made so far, in order, but for the first `skipped`.
  [[nodiscard]] std::vector<FindingReport> reports(std::size_t skipped = 0) const;
  [[nodiscard]] double cpu_s() const { return cpu_s_; }

 private:
  using Annotation = ModelTriage::Annotation;

  Explanation follow_up_model(const FailingCase& failing);
  Explanation conclude(const FailingCase& failing, const Annotation& annotate = {});
  Explanation keep(FindingReport report, const FailingCase& failing, ExperimentRunner& runner,
                   const Annotation& annotate);
  void amend(const std::string& signature, const Annotation& annotate);
  void finish(FindingReport& report, ExperimentRunner& runner);
  void add_reproducer(FindingReport& report, ExperimentRunner& runner, bool should_run);

  Pool* pool_;
  TriageOptions options_;
  std::function<double()> seconds_left_;
  KnownCauses causes_;
  BrokenLowerings lowerings_;  // Only a campaign has any.
  ReferenceTargets references_;
  std::atomic<bool> stop_ = false;
  std::atomic<double> cpu_s_ = 0;

  std::mutex models_mutex_;
  std::map<std::string, ModelTriage> models_;  // By file and name.

  mutable std::mutex mutex_;       // For all that follows.
  std::vector<Finding> findings_;  // Those of earlier runs and of other shards too, and those being written.
  std::vector<FindingReport> reports_;
};

}  // namespace stalemate
