#include "fuzz/triage/broken_lowerings.hpp"

#include <algorithm>
#include <ranges>

#include "corpus/errors.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/reduce/slice.hpp"

namespace stalemate {
namespace {

// In a longer program, so many values change with one lowering that it could cure some other bug by chance.
constexpr std::size_t kMostStatementsOverLowering = 4;

bool is_cured_without(const std::vector<std::string>& lowerings, const FailingCase& failing, ExperimentRunner& runner) {
  const RunResult result = runner.run(without_lowerings(truncated(failing), lowerings));
  return outcome_of(result.judgement, failing.divergence) == TrialOutcome::agrees;
}

// A second bug may spoil the same value, and need what a slice would leave out.
bool is_whole_cured_without(const std::vector<std::string>& lowerings, const FailingCase& failing,
                            ExperimentRunner& runner) {
  const RunResult result = runner.run(without_lowerings(failing.subject, lowerings));
  const auto step = std::ranges::find(result.judgement, failing.divergence.step, &StepVerdict::step);
  return step != result.judgement.end() && was_compared(*step) &&
         std::ranges::none_of(all_divergences(result.judgement), [&](const Divergence* each) {
           return each->path == failing.divergence.path || severity_of(each->kind) == Severity::loud;
         });
}

bool is_wrong_alone(const std::string& lowering, const CompileOptions& options, ExperimentRunner& runner) {
  const Rows& rows = row_of(Theme::floats).rows();
  const auto row = std::ranges::find(rows, lowering, [](const Operator* each) { return operator_of_row(each->name); });
  if (row == rows.end()) return false;
  Case plain;
  try {
    plain = generate_case(0, {.operators = 1, .theme = Theme::floats, .swept = {*row}});
  } catch (const InputError&) {
    return false;
  }
  plain.options = options;
  plain.history.resize(1);
  const std::optional<FailingCase> failing = failing_case(plain, runner.run(Experiment{.subject = plain}).judgement);
  return failing && failing->divergence.kind == Kind::value && is_cured_without({lowering}, *failing, runner);
}

}  // namespace

void BrokenLowerings::learn(const FindingReport& report, ExperimentRunner& runner) {
  const std::string name = lowering_named_by(report.finding.culprit);
  const CompileOptions& options = report.reduced.options;
  if (name.empty() || basic_kind(report.finding.kind) != Kind::value || !is_wrong_alone(name, options, runner)) return;
  const std::scoped_lock lock(mutex_);
  lowerings_.push_back({name, route_of_cause(options), report.finding});
}

std::optional<Finding> BrokenLowerings::explain(const FailingCase& failing, ExperimentRunner& runner) const {
  std::unique_lock lock(mutex_);
  std::vector<Lowering> lowerings = lowerings_;
  lock.unlock();
  const CompileOptions& options = failing.subject.options;
  std::erase_if(lowerings, [&](const Lowering& each) { return each.route != route_of_cause(options); });
  if (lowerings.empty() || !uses_inductor(options) || failing.divergence.property != Property::elements)
    return std::nullopt;
  const Case slice = slices_of(failing).front();
  if (statements_of(slice.program).size() > kMostStatementsOverLowering) return std::nullopt;
  const auto names = lowerings | std::views::transform(&Lowering::name) | std::ranges::to<std::vector>();
  if (!is_whole_cured_without(names, failing, runner)) return std::nullopt;
  // Each of these runs has a clean process, in which a read of stale memory may come out right by itself.
  const RunResult control = runner.run(without_lowerings(slice, {}));
  const Divergence* shown = find_symptom(control.judgement, failing.divergence);
  if (shown == nullptr) return std::nullopt;
  const FailingCase small{.subject = slice, .divergence = *shown};
  const auto found = std::ranges::find_if(
      lowerings, [&](const Lowering& each) { return is_cured_without({each.name}, small, runner); });
  return found == lowerings.end() ? std::nullopt : std::optional(found->finding);
}

}  // namespace stalemate
