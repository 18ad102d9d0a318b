#include "oracles/judge.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/tables/delivery.hpp"
#include "oracles/failures.hpp"
#include "oracles/metadata.hpp"
#include "oracles/numerical.hpp"
#include "oracles/paths.hpp"
#include "oracles/promise.hpp"
#include "oracles/reference/model.hpp"
#include "oracles/values.hpp"

namespace stalemate {
namespace {

// A nudge can push a value out of an operator's domain, so some runs may raise. With fewer left, flips go unseen.
constexpr std::size_t kEnoughNudgedRuns = kNudgedRuns / 2;

StepEvidence evidence_for(const Evidence& evidence, std::size_t step) {
  const auto passed = [&](const Observation& run) {
    const StepObservation* observed = find_step(run, step);
    return observed != nullptr && !observed->error ? observed : nullptr;
  };
  StepEvidence found{.referee = evidence.referee ? passed(*evidence.referee) : nullptr,
                     .widened = evidence.widened ? passed(*evidence.widened) : nullptr,
                     .fetched = evidence.referee || !evidence.nudged.empty(),
                     .complete = evidence.nudged.size() >= kNudgedRuns};
  for (const Observation& run : evidence.nudged) {
    if (const StepObservation* observed = passed(run)) found.nudged.push_back(observed);
  }
  if (evidence.unnudged && evidence.refilled) {
    const ScrambledStep runs{.first = passed(*evidence.unnudged),
                             .refilled = passed(*evidence.refilled),
                             .reseeded = passed(evidence.reseeded.front())};
    // Without them, nothing tells a wrong element from an open one.
    if (runs.first == nullptr || runs.refilled == nullptr || runs.reseeded == nullptr) return found;
    found.scrambled = runs;
  }
  found.sufficient = found.complete && found.nudged.size() >= kEnoughNudgedRuns;
  return found;
}

bool is_steered_by_data(const Program& program) {
  return std::ranges::any_of(statements_of(program), [](const Statement* statement) {
    const auto* apply = std::get_if<Apply>(statement);
    const Operator* row = apply == nullptr ? nullptr : find_operator(apply->op);
    return row != nullptr && (row->family == Family::data_dependent || operator_of_row(row->name) == "item");
  });
}

StepTraits traits_of(const Case& subject) {
  const bool is_model = subject.program.model.has_value();
  return {.steered_by_data = is_model || is_steered_by_data(subject.program),
          .flushes_denormals = knobs_in(subject).contains("flush_denormal"),
          .is_deep = is_model};
}

// Only PyTorch's own backends promise eager's random numbers, Inductor by way of `fallback_random`.
bool may_draw_differently(const Case& subject) {
  static constexpr auto kFaithful = std::to_array<std::string_view>({"eager", "aot_eager", "inductor"});
  return !std::ranges::contains(kFaithful, subject.options.backend) && generators_of(subject).torch;
}

// Whether other random numbers would explain a divergence.
bool follows_from_draws(const Divergence& divergence, const StepTraits& traits) {
  if (divergence.kind == Kind::state_leak) return divergence.path == kTorchGenerator;
  return divergence.property == Property::elements ||
         (traits.steered_by_data && severity_of(divergence.kind) == Severity::silent);
}

// Whether a compiled graph may have an output that requires grad and takes no part in this backward. A graph break
// makes an output of every variable that is used after it, and a size or a number that depends on data may cause one.
bool leaves_out_an_output(const Program& program, const Backward& backward, const StepObservation& call) {
  const auto breaks = [](const Statement* statement) { return std::holds_alternative<GraphBreak>(*statement); };
  if (program.model || is_steered_by_data(program) || std::ranges::any_of(statements_of(program), breaks)) return true;
  const auto differentiable = std::ranges::count_if(call.values, [](const auto& entry) {
    const auto* tensor = std::get_if<TensorData>(&entry.second);
    return tensor != nullptr && tensor->requires_grad && role_of(entry.first) == Role::result;
  });
  return std::cmp_less(backward.results.size(), differentiable);
}

bool is_same(const std::string& path, const Leaf& eager, const Leaf* compiled) {
  if (compare_metadata(path, &eager, compiled)) return false;
  if (const auto* tensor = std::get_if<TensorData>(&eager)) return is_close(*tensor, std::get<TensorData>(*compiled));
  return std::get<PythonData>(eager).repr == std::get<PythonData>(*compiled).repr;
}

// Whether the sides are alike at each of the paths that `matters` picks.
bool is_same_where(const StepObservation& eager, const StepObservation& compiled, const auto& matters) {
  return std::ranges::all_of(eager.values, [&](const auto& entry) {
    return !matters(entry.first) || is_same(entry.first, entry.second, leaf_at(compiled, entry.first));
  });
}

bool outlives_call(const std::string& path) {
  const Role role = role_of(path);
  return role == Role::slot || role == Role::knob || role == Role::generator;
}

bool is_slot_gradient(const std::string& path) {
  return role_of(path) == Role::gradient && !path.starts_with("grad.args");
}

// How far a side got before it raised is open, and so are its arguments, slots and generators. But a context must
// still put its knob back.
std::optional<Divergence> find_leaked_knob(const StepObservation& eager, const StepObservation& compiled) {
  for (const auto& [path, leaf] : eager.values) {
    if (role_of(path) != Role::knob) continue;
    if (auto divergence = compare_metadata(path, &leaf, leaf_at(compiled, path))) return divergence;
  }
  return std::nullopt;
}

Verdict judge_eager_error(const StepObservation& eager, const RaisedError& error, const StepObservation& compiled,
                          const CompileOptions& options) {
  if (is_exhaustion(error)) return Abstain{Reason::out_of_memory};
  if (!compiled.error) {
    return Divergence{.kind = Kind::missed_error,
                      .property = Property::raises,
                      .eager = describe(error),
                      .compiled = "no error",
                      .symptom = symptom_of(error)};
  }
  if (is_refusal(*compiled.error, options)) return Abstain{Reason::refused};
  if (auto leak = find_leaked_knob(eager, compiled)) return *std::move(leak);
  return Abstain{Reason::both_raised};
}

bool catches_an_error(const Statement* statement) {
  const auto* attempt = std::get_if<Try>(statement);
  return attempt != nullptr && std::ranges::any_of(statements_of(attempt->body), [](const Statement* inner) {
           const auto* apply = std::get_if<Apply>(inner);
           return apply != nullptr && find_operator(apply->op)->family == Family::raising;
         });
}

// The compiled function's own wrappers are in these folders too, and an operator's error passes through them.
bool is_raised_by_compiler(const Divergence& divergence) {
  const std::string& symptom = divergence.symptom;
  if (symptom.contains("eval_frame.py") || symptom.contains("runtime_wrappers.py")) return false;
  return symptom.contains("_dynamo/") || symptom.contains("_functorch/") || symptom.contains("_inductor/") ||
         symptom.contains("fx/");
}

// An error that gets past the program's handler is one bug, whichever operator raised it.
Verdict with_uncaught_errors_alike(Verdict verdict, const Case& subject) {
  auto* divergence = std::get_if<Divergence>(&verdict);
  if (divergence != nullptr && !is_raised_by_compiler(*divergence) &&
      std::ranges::any_of(statements_of(subject.program), catches_an_error))
    divergence->symptom = "Error of an operator gets past try and except";
  return verdict;
}

// AOTAutograd traces the backward pass with the forward, so it raises at once what eager would raise if it were run.
bool foresees_spoilt_backward(const RaisedError& error, const Case& subject, std::size_t step) {
  if (subject.program.model || !error.message.contains("has been modified by an inplace operation")) return false;
  return std::ranges::any_of(predict(subject).value_or(Prediction{}), [&](const CallPrediction& call) {
    return call.step == step && !call.raises && !call.can_run_backward;
  });
}

Reason reason_for_missing_reference(const Ending& ending) {
  if (std::holds_alternative<NotRun>(ending)) return Reason::not_run;
  return std::holds_alternative<OutOfMemory>(ending) ? Reason::out_of_memory : Reason::eager_failed;
}

bool is_silent_or_loud(const Verdict& verdict) {
  const auto* divergence = std::get_if<Divergence>(&verdict);
  return divergence != nullptr && severity_of(divergence->kind) != Severity::minor;
}

// Walks a history, and tracks whether the two sides are still in the same state.
class Judge {
 public:
  Judge(const Case& subject, const Observation& eager, const Observation& compiled, const Evidence& evidence)
      : subject_(subject),
        eager_(eager),
        compiled_(compiled),
        evidence_(evidence),
        promised_(promised_steps(subject)),
        traits_(traits_of(subject)) {}

  Judgement run() {
    Judgement judgement;
    for (std::size_t step = 0; step < subject_.history.size(); ++step) {
      const Step& action = subject_.history[step];
      if (std::holds_alternative<Restart>(action)) sides_ = {};
      if (is_observed(action)) {
        judgement.push_back({.step = step, .verdict = judge_step(step)});
      }
    }
    blame_late_end(judgement);
    for (StepVerdict& step : judgement) {
      if (auto* divergence = std::get_if<Divergence>(&step.verdict)) divergence->step = step.step;
    }
    return judgement;
  }

 private:
  struct Sides {
    bool state_differs = false;
    bool gradients_differ = false;  // Those of slots, which each backward adds to.
    bool call_differs = false;      // The latest call, which a backward starts from.
    bool call_was_compiled = false;
    const StepObservation* eager_call = nullptr;
  };

  Verdict judge_step(std::size_t step) {
    if (!promised_[step]) {
      // Whatever went wrong from here on may be this step's doing.
      ending_judged_ = ending_judged_ || std::holds_alternative<Call>(subject_.history[step]) ||
                       find_step(compiled_, step) == nullptr;
      return Abstain{Reason::outside_promise};
    }
    const StepObservation* eager = find_step(eager_, step);
    if (eager == nullptr) return Abstain{reason_for_missing_reference(eager_.ending)};
    const StepObservation* compiled = find_step(compiled_, step);
    if (compiled == nullptr) return judge_missing_step(*eager);

    const auto* backward = std::get_if<Backward>(&subject_.history[step]);
    const bool comparable =
        !sides_.state_differs && (backward == nullptr || (!sides_.call_differs && !sides_.gradients_differ));
    Verdict verdict = comparable ? compare(*eager, *compiled, backward) : Abstain{Reason::state_differs};
    if (const auto excuse = excuse_for(*compiled, subject_.options.path)) verdict = Abstain{*excuse};

    // Differences that rounding explains carry over into the evidence too, so they do not part the sides.
    const bool parted = !comparable || eager->error || compiled->error || is_silent_or_loud(verdict);
    if (parted && (hides_state(subject_) || !is_same_where(*eager, *compiled, outlives_call)))
      sides_.state_differs = true;
    if (backward == nullptr) {
      // Results that are right but for the memory that they share still have gradients to compare.
      const auto* divergence = std::get_if<Divergence>(&verdict);
      sides_.call_differs = parted && (divergence == nullptr || divergence->kind != Kind::aliasing);
      sides_.call_was_compiled = compiled->ran_compiled_code;
      sides_.eager_call = eager;
    } else if ((parted || traits_.partial_backward) && !subject_.program.model) {  // A model's start from None.
      sides_.gradients_differ = !is_same_where(*eager, *compiled, is_slot_gradient);
    }
    // If Dynamo fell back to eager, both sides ran the same code and the compiler went untested.
    const bool ran_compiled_code = compiled->ran_compiled_code || sides_.call_was_compiled;
    if (std::holds_alternative<Agree>(verdict) && !ran_compiled_code) return Abstain{Reason::not_compiled};
    return verdict;
  }

  Verdict compare(const StepObservation& eager, const StepObservation& compiled, const Backward* backward) {
    traits_.partial_backward = backward != nullptr && sides_.eager_call != nullptr &&
                               leaves_out_an_output(subject_.program, *backward, *sides_.eager_call);
    if (eager.error && subject_.program.model) return Abstain{Reason::rejected};
    if (eager.error) return judge_eager_error(eager, *eager.error, compiled, subject_.options);
    if (compiled.error && foresees_spoilt_backward(*compiled.error, subject_, eager.step))
      return Abstain{Reason::refused};
    if (compiled.error) return with_uncaught_errors_alike(judge_error(*compiled.error, subject_.options), subject_);
    Verdict verdict = compare_values(eager, compiled, evidence_for(evidence_, eager.step), traits_);
    const auto* divergence = std::get_if<Divergence>(&verdict);
    if (divergence != nullptr && follows_from_draws(*divergence, traits_) &&
        (may_draw_differently(subject_) || skipped_draws(eager, compiled))) {
      return Abstain{Reason::unspecified};
    }
    return verdict;
  }

  // A graph without guards may drop a draw whose result is unused, and then draws other numbers for the rest.
  [[nodiscard]] bool skipped_draws(const StepObservation& eager, const StepObservation& compiled) const {
    const auto is_generator = [](const std::string& path) { return path == kTorchGenerator; };
    return !delivery_of(subject_.options.path).has_backend && !is_same_where(eager, compiled, is_generator);
  }

  // The first step that the compiled side did not reach answers for how its run ended.
  Verdict judge_missing_step(const StepObservation& eager) {
    if (std::exchange(ending_judged_, true)) return Abstain{Reason::not_run};
    // A failed check inside a parallel loop cannot unwind, so it aborts where eager raises.
    const auto* crash = std::get_if<Crashed>(&compiled_.ending);
    if (eager.error && crash != nullptr && crash->cause == "SIGABRT") return Abstain{Reason::both_raised};
    return judge_early_end(compiled_.ending, subject_.options);
  }

  // A run can fail after its last observed step: in a later step, or when it frees memory that a kernel has overrun.
  void blame_late_end(Judgement& judgement) const {
    if (ending_judged_ || judgement.empty() || !std::holds_alternative<Finished>(eager_.ending)) return;
    Verdict late = judge_early_end(compiled_.ending, subject_.options);
    if (is_silent_or_loud(late) && !is_silent_or_loud(judgement.back().verdict)) {
      judgement.back().verdict = std::move(late);
    }
  }

  const Case& subject_;
  const Observation& eager_;
  const Observation& compiled_;
  const Evidence& evidence_;
  std::vector<bool> promised_;
  StepTraits traits_;
  Sides sides_;
  bool ending_judged_ = false;
};

}  // namespace

Judgement judge(const Case& subject, const Observation& eager, const Observation& compiled, const Evidence& evidence) {
  const Path path = subject.options.path;
  if (path == Path::compile) return Judge(subject, eager, compiled, evidence).run();
  Observation expected = eager;
  Observation actual = compiled;
  keep_promised_part(expected, actual, path);
  return Judge(subject, expected, actual, evidence).run();
}

bool needs_evidence(const Judgement& judgement, const Evidence& evidence) {
  return evidence.nudged.size() < kNudgedRuns && std::ranges::any_of(
                                                     judgement,
                                                     [](const StepVerdict& step) {
                                                       const auto* abstention = std::get_if<Abstain>(&step.verdict);
                                                       return abstention != nullptr &&
                                                              abstention->reason == Reason::no_evidence;
                                                     });
}

}  // namespace stalemate
