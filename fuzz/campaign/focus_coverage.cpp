#include "fuzz/campaign/focus_coverage.hpp"

#include <algorithm>

#include "harness/pool/availability.hpp"
#include "reports/text/focus_text.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace {

// A second run doubles the cost of a case. So it is not made for the first few, which may reach the focus as it is,
// and for only some once the guide knows the way.
constexpr int kCasesBeforeSecondRuns = 3;
constexpr int kEnoughToKnow = 6;
constexpr int kOneSecondRunIn = 4;

}  // namespace

bool is_in_pytorch(const std::vector<FocusedFunction>& focus) {
  return std::ranges::all_of(focus,
                             [](const FocusedFunction& function) { return function.file.starts_with("torch/"); });
}

FocusCoverage::FocusCoverage(const std::vector<FocusedFunction>& focus, FocusGuide& guide, OtherVersion* plain,
                             Summary& summary)
    : guide_(&guide), plain_(plain), summary_(&summary) {
  const Scrubber scrubber;
  for (const FocusedFunction& function : focus) {
    FocusSummary shown{.file = scrubber.text(function.file), .function = function.name};
    for (const FocusLine& line : function.lines) {
      lines_.push_back(
          {.function = summary.focus.size(), .key = line.wanted ? focus_key(shown.file, line.number) : ""});
      if (line.wanted) shown.lines.push_back({line.number, scrubber.text(line.text), line.in_warm_up});
    }
    summary.focus.push_back(std::move(shown));
  }
}

std::set<const FocusCoverage::Line*> FocusCoverage::lines_of(const CaseResult& case_result) const {
  std::set<const Line*> reached;
  for (const StepObservation& step : case_result.compiled.steps) {
    for (const std::size_t place : step.focus_lines) {
      if (place < lines_.size() && !lines_[place].key.empty()) reached.insert(&lines_[place]);
    }
  }
  return reached;
}

void FocusCoverage::teach(const Candidate& candidate, const CaseResult& case_result) {
  guide_->learn(candidate.subject, candidate.prediction, candidate.theme, case_result.compiled, case_result.cpu_s,
                main_divergence(case_result.judgement) != nullptr);
}

void FocusCoverage::enter(const Candidate& candidate, const CaseResult& case_result) {
  ++cases_;
  for (const Line* line : lines_of(case_result)) {
    ++summary_->focus_cases[line->key];
    summary_->focus[line->function].is_replaced = false;
    is_reached_ = true;
  }
  if (is_reached_ || !run_without_imports(candidate, case_result)) teach(candidate, case_result);
}

// Returns whether the guide should wait for such runs.
bool FocusCoverage::run_without_imports(const Candidate& candidate, const CaseResult& case_result) {
  if (plain_ == nullptr || lines_.empty() || was_cancelled(case_result)) return false;
  if (cases_ <= kCasesBeforeSecondRuns) return true;
  Pool* pool = plain_->pool_if_usable();
  if (pool == nullptr || why_cannot_run(pool->info(), candidate.subject)) return false;
  if (!plain_runs_) plain_runs_.emplace(*pool);
  const bool is_due = reached_without_imports_ < kEnoughToKnow || cases_ % kOneSecondRunIn == 0;
  if (is_due && plain_runs_->has_room()) plain_runs_->submit(candidate.subject, {}, candidate);
  return true;
}

void FocusCoverage::take_stock() {
  for (const auto& run : plain_runs_ ? plain_runs_->collect({}) : std::vector<RunsInFlight<Candidate>::FinishedRun>{}) {
    if (is_reached_ || was_cancelled(run.case_result)) continue;
    const std::set<const Line*> reached = lines_of(run.case_result);
    for (const Line* line : reached) summary_->focus[line->function].is_replaced = true;
    reached_without_imports_ += static_cast<int>(!reached.empty());
    teach(run.label, run.case_result);
  }
  for (std::size_t function = 0; function < summary_->focus.size(); ++function)
    summary_->focus[function].reached_by = guide_->reached_by(function);
}

}  // namespace stalemate
