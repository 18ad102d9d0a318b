#include "fuzz/triage/investigation.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/blame.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/reducer.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/triage/cause.hpp"

namespace stalemate {
namespace {

// CPU seconds. Past the first, a reduction no longer tidies data. Past the second, one finding costs too many others.
constexpr double kPolishBudget = 20;
constexpr double kReductionBudget = 90;

// The wall seconds that tidying takes under Inductor, on a machine that is busy with the search.
constexpr double kSecondsToPolish = 10;

// Candidates at once. Inductor's share one run of the C++ compiler; on other backends a spare one is only waste.
constexpr std::size_t kInductorWidth = 3;

// A case that diverges in both of its first runs is taken to be steady. Otherwise its rate is measured.
constexpr int kFirstReruns = 2;
constexpr int kMostReruns = 5;

Case without_records(Case subject) {
  subject.expectations.clear();
  subject.issue.reset();
  return subject;
}

KnownIssue without_causes(KnownIssue issue) {
  issue.causes.clear();
  return issue;
}

// The boldest slice that shows the symptom, on the cheapest backend that does.
std::optional<FailingCase> first_slice(ExperimentRunner& runner, const FailingCase& original) {
  std::vector<Case> slices = slices_of(original);
  if (original.subject.program.model) slices.insert(slices.begin(), first_and_last_call(original));
  for (const Case& slice : slices) {
    if (auto lower = on_lower_backend(runner, {slice, original.divergence})) return lower;
    if (auto same = runner.showing(slice, original.divergence)) return same;
  }
  // The bug may need stock Inductor, or a process to itself.
  const RunResult result = runner.run_afresh(original.subject);
  const Divergence* found = find_symptom(result.judgement, original.divergence);
  return found == nullptr ? std::nullopt : std::optional(FailingCase{original.subject, *found});
}

class Investigation {
 public:
  Investigation(ExperimentRunner& runner, KnownCauses& causes, const TriageOptions& options,
                const std::function<double()>& seconds_left)
      : runner_(runner),
        causes_(causes),
        seconds_left_(seconds_left),
        own_cases_(options.own_cases),
        least_seconds_(options.least_seconds) {}

  Conclusion run(FailingCase original) {
    original.subject = without_records(truncated(original));
    // A user who asks about one case gets that case reduced, even if its bug is a known one.
    Recognition recognition{.with_known_issues = own_cases_};
    if (causes_.recognise_by_symptom(runner_, original, recognition)) return {.known = recognition.cause};
    std::optional<FailingCase> slice = first_slice(runner_, original);
    if (!slice) return not_seen_again(original, kFirstReruns);
    if (causes_.recognise(runner_, *slice, recognition)) return {.known = recognition.cause};
    if (seconds_left_() < least_seconds_) throw Abandoned();
    const Reduction reduction = reduce_until_recognised(recognition.remainder.value_or(*slice), recognition);
    if (recognition.cause) return {.known = recognition.cause};

    FailingCase failing = on_lower_backend(runner_, reduction.failing).value_or(reduction.failing);
    failing.subject = canonical(std::move(failing.subject));
    recognition = {};
    if (causes_.recognise(runner_, failing, recognition) && (own_cases_ || recognition.cause->finding))
      return {.known = recognition.cause};

    Finding finding{.minimal = reduction.minimal, .target = runner_.target()};
    const std::optional<RunResult> result = confirm(failing, finding);
    if (!result) {
      // What the fast executor shows every time, and stock PyTorch never, is a fault of that executor.
      const RunResult fast = runner_.run_afresh(failing.subject, Executor::fast);
      return find_symptom(fast.judgement, failing.divergence) != nullptr ? Conclusion{}
                                                                         : not_seen_again(original, finding.reruns);
    }
    find_cause(runner_, failing, *result, finding);
    runner_.check_not_cancelled();
    CausePointer known = recognition.cause;
    if (!known && finding.needs) known = causes_.known_issue_with(runner_, cause_of(finding, failing.subject), failing);
    if (known && own_cases_) return {.known = known};
    if (known) finding.known = known->example.issue.transform(without_causes);
    return {.report = FindingReport{.finding = std::move(finding), .reduced = std::move(failing.subject)}};
  }

 private:
  // A race or a read of stale memory may show only once. What another build showed may have been fixed instead.
  [[nodiscard]] Conclusion not_seen_again(const FailingCase& original, int reruns) const {
    if (original.seen_on != runner_.target().build) return {};
    FindingReport report = report_unreduced(original, runner_.target(), "seen once");
    report.finding.flaky = true;
    report.finding.reruns = reruns;
    return {.report = std::move(report)};
  }

  // A long program often shows that it has a cause's needs only once an operator's operands have become inputs.
  Reduction reduce_until_recognised(const FailingCase& failing, Recognition& recognition) {
    const auto test = [&](std::span<const Case> candidates, const Divergence& wanted) {
      std::vector<Experiment> experiments;
      for (const Case& candidate : candidates) experiments.push_back({.subject = candidate});
      std::vector<std::optional<Divergence>> divergences;
      for (const RunResult& result : runner_.run(experiments)) {
        const Divergence* found = find_symptom(result.judgement, wanted);
        divergences.push_back(found == nullptr ? std::nullopt : std::optional(*found));
      }
      return divergences;
    };
    const bool is_batched = backend_of(route_of(failing.subject.options)).has_kernels && !failing.subject.program.model;
    return reduce(failing, {.test = test,
                            .sample = [&](const Case& subject) { return runner_.sample(subject); },
                            .effort =
                                [&](const FailingCase& best) {
                                  return causes_.recognise(runner_, best, recognition) ? Effort::stop
                                                                                       : effort_for(best.subject);
                                },
                            .width = is_batched ? kInductorWidth : 1});
  }

  [[nodiscard]] Effort effort_for(const Case& best) const {
    const double spare_s = seconds_left_() - seconds_to_conclude(best);
    if (runner_.cpu_s() > kReductionBudget || spare_s < 0) return Effort::stop;
    const bool hurried = uses_inductor(best.options) && spare_s < kSecondsToPolish;
    return hurried || runner_.cpu_s() > kPolishBudget ? Effort::essential : Effort::full;
  }

  // Updates the case's divergence. Empty if the case never diverges on stock.
  std::optional<RunResult> confirm(FailingCase& failing, Finding& finding) {
    std::optional<RunResult> diverged;
    while (finding.reruns < (finding.reruns_diverged == finding.reruns ? kFirstReruns : kMostReruns)) {
      RunResult result = runner_.run_afresh(failing.subject);
      ++finding.reruns;
      if (const Divergence* found = find_symptom(result.judgement, failing.divergence)) {
        ++finding.reruns_diverged;
        failing.divergence = *found;
        diverged = std::move(result);
      }
    }
    finding.flaky = finding.reruns_diverged < finding.reruns;
    failing.subject = truncated(failing);
    return diverged;
  }

  ExperimentRunner& runner_;
  KnownCauses& causes_;
  const std::function<double()>& seconds_left_;
  bool own_cases_;
  double least_seconds_;
};

}  // namespace

Conclusion investigate(const FailingCase& failing, ExperimentRunner& runner, KnownCauses& causes,
                       const TriageOptions& options, const std::function<double()>& seconds_left) {
  return Investigation(runner, causes, options, seconds_left).run(failing);
}

CausePointer recognise_unreduced(const FailingCase& failing, ExperimentRunner& runner, KnownCauses& causes) {
  Recognition recognition;
  const FailingCase original{without_records(truncated(failing)), failing.divergence};
  if (const auto slice = first_slice(runner, original)) causes.recognise(runner, *slice, recognition);
  return recognition.cause;
}

FindingReport report_unreduced(const FailingCase& failing, const TargetInfo& target, std::string_view remark) {
  const Divergence& divergence = failing.divergence;
  FindingReport report{.finding = {.kind = divergence.kind,
                                   .severity = severity_of(divergence.kind),
                                   .divergence = divergence,
                                   .target = target,
                                   .path = failing.subject.options.path},
                       .reduced = without_records(truncated(failing))};
  sign(report.finding, report.reduced);
  report.finding.signature = fmt::format("{} on {}, {}{}", name_of(divergence.kind), route_of(failing.subject.options),
                                         remark, divergence.kind == Kind::exception ? ": " + divergence.symptom : "");
  return report;
}

FindingReport report_known_issue(const KnownCause& known, const TargetInfo& target) {
  FindingReport report = report_unreduced({known.example, known.shown}, target, "");
  Finding& finding = report.finding;
  finding.stale = known.cause.stale;
  finding.layer = known.cause.layer;
  finding.needs = known.cause.needs;
  finding.reruns = finding.reruns_diverged = 1;
  finding.minimal = true;
  finding.trials = known.trials;
  if (asks_for_triton(known.example.options)) finding.codegen = Codegen::triton;
  finding.known = known.example.issue.transform(without_causes);
  for (const Need& need : known.cause.needs) {
    if (is_of_compiler(need)) finding.workaround = workaround_for(need);
    if (need.kind == NeedKind::vector_code) finding.needs_vector_code = true;
  }
  sign(finding, report.reduced);
  return report;
}

double seconds_to_conclude(const Case& subject) {
  constexpr double kWithKernels = 20;
  constexpr double kWithout = 10;
  constexpr double kWithLibraries = 60;
  if (subject.options.path == Path::aoti) return kWithLibraries;
  return uses_inductor(subject.options) ? kWithKernels : kWithout;
}

}  // namespace stalemate
