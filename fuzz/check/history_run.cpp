#include "fuzz/check/history_run.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "fuzz/check/rows.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/run/experiments.hpp"
#include "harness/pool/housekeeping.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// One wrong gradient spreads to hundreds of parameters.
constexpr std::size_t kMostRowsOfStep = 12;

bool shares_memory(const Call* call) { return !of_type<Share>(call->variations).empty(); }

Observation run_eagerly(Pool& pool, const History& history) {
  Script script = emit_eager(history.subject, {}, Device(pool.info().device));
  if (std::ranges::any_of(steps_of<Call>(history.subject), shares_memory)) {
    script.parts.front().insert(0, "from stalemate_worker.overlapping import *\nRefusingOverlap().__enter__()\n");
  }
  return run_alone(pool, std::move(script), history.patience);
}

// A call that fails may leave the two sides in different states, and would cost a compile for nothing.
Case screened(Case subject, const Observation& eager) {
  std::vector<Step> kept;
  bool call_passed = false;
  for (const auto& [index, step] : std::views::enumerate(subject.history)) {
    const StepObservation* seen = find_step(eager, index);
    const bool passed = seen != nullptr && !seen->error;
    if (std::holds_alternative<Call>(step)) call_passed = passed;
    if (!is_observed(step) || (passed && call_passed)) kept.push_back(step);
  }
  subject.history = std::move(kept);
  return subject;
}

// A plain call alone is what the first history has.
bool is_pointless(const Case& subject, const Case& designed) {
  const std::vector<const Call*> calls = steps_of<Call>(subject);
  if (calls.size() != 1) return calls.empty();
  const auto has_other_data = [](const Call* call) { return !of_type<Redraw>(call->variations).empty(); };
  const bool was_about_data = std::ranges::any_of(steps_of<Call>(designed), has_other_data);
  return !was_about_data && calls.front()->variations.empty() && calls.front()->contexts.empty() &&
         steps_of<SetKnob>(subject).empty();
}

Compilation compilation_in(const Observation& compiled) {
  Compilation compilation;
  for (const StepObservation& step : compiled.steps)
    compilation.recompiles += static_cast<int>(!step.recompile_reasons.empty());
  if (compiled.steps.empty()) return compilation;
  for (const auto& [name, count] : compiled.steps.front().counters) {
    if (name == "stats.unique_graphs") compilation.graphs = count;
    if (name.starts_with("graph_break.")) compilation.graph_breaks += count;
    const std::string reason = name.substr(name.find('.') + 1);
    if ((name.starts_with("graph_break.") || name.starts_with("unimplemented.")) &&
        !std::ranges::contains(compilation.reasons, reason))
      compilation.reasons.push_back(reason);
  }
  return compilation;
}

}  // namespace

HistoryResult run_history(Pool& pool, const History& history, Executor executor) {
  const Observation eager_run = run_eagerly(pool, history);
  const Case subject = screened(history.subject, eager_run);
  if (is_pointless(subject, history.subject)) {
    if (std::holds_alternative<Finished>(eager_run.ending)) return {};
    CheckRow row = heading_of(history);
    row.verdict = "no verdict";
    row.detail = "in eager: " + failure_of(eager_run.ending, /*with_trace=*/false);
    return {.judgement = {{.verdict = Abstain{Reason::eager_failed}}}, .row = std::move(row)};
  }
  const CaseResult case_result = run_case(pool, subject, {.executor = executor});
  require_room_was_left(case_result.compiled);
  if (was_cancelled(case_result)) throw Abandoned();

  const CheckRow heading = heading_of(history);
  HistoryResult outcome{.judgement = case_result.judgement,
                        .row = row_for_history(case_result, heading),
                        .compilation = compilation_in(case_result.compiled)};
  std::set<std::pair<std::string, Kind>> shown;
  for (const StepVerdict& step : case_result.judgement) {
    const auto* first = std::get_if<Divergence>(&step.verdict);
    if (first == nullptr) continue;
    DivergingStep& diverged = outcome.diverging.emplace_back(FailingCase{.subject = subject, .divergence = *first});
    const Judgement alone = {step};
    const auto is_as_grave = [&](const Divergence* each) {
      return severity_of(each->kind) == severity_of(first->kind);
    };
    for (const Divergence* divergence :
         all_divergences(alone) | std::views::filter(is_as_grave) | std::views::take(kMostRowsOfStep)) {
      if (shown.emplace(divergence->path, divergence->kind).second)
        diverged.rows.push_back(row_for_divergence(*divergence, heading));
    }
  }
  return outcome;
}

}  // namespace stalemate
