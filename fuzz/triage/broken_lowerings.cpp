#include "fuzz/triage/broken_lowerings.hpp"

#include <algorithm>
#include <ranges>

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

bool is_wrong_alone(const std::string& lowering, const CompileOptions& options, ExperimentRunner& runner) {
  const Rows& rows = row_of(Theme::floats).rows();
  const auto row = std::ranges::find(rows, lowering, [](const Operator* each) { return operator_of_row(each->name); });
  if (row == rows.end()) return false;
  Case plain = generate_case(0, {.operators = 1, .theme = Theme::floats, .swept = {*row}});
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
  const std::optional<FailingCase> small = runner.showing(slice, failing.divergence);
  const auto names = lowerings | std::views::transform(&Lowering::name) | std::ranges::to<std::vector>();
  if (!small || !is_cured_without(names, *small, runner)) return std::nullopt;
  const auto found = std::ranges::find_if(
      lowerings, [&](const Lowering& each) { return is_cured_without({each.name}, *small, runner); });
  return found == lowerings.end() ? std::nullopt : std::optional(found->finding);
}

}  // namespace stalemate
