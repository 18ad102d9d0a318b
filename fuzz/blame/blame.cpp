#include "fuzz/blame/blame.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/blame/culprit.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/changes.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// One way to take a part of the compiler away.
struct Remedy {
  std::string_view trial;
  std::string_view layer;  // Empty for the backend's own layer.
  std::string_view python;
  std::string_view need;  // What a bug that this cures is said to need.
  bool before_each_call = false;
};

constexpr Remedy kNoAotCache{.trial = "AOTAutograd cache off",
                             .layer = "aotautograd-cache",
                             .python = "torch._functorch.config.enable_autograd_cache = False",
                             .need = "the AOTAutograd cache"};
// The AOTAutograd cache cannot work without this one.
constexpr Remedy kNoGraphCaches{.trial = "graph caches off",
                                .layer = "fx-graph-cache",
                                .python = "torch._inductor.config.fx_graph_cache = False",
                                .need = "the graph caches"};
constexpr Remedy kNoFakeCache{.trial = "fake tensor cache off",
                              .layer = "fake-tensor-cache",
                              .python = "torch._dynamo.config.fake_tensor_cache_enabled = False",
                              .need = "the fake tensor cache"};
constexpr Remedy kNoAutomaticDynamic{.trial = "automatic dynamic shapes off",
                                     .python = "torch._dynamo.config.automatic_dynamic_shapes = False"};
constexpr Remedy kReset{.trial = "reset before each call",
                        .layer = kGuardLayer,
                        .python = "torch._dynamo.reset()  # before each call",
                        .need = "the guards",
                        .before_each_call = true};
// A change that the guards miss may be missing from the caches' keys as well.
constexpr Remedy kResetWithoutCaches{
    .trial = "reset before each call, with the graph caches off",
    .layer = kGuardLayer,
    .python = "torch._dynamo.reset(); torch._inductor.config.fx_graph_cache = False  # before each call",
    .need = "the guards and the graph caches",
    .before_each_call = true};
// No processor has vectors of one bit, so Inductor falls back to scalar code.
constexpr Remedy kScalarCode{
    .trial = "scalar code", .python = "torch._inductor.config.cpp.simdlen = 1", .need = "vector code"};
constexpr std::array kRemedies = {kNoAotCache, kNoGraphCaches, kNoFakeCache, kReset, kResetWithoutCaches, kScalarCode};

// Programs that are tried, to see whether the inner graph cache misses a change too. Each costs two compiles.
constexpr std::uint64_t kProbePrograms = 12;

constexpr std::array kCacheCounters = {"stats.unique_graphs", "aot_autograd.autograd_cache_hit",
                                       "aot_autograd.autograd_cache_miss", "inductor.fxgraph_cache_hit",
                                       "inductor.fxgraph_cache_miss"};

std::string describe(const Judgement& judgement, const Divergence& wanted) {
  const TrialOutcome outcome = outcome_of(judgement, wanted);
  if (outcome != TrialOutcome::unclear) return outcome == TrialOutcome::agrees ? "agrees" : "diverges";
  const Divergence* other = main_divergence(judgement);
  return other == nullptr ? "no verdict" : fmt::format("differs otherwise: {}", name_of(other->kind));
}

Experiment with_remedy(Case subject, const Remedy& remedy) {
  if (remedy.need == kScalarCode.need) subject.options.settings.erase("vector_width");
  Experiment experiment{.subject = std::move(subject)};
  (remedy.before_each_call ? experiment.variant.before_each_call : experiment.variant.at_start) = remedy.python;
  return experiment;
}

// The case's changes of knobs, around a generated operator that depends on this knob.
Case with_other_program(const Case& subject, const Knob& knob, std::uint64_t seed) {
  const Case drawn = generate_case(seed, {.operators = 1, .theme = Theme::knob, .knob = &knob});
  Case other{.program = drawn.program};
  for (const Step& step : subject.history) {
    if (const auto* call = std::get_if<Call>(&step))
      other.history.emplace_back(
          Call{.arguments = steps_of<Call>(drawn).front()->arguments, .contexts = call->contexts});
    if (std::holds_alternative<SetKnob>(step) || std::holds_alternative<Restart>(step)) other.history.push_back(step);
  }
  return other;
}

class LayerBlame {
 public:
  LayerBlame(ExperimentRunner& runner, const FailingCase& failing, const RunResult& result, Finding& finding)
      : runner_(runner), subject_(failing.subject), wanted_(failing.divergence), result_(result), finding_(finding) {}

  void run() {
    // A backend of the user's, and each path but compile, is a layer of its own.
    const std::string route = route_of(subject_.options);
    finding_.layer = backend_of(route).layer.empty() ? route : backend_of(route).layer;
    if (subject_.options.path != Path::compile) return examine_path();
    try_backends();
    if (uses_inductor()) examine_kernels();
    finding_.stale = is_stale();
    if (finding_.stale) {
      quote_counters();
      find_stale_layer();
    } else if (finding_.codegen == Codegen::triton) {
      try_remedies({kNoGraphCaches});
    } else if (uses_inductor()) {
      note_scalar_code(try_remedies({kScalarCode, kNoGraphCaches}).front());
    }
  }

 private:
  [[nodiscard]] bool uses_inductor() const { return stalemate::uses_inductor(subject_.options); }
  [[nodiscard]] std::size_t call() const { return call_of(subject_, wanted_.step); }

  void note_scalar_code(TrialOutcome outcome) {
    finding_.needs_vector_code = outcome == TrialOutcome::agrees;
    if (finding_.needs_vector_code) finding_.workaround = kScalarCode.python;
  }

  // The other generator is tried wherever the CPU has both.
  void examine_kernels() {
    const TargetInfo& target = runner_.target();
    const auto step = std::ranges::find(result_.steps, wanted_.step, &StepObservation::step);
    if (step != result_.steps.end()) finding_.kernels = step->triton_kernels;
    const bool is_triton = asks_for_triton(subject_.options) || !finding_.kernels.empty();
    finding_.codegen = is_triton ? Codegen::triton : Codegen::cpp;
    if (!target.interprets_triton()) return;
    Experiment other{.subject = subject_};
    other.subject.options = with_codegen(subject_.options, is_triton ? Codegen::cpp : Codegen::triton);
    const TrialOutcome outcome = record(is_triton ? "C++ kernels" : "Triton kernels, interpreted", runner_.run(other));
    if (outcome != TrialOutcome::unclear) finding_.other_codegen_diverges = outcome == TrialOutcome::diverges;
  }

  // Only a guard can let stale code through, and of the other paths only precompile promises to have them.
  void examine_path() {
    for (const Case& lower : lower_backends(subject_))
      record(name_of_backend(lower.options), runner_.run(Experiment{lower}));
    finding_.trials.push_back({.what = name_of_backend(subject_.options), .result = "diverges"});
    finding_.stale = subject_.options.path == Path::precompile && is_stale();
    if (!finding_.stale && uses_inductor()) note_scalar_code(try_remedies({kScalarCode}).front());
  }

  void try_backends() {
    std::vector<Experiment> experiments;
    for (const Backend& backend : stock_backends()) {
      // What Dynamo makes of general Python is the same for a costly backend as for a cheap one.
      if (backend.name != subject_.options.backend && !(backend.is_costly && has_python(subject_)))
        experiments.push_back({.subject = on_backend(subject_, std::string(backend.name))});
    }
    const std::vector<RunResult> results = runner_.run(experiments);
    const std::string& own = subject_.options.backend;
    for (const auto& [experiment, result] : std::views::zip(experiments, results)) {
      const std::string& other = experiment.subject.options.backend;
      const bool agrees = record("backend " + other, result) == TrialOutcome::agrees;
      // A backend that stands in for another is at fault itself if that other is right.
      if (agrees && other == route_of_cause(subject_.options)) finding_.layer = own;
    }
    const auto place = std::ranges::find(stock_backends(), own, &Backend::name) - stock_backends().begin();
    finding_.trials.insert(finding_.trials.begin() + std::min(place, std::ssize(finding_.trials)),
                           {.what = "backend " + own, .result = "diverges"});
  }

  bool is_stale() {
    if (steps_of<Call>(subject_).size() < 2) return false;
    const RunResult afresh = runner_.run(Experiment{.subject = subject_, .variant = {.compile_from = call()}});
    return record("compiled afresh for the last call", afresh) == TrialOutcome::agrees;
  }

  void find_stale_layer() {
    // Then no cache below Dynamo was asked, whatever it would have answered.
    if (guards_passed({subject_, wanted_}, result_)) {
      finding_.layer = kReset.layer;
      if (uses_inductor()) try_remedies({kNoGraphCaches});
      if (!blame_first_cure({kReset}) && uses_inductor()) blame_first_cure({kResetWithoutCaches});
      return;
    }
    if (uses_inductor() && blame_first_cure({kNoAotCache, kNoGraphCaches})) {
      if (finding_.layer == kNoAotCache.layer) look_behind_aot_cache();
      return;
    }
    if (blame_first_cure({kNoFakeCache})) return;
    // If only dynamic code is wrong, the guards have done their job.
    if (blame_first_cure({kNoAutomaticDynamic})) return;
    blame_first_cure({kReset});
  }

  // The AOTAutograd key is the FX graph key and more. If the FX graph cache is stale by itself after the same change,
  // the omission is in its key, although this program's graph happens to spell the change out and so gets past it.
  void look_behind_aot_cache() {
    const std::vector<KnobChange> changes = knob_changes(subject_);
    for (std::uint64_t seed = 0; !changes.empty() && seed < kProbePrograms; ++seed) {
      const Case other = with_other_program(subject_, *find_knob(changes.front().knob), seed);
      if (!is_valid(other)) continue;
      Experiment experiment = with_remedy(other, kNoAotCache);
      const RunResult result = runner_.run(experiment);
      const Divergence* found = main_divergence(result.judgement);
      if (found == nullptr || counted(result, found->step, "inductor.fxgraph_cache_hit") == 0) continue;
      experiment.variant.compile_from = found->step;
      if (outcome_of(runner_.run(experiment).judgement, *found) != TrialOutcome::agrees) continue;
      finding_.layer = kNoGraphCaches.layer;
      finding_.workaround = kNoGraphCaches.python;
      finding_.evidence.push_back(fmt::format(
          "with the AOTAutograd cache off, {} hits the FX graph cache after the same change and has a wrong "
          "{}; the AOTAutograd key inherits that cache's key",
          fmt::join(operators_in(other), ", "), name_of(found->kind)));
      return;
    }
  }

  bool blame_first_cure(const std::vector<Remedy>& remedies) {
    const std::vector<TrialOutcome> outcomes = try_remedies(remedies);
    const auto cure = std::ranges::find(outcomes, TrialOutcome::agrees);
    if (cure == outcomes.end()) return false;
    const Remedy& remedy = remedies.begin()[cure - outcomes.begin()];
    if (!remedy.layer.empty()) finding_.layer = remedy.layer;
    finding_.workaround = remedy.python;
    return true;
  }

  std::vector<TrialOutcome> try_remedies(const std::vector<Remedy>& remedies) {
    std::vector<Experiment> experiments;
    experiments.reserve(remedies.size());
    for (const Remedy& remedy : remedies) experiments.push_back(with_remedy(subject_, remedy));
    std::vector<TrialOutcome> outcomes;
    for (const RunResult& result : runner_.run(experiments)) {
      outcomes.push_back(record(std::string(remedies[outcomes.size()].trial), result));
    }
    return outcomes;
  }

  TrialOutcome record(std::string what, const RunResult& result) {
    finding_.trials.push_back({.what = std::move(what), .result = describe(result.judgement, wanted_)});
    return outcome_of(result.judgement, wanted_);
  }

  void quote_counters() {
    int number = 0;
    for (const StepObservation& step : result_.steps) {
      if (!std::holds_alternative<Call>(subject_.history.at(step.step))) continue;
      std::vector<std::string> moved;
      for (const char* counter : kCacheCounters) {
        if (const auto count = counted(result_, step.step, counter))
          moved.push_back(fmt::format("{} +{}", counter, count));
      }
      if (moved.empty()) moved.emplace_back("no new graph");
      finding_.evidence.push_back(fmt::format("call {}: {}", ++number, fmt::join(moved, ", ")));
      for (const std::string& reason : step.recompile_reasons) {
        finding_.evidence.push_back(fmt::format("call {} recompiled: {}", number, reason.substr(0, reason.find('\n'))));
      }
    }
  }

  ExperimentRunner& runner_;
  const Case& subject_;
  const Divergence& wanted_;
  const RunResult& result_;
  Finding& finding_;
};

}  // namespace

bool guards_passed(const FailingCase& failing, const RunResult& result) {
  const Case& subject = failing.subject;
  const std::size_t call = call_of(subject, failing.divergence.step);
  // A compile that raises counts no graph, so the counter alone cannot show that there was none.
  const auto step = std::ranges::find(result.steps, call, &StepObservation::step);
  if (call == 0 || step == result.steps.end() || !step->recompile_reasons.empty() ||
      counted(result, call, "stats.unique_graphs") > 0 || failing.divergence.kind == Kind::crash)
    return false;
  return std::ranges::none_of(
      subject.history | std::views::take(call) | std::views::drop(call_of(subject, call - 1)), [](const Step& between) {
        return std::holds_alternative<Reset>(between) || std::holds_alternative<Restart>(between) ||
               std::holds_alternative<ReloadArtifacts>(between);
      });
}

std::optional<Need> compiler_need_of(const Finding& finding) {
  const auto* remedy = std::ranges::find(kRemedies, finding.workaround, &Remedy::python);
  if (remedy == kRemedies.end()) return std::nullopt;
  return Need{.kind = remedy->layer.empty() ? NeedKind::vector_code : NeedKind::memory,
              .name = std::string(remedy->need)};
}

std::string workaround_for(const Need& need) {
  if (need.kind == NeedKind::pass) return turning_off_pass(need);
  const auto* remedy = std::ranges::find(kRemedies, need.name, &Remedy::need);
  return std::string(remedy == kRemedies.end() ? "" : remedy->python);
}

std::optional<Experiment> without_compiler_part(const Need& need, const Case& subject) {
  if (need.kind == NeedKind::pass) return with_remedy(subject, {.python = turning_off_pass(need)});
  const auto* remedy = std::ranges::find(kRemedies, need.name, &Remedy::need);
  return remedy == kRemedies.end() ? std::nullopt : std::optional(with_remedy(subject, *remedy));
}

void blame_layer(ExperimentRunner& runner, const FailingCase& failing, const RunResult& result, Finding& finding) {
  LayerBlame(runner, failing, result, finding).run();
}

}  // namespace stalemate
