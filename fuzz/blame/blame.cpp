#include "fuzz/blame/blame.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/tables/delivery.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/triage/ingredients.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// One way to take a layer's memory away.
struct Remedy {
  std::string_view trial;
  std::string_view layer;  // Empty: the backend's own.
  std::string_view python;
  bool before_each_call = false;
};

constexpr Remedy kNoAotCache{.trial = "AOTAutograd cache off", .layer = kAotCacheLayer, .python = kAotCacheOff};
// The AOTAutograd cache cannot work without this one.
constexpr Remedy kNoGraphCaches{
    .trial = "graph caches off", .layer = "fx-graph-cache", .python = "torch._inductor.config.fx_graph_cache = False"};
constexpr Remedy kNoFakeCache{.trial = "fake tensor cache off",
                              .layer = "fake-tensor-cache",
                              .python = "torch._dynamo.config.fake_tensor_cache_enabled = False"};
constexpr Remedy kNoAutomaticDynamic{.trial = "automatic dynamic shapes off",
                                     .python = "torch._dynamo.config.automatic_dynamic_shapes = False"};
constexpr Remedy kReset{.trial = "reset before each call",
                        .layer = "dynamo-guard",
                        .python = "torch._dynamo.reset()  # before each call",
                        .before_each_call = true};
// No processor has vectors of one bit, so Inductor falls back to scalar code.
constexpr Remedy kScalarCode{.trial = "scalar code", .python = "torch._inductor.config.cpp.simdlen = 1"};

constexpr std::array kBackends = {"eager", "aot_eager", "inductor"};

constexpr std::array kCacheCounters = {"stats.unique_graphs", "aot_autograd.autograd_cache_hit",
                                       "aot_autograd.autograd_cache_miss", "inductor.fxgraph_cache_hit",
                                       "inductor.fxgraph_cache_miss"};

std::string describe(const Judgement& judgement, const Divergence& wanted) {
  const TrialOutcome outcome = outcome_of(judgement, wanted);
  if (outcome != TrialOutcome::unclear) return outcome == TrialOutcome::agrees ? "agrees" : "diverges";
  const Divergence* other = main_divergence(judgement);
  return other == nullptr ? "no verdict" : fmt::format("differs otherwise: {}", name_of(other->kind));
}

Experiment with_remedy(Case subject, std::string_view python, bool before_each_call) {
  if (python == kScalarCode.python) subject.options.settings.erase("vector_width");
  Experiment experiment{.subject = std::move(subject)};
  (before_each_call ? experiment.variant.before_each_call : experiment.variant.at_start) = python;
  return experiment;
}

// The same changes of knobs, around operators that reach Inductor with something still left to global state: type
// promotion, a matrix product and a reduction.
Case with_open_ended_program(const Case& subject) {
  const Block body = {Apply{.result = "v0", .op = "div.number", .operands = {Ref{"x0"}, std::int64_t{2}}},
                      Apply{.result = "v1", .op = "matmul.operator", .operands = {Ref{"x1"}, Ref{"x1"}}},
                      Apply{.result = "v2", .op = "sum.all", .operands = {Ref{"x1"}, None{}}}};
  const std::vector<Argument> arguments = {TensorSpec{.dtype = DType::int64, .shape = {2}, .values = {1, 2}},
                                           TensorSpec{.shape = {2, 2}, .values = {1, 2, 3}}};
  Case other{.program = {.main = {.name = Name(kMainFunction),
                                  .parameters = {"x0", "x1"},
                                  .body = body,
                                  .results = {"v0", "v1", "v2"}}}};
  for (const Step& step : subject.history) {
    if (const auto* call = std::get_if<Call>(&step))
      other.history.emplace_back(Call{.arguments = arguments, .contexts = call->contexts});
    if (std::holds_alternative<SetKnob>(step) || std::holds_alternative<Restart>(step)) other.history.push_back(step);
  }
  return other;
}

class Prosecutor {
 public:
  Prosecutor(Laboratory& laboratory, const Specimen& specimen, const Reading& reading, Finding& finding)
      : laboratory_(laboratory),
        subject_(specimen.subject),
        wanted_(specimen.divergence),
        reading_(reading),
        finding_(finding) {}

  void run() {
    finding_.layer = layer_of(route_of(subject_.options));
    if (subject_.options.path != Path::compile) return examine_path();
    try_backends();
    finding_.stale = is_stale();
    if (finding_.stale) {
      quote_counters();
      find_stale_layer();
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

  // Only a guard can let stale code through, and of the other paths only precompile promises to have them.
  void examine_path() {
    for (const Case& rung : rungs_below(subject_))
      record(name_of_rung(rung.options), laboratory_.run(Experiment{rung}));
    finding_.trials.push_back({.what = name_of_rung(subject_.options), .result = "diverges"});
    finding_.stale = subject_.options.path == Path::precompile && is_stale();
    if (!finding_.stale && uses_inductor()) note_scalar_code(try_remedies({kScalarCode}).front());
  }

  void try_backends() {
    std::vector<Experiment> experiments;
    for (const char* backend : kBackends) {
      if (backend != subject_.options.backend) experiments.push_back({.subject = on_backend(subject_, backend)});
    }
    const std::vector<Reading> readings = laboratory_.run(experiments);
    for (std::size_t index = 0; index < readings.size(); ++index) {
      record("backend " + experiments[index].subject.options.backend, readings[index]);
    }
    const std::string& own = subject_.options.backend;
    const auto place = std::ranges::find(kBackends, own) - kBackends.begin();
    finding_.trials.insert(finding_.trials.begin() + place, {.what = "backend " + own, .result = "diverges"});
  }

  bool is_stale() {
    if (steps_of<Call>(subject_).size() < 2) return false;
    const Reading afresh = laboratory_.run(Experiment{.subject = subject_, .variant = {.compile_from = call()}});
    return record("compiled afresh for the last call", afresh) == TrialOutcome::agrees;
  }

  void find_stale_layer() {
    // Then no cache below Dynamo was asked, whatever it would have answered.
    const bool guards_passed = counted(reading_, call(), "stats.unique_graphs") == 0 && wanted_.kind != Kind::crash &&
                               !has_recompile_reasons() && !follows_fresh_start();
    if (guards_passed) {
      finding_.layer = kReset.layer;
      if (uses_inductor()) try_remedies({kNoGraphCaches});
      blame_first_cure({kReset});
      return;
    }
    if (uses_inductor() && blame_first_cure({kNoAotCache, kNoGraphCaches})) {
      if (finding_.layer == kAotCacheLayer) look_behind_aot_cache();
      return;
    }
    if (blame_first_cure({kNoFakeCache})) return;
    // If only dynamic code is wrong, the guards have done their job.
    if (turns_dynamic(subject_) && blame_first_cure({kNoAutomaticDynamic})) return;
    blame_first_cure({kReset});
  }

  // The AOTAutograd key is the FX graph key and more. If the FX graph cache is stale by itself after the same change,
  // the omission is in its key, although this program's graph happens to spell the change out and so gets past it.
  void look_behind_aot_cache() {
    const Case other = with_open_ended_program(subject_);
    if (knob_changes(subject_).empty() || !is_valid(other)) return;
    const Reading reading = laboratory_.run(with_remedy(other, kAotCacheOff, false));
    const Divergence* found = main_divergence(reading.judgement);
    if (found == nullptr || counted(reading, found->step, "inductor.fxgraph_cache_hit") == 0) return;
    finding_.layer = kNoGraphCaches.layer;
    finding_.workaround = kNoGraphCaches.python;
    finding_.evidence.push_back(fmt::format(
        "with the AOTAutograd cache off, (ints / 2, x @ x, x.sum()) hits the FX graph cache after the same change and "
        "has a wrong {}; the AOTAutograd key inherits that cache's key",
        name_of(found->kind)));
  }

  // A compile that raises counts no graph, so the counter alone cannot show that there was none.
  [[nodiscard]] bool has_recompile_reasons() const {
    const auto step = std::ranges::find(reading_.steps, call(), &StepObservation::step);
    return step == reading_.steps.end() || !step->recompile_reasons.empty();
  }

  [[nodiscard]] bool follows_fresh_start() const {
    const std::size_t previous = call_of(subject_, call() - 1);
    return std::ranges::any_of(subject_.history | std::views::take(call()) | std::views::drop(previous),
                               [](const Step& step) {
                                 return std::holds_alternative<Reset>(step) || std::holds_alternative<Restart>(step) ||
                                        std::holds_alternative<ReloadArtifacts>(step);
                               });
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
    for (const Remedy& remedy : remedies)
      experiments.push_back(with_remedy(subject_, remedy.python, remedy.before_each_call));
    std::vector<TrialOutcome> outcomes;
    for (const Reading& reading : laboratory_.run(experiments)) {
      outcomes.push_back(record(std::string(remedies[outcomes.size()].trial), reading));
    }
    return outcomes;
  }

  TrialOutcome record(std::string what, const Reading& reading) {
    finding_.trials.push_back({.what = std::move(what), .result = describe(reading.judgement, wanted_)});
    return outcome_of(reading.judgement, wanted_);
  }

  void quote_counters() {
    int number = 0;
    for (const StepObservation& step : reading_.steps) {
      if (!std::holds_alternative<Call>(subject_.history.at(step.step))) continue;
      std::vector<std::string> moved;
      for (const char* counter : kCacheCounters) {
        if (const auto count = counted(reading_, step.step, counter))
          moved.push_back(fmt::format("{} +{}", counter, count));
      }
      if (moved.empty()) moved.emplace_back("no new graph");
      finding_.evidence.push_back(fmt::format("call {}: {}", ++number, fmt::join(moved, ", ")));
      for (const std::string& reason : step.recompile_reasons) {
        finding_.evidence.push_back(fmt::format("call {} recompiled: {}", number, reason.substr(0, reason.find('\n'))));
      }
    }
  }

  Laboratory& laboratory_;
  const Case& subject_;
  const Divergence& wanted_;
  const Reading& reading_;
  Finding& finding_;
};

}  // namespace

std::string layer_of(const std::string& backend) {
  if (backend == "eager") return "dynamo";
  return backend == "aot_eager" ? "aotautograd" : backend;
}

std::optional<Experiment> with_workaround(const Finding& finding, const Case& subject) {
  if (finding.workaround.empty()) return std::nullopt;
  return with_remedy(subject, finding.workaround, finding.workaround == kReset.python);
}

void blame_layer(Laboratory& laboratory, const Specimen& specimen, const Reading& reading, Finding& finding) {
  Prosecutor(laboratory, specimen, reading, finding).run();
}

}  // namespace stalemate
