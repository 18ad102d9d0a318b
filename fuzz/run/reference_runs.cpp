#include "fuzz/run/reference_runs.hpp"

#include <set>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

// With the two wider runs, this many nudged ones explain most differences, at a third of the cost of them all.
constexpr int kFirstNudgedRuns = 2;

// A draw that is rare enough to miss this many eager runs, and common enough to hit the compiled run and this many
// more, comes about once in 50,000 times at worst.
constexpr int kReseededRuns = 12;
constexpr int kReseededCompiledRuns = 4;

// Any that no call's inputs are drawn under.
constexpr int kOtherSeed = 1000;

// A pattern under which an undefined gradient stays NaN: see harness/worker/noise.py.
constexpr int kPatternThatKeepsNan = 2;

template <auto Place>
void keep_at(Evidence& evidence, Observation&& observation) {
  if constexpr (requires { (evidence.*Place).size(); }) {
    (evidence.*Place).push_back(std::move(observation));
  } else {
    evidence.*Place = std::move(observation);
  }
}

void keep_probe(Evidence& evidence, Observation&& observation) {
  const Observation probe = std::move(observation);
  const auto* answer = probe.steps.empty() ? nullptr : std::get_if<PythonData>(leaf_at(probe.steps.front(), "result"));
  evidence.draws_alike = answer != nullptr && answer->repr == "True";
}

}  // namespace

std::vector<ReferenceRun> plan_reference_runs(const Case& subject, const CompiledVariant& variant,
                                              const Judgement& judgement, const Device& device) {
  std::set<Rerun> wanted;
  for (const StepVerdict& step : judgement) wanted.insert(step.wanted.begin(), step.wanted.end());

  // The reference model keeps the other programs clear of uninitialised memory.
  const bool is_unchecked = subject.program.model || has_direct_calls(subject.program);
  const auto eager = [&](const EagerVariant& how) { return emit_eager(subject, how, device); };
  const auto nudged = [&](int pattern, int fill) {
    return eager({.nudge = pattern, .fill = is_unchecked ? std::optional(fill) : std::nullopt});
  };
  std::vector<ReferenceRun> runs;
  const auto add_nudged = [&](int first, int last) {
    for (int run = first; run < last; ++run) runs.push_back({nudged(run, 0), keep_at<&Evidence::nudged>});
  };
  if (wanted.contains(Rerun::first_rounding)) {
    runs.push_back({eager({.precision = Precision::float64}), keep_at<&Evidence::referee>});
    runs.push_back({eager({.precision = Precision::float32}), keep_at<&Evidence::widened>});
    runs.push_back({nudged(kNoNudge, 0), keep_at<&Evidence::unnudged>});
    if (is_unchecked) runs.push_back({nudged(kNoNudge, 1), keep_at<&Evidence::refilled>});
    add_nudged(0, kFirstNudgedRuns);
  }
  if (wanted.contains(Rerun::more_rounding)) add_nudged(kFirstNudgedRuns, kNudgedRuns);
  if (wanted.contains(Rerun::zero_fed)) {
    runs.push_back({eager({.zero_fed = true}), keep_at<&Evidence::zero_fed>});
    runs.push_back({eager({.nudge = kPatternThatKeepsNan, .zero_fed = true}), keep_at<&Evidence::zero_fed>});
  }
  if (wanted.contains(Rerun::draw_probe)) runs.push_back({emit_draw_probe(subject.options, device), keep_probe, true});
  for (int run = 0; wanted.contains(Rerun::reseeded) && run < kReseededRuns; ++run) {
    runs.push_back({eager({.reseed = kOtherSeed + run}), keep_at<&Evidence::reseeded>});
  }
  for (int run = 0; wanted.contains(Rerun::reseeded_compiled) && run < kReseededCompiledRuns; ++run) {
    CompiledVariant reseeded = variant;
    reseeded.before_each_call += "\n" + python_reseeding(kOtherSeed + kReseededRuns + run);
    runs.push_back({emit_compiled(subject, reseeded, device), keep_at<&Evidence::reseeded_compiled>, true});
  }
  return runs;
}

}  // namespace stalemate
