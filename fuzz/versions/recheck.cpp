#include "fuzz/versions/recheck.hpp"

#include <algorithm>
#include <deque>

#include "fuzz/run/runs_in_flight.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

// The first run is on the campaign's executor, which is all that a bug which is still there costs.
constexpr int kRunsToMarkFixed = 2;
// A bug that shows one time in five escapes this many runs one time in thirty.
constexpr int kRunsToMarkFlakyFixed = 15;

// A run that hangs takes minutes. If the first so many all do, the backend does not return, and the rest are not tried.
constexpr int kMostHangs = 2;

int runs_to_mark_fixed(const Finding& finding) { return finding.flaky ? kRunsToMarkFlakyFixed : kRunsToMarkFixed; }

struct Attempt {
  FindingReport* report = nullptr;
  int number = 1;
};

// Until some run has ended otherwise, only as many are begun as may hang.
class HangLimit {
 public:
  [[nodiscard]] bool allows(int in_flight) const { return has_answered_ || hangs_ + in_flight < kMostHangs; }

  void note(TrialOutcome outcome, const Ending& ending) {
    const bool hung = outcome == TrialOutcome::unclear && std::holds_alternative<TimedOut>(ending);
    hangs_ += static_cast<int>(hung);
    has_answered_ = has_answered_ || !hung;
  }

 private:
  int hangs_ = 0;
  bool has_answered_ = false;
};

bool could_show(const FindingReport& report, const TargetInfo& target) {
  return !why_cannot_run(target, report.reduced) && report.finding.target.device == target.device &&
         (!report.finding.needs_vector_code || vector_family(report.finding.target) == vector_family(target));
}

// Where eager refuses a call that it used to run, this version cannot run the case, and that is no fix.
TrialOutcome outcome_on_version(const Judgement& judgement, const Divergence& wanted) {
  const auto* abstention = judgement.empty() ? nullptr : std::get_if<Abstain>(&judgement.back().verdict);
  const bool eager_may_raise =
      wanted.kind == Kind::state_leak || (wanted.property == Property::raises && wanted.eager != kNoError);
  const TrialOutcome outcome = outcome_of(judgement, wanted);
  const bool cannot_run = abstention != nullptr && abstention->reason == Reason::both_raised && !eager_may_raise;
  return outcome == TrialOutcome::agrees && cannot_run ? TrialOutcome::unclear : outcome;
}

// A setting such as a cache that is turned off hides a bug without mending it.
bool may_hide(const TargetInfo& target, const Finding& finding) {
  return !std::ranges::includes(finding.target.settings, target.settings);
}

}  // namespace

const std::string& version_last_checked(const Finding& finding) {
  return finding.rechecked_on.empty() ? finding.target.torch_version : finding.rechecked_on;
}

bool is_checked_on(const Finding& finding, const TargetInfo& target) {
  const std::string& build = finding.rechecked_on.empty() ? finding.target.build : finding.rechecked_build;
  return version_last_checked(finding) == target.torch_version && build == target.build;
}

void set_checked_on(Finding& finding, const TargetInfo& target, bool fixed) {
  finding.fixed = fixed;
  finding.rechecked_on = target.torch_version;
  finding.rechecked_build = target.build;
  if (!fixed) finding.target.settings = target.settings;
}

void recheck(Pool& pool, Executor executor, const std::vector<FindingReport*>& reports, const std::atomic<bool>& stop,
             const std::function<void(Finding&, TrialOutcome)>& done) {
  std::deque<Attempt> queue;
  for (FindingReport* report : reports) {
    if (could_show(*report, pool.info())) {
      queue.push_back({.report = report});
    } else {
      done(report->finding, TrialOutcome::unclear);
    }
  }

  RunsInFlight<Attempt> runs(pool);
  HangLimit hangs;
  while (!stop && (!queue.empty() || runs.in_flight() > 0) && hangs.allows(0)) {
    for (; !queue.empty() && runs.has_room() && hangs.allows(runs.in_flight()); queue.pop_front()) {
      const Attempt& attempt = queue.front();
      runs.submit(attempt.report->reduced,
                  {.executor = attempt.number == 1 ? executor : Executor::stock, .clean_process = true}, attempt);
    }
    for (const auto& [attempt, case_result] : runs.collect()) {
      if (stop) return;
      Finding& finding = attempt.report->finding;
      const TrialOutcome outcome = outcome_on_version(case_result.judgement, finding.divergence);
      hangs.note(outcome, case_result.compiled.ending);
      if (outcome == TrialOutcome::agrees && may_hide(pool.info(), finding)) {
        done(finding, TrialOutcome::unclear);
      } else if (outcome == TrialOutcome::agrees && attempt.number < runs_to_mark_fixed(finding)) {
        queue.push_front({.report = attempt.report, .number = attempt.number + 1});
      } else {
        done(finding, outcome);
      }
    }
  }
  if (stop) return;
  for (const Attempt& attempt : queue) done(attempt.report->finding, TrialOutcome::unclear);
}

}  // namespace stalemate
