#include "fuzz/versions/bug_trial.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "reports/reproducer/reproducer.hpp"

namespace stalemate {
namespace {

// f(x) = -x, compiled as the case is.
Case control_for(const Case& subject) {
  return {.program = {.main = {.name = Name(kMainFunction),
                               .parameters = {"x0"},
                               .body = {{.results = {"v0"}, .op = "neg", .operands = {Ref{"x0"}}}},
                               .results = {"v0"}}},
          .options = subject.options,
          .history = {Call{.arguments = {TensorSpec{.shape = {37}, .values = {1.0, -2.0}}}}}};
}

VersionResult result_for(TrialOutcome outcome, std::string_view if_unclear) {
  if (outcome == TrialOutcome::unclear) return {.detail = std::string(if_unclear)};
  return {.outcome = outcome, .detail = outcome == TrialOutcome::agrees ? "agrees" : "diverges"};
}

}  // namespace

BugTrial::BugTrial(Case subject, std::optional<Finding> finding) : subject_(std::move(subject)) {
  if (finding) report_ = {.finding = std::move(*finding), .reduced = subject_};
}

VersionResult BugTrial::on_worker(OtherVersion& version) {
  const TargetInfo& info = version.pool().info();
  if (report_) {
    TrialOutcome outcome = version.retry(*report_, false);
    const auto is_grave = [](Kind kind) { return severity_of(kind) != Severity::minor; };
    if (outcome == TrialOutcome::agrees && version.run(report_->reduced).kind.transform(is_grave).value_or(false))
      outcome = TrialOutcome::unclear;
    VersionResult result = result_for(outcome, "the call is not compared, or goes wrong in another way");
    result.version = info.torch_version;
    return result;
  }

  const Replayed replayed = version.run(subject_);
  VersionResult result{.version = info.torch_version, .detail = replayed.detail};
  if (!replayed.divergence) {
    // The call that would show the bug may be among those that were not compared.
    const bool is_whole = replayed.calls_compared == std::ranges::count_if(subject_.history, is_observed);
    if (is_whole && replayed.outcome == Outcome::as_expected) result.outcome = TrialOutcome::agrees;
    return result;
  }
  const Divergence& divergence = *replayed.divergence;
  const std::vector<Expectation>& expected = subject_.expectations;
  if (!expected.empty() && !std::ranges::contains(expected, name_of(divergence.kind), &Expectation::diverges))
    return result;
  report_ = {.finding = {.kind = divergence.kind, .divergence = divergence, .target = info},
             .reduced = truncated({subject_, divergence})};
  result.outcome = TrialOutcome::diverges;
  return result;
}

VersionResult BugTrial::in_bare_interpreter(const Target& target) const {
  if (!report_) return {.detail = "no version has shown the bug, so there is no reproducer to run"};
  const auto& [finding, reduced, stored_script] = *report_;
  ReproducerOptions options = reproducer_options(reduced, target);
  options.needs_vector_code = uses_inductor(reduced.options);
  const auto run = [&](const std::string& script) { return run_bare(target.python, script, [] { return false; }); };
  const BareRun bare = run(write_reproducer(reduced, finding.divergence, options));
  // A compiler that cannot build anything raises and crashes too.
  if (bare.diverges && severity_of(finding.kind) == Severity::loud &&
      !run(write_comparison(control_for(reduced), options)).agrees)
    return {.detail = "it cannot compile even a trivial program"};
  const TrialOutcome outcome = bare.agrees ? TrialOutcome::agrees : TrialOutcome::unclear;
  return result_for(bare.diverges ? TrialOutcome::diverges : outcome, "the reproducer cannot run there");
}

}  // namespace stalemate
