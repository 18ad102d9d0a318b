#include "oracles/judge.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/codegen.hpp"
#include "corpus/tables/delivery.hpp"
#include "oracles/failures.hpp"
#include "oracles/metadata.hpp"
#include "oracles/paths.hpp"
#include "oracles/promise.hpp"
#include "oracles/reference/model.hpp"
#include "oracles/refusals.hpp"
#include "oracles/values.hpp"

namespace stalemate {
namespace {

// PyTorch's own backends promise eager's random numbers, Inductor by way of `fallback_random`.
bool promises_eagers_draws(const CompileOptions& options) { return !backend_of(options.backend).name.empty(); }

// Whether a compiled graph may have an output that requires grad and takes no part in this backward. A graph break
// makes an output of every variable that is used after it, and a size or a number that depends on data may cause one.
bool leaves_out_an_output(const Program& program, const Backward& backward, const StepObservation& call) {
  if (is_steered_by_data(program) || has_form(program, Form::graph_break)) return true;
  const auto differentiable = std::ranges::count_if(call.values, [](const auto& entry) {
    const auto* tensor = std::get_if<TensorData>(&entry.second);
    return tensor != nullptr && tensor->requires_grad && role_of(entry.first) == Role::result;
  });
  return std::cmp_less(backward.results.size(), differentiable);
}

// Whether the sides are left apart at any of the paths that `matters` picks. A difference that rounding or other draws
// explain does not part them, since it carries over into the reference runs too.
bool differs_where(const StepVerdict& compared, const auto& matters) {
  return std::ranges::any_of(compared.values, [&](const ValueVerdict& value) {
    const auto* abstention = std::get_if<Abstain>(&value.verdict);
    const bool differs = abstention == nullptr
                             ? severity_of(std::get<Divergence>(value.verdict).kind) != Severity::minor
                             : abstention->reason == Reason::no_evidence;
    return differs && matters(value.path);
  });
}

// Under fullgraph, Dynamo has traced the whole of a call that returns. Otherwise each statement must be seen traced.
std::set<std::string> untraced_results(const Case& subject, const StepObservation& compiled) {
  std::set<std::string> paths;
  if (subject.options.fullgraph || !has_python(subject)) return paths;
  const Function& main = subject.program.main;
  for (const auto& [index, name] : std::views::enumerate(main.results)) {
    const auto binds_it = [&](const Statement* each) {
      return form_of(*each) == Form::python && std::ranges::contains(each->results, name);
    };
    if (!std::ranges::contains(compiled.traced, name) && std::ranges::any_of(statements_of(main.body), binds_it))
      paths.insert(main.results.size() == 1 ? "result" : fmt::format("result[{}]", index));
  }
  return paths;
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

// Python says which error each operation raises. PyTorch does not: it mostly raises RuntimeError, and has one of its
// own for an operator that fails on fake tensors. An error that escapes from Dynamo's model of a value reaches the
// caller wrapped in one of Dynamo's own, whatever its type was.
bool raises_otherwise(const RaisedError& eager, const RaisedError& compiled) {
  // Arithmetic on a dynamic number fails with the same words, though it is Python's.
  const bool is_arithmetic =
      compiled.message.contains("call_function <built-in function ") && !compiled.message.contains("FakeTensor(");
  if (!eager.where.empty() || eager.type == "RuntimeError" ||
      (compiled.message.contains("with fake tensors") && !is_arithmetic))
    return false;
  return compiled.type != eager.type || compiled.where.starts_with("_dynamo/variables/");
}

Verdict judge_eager_error(const StepObservation& eager, const RaisedError& error, const StepObservation& compiled,
                          const Case& subject) {
  if (is_exhaustion(error)) return Abstain{Reason::out_of_memory};
  // The reference is eager on the CPU, which checks integer divisors. Eager on a GPU does not.
  if (!compiled.error && !compiled.triton_kernels.empty() && error.message == "ZeroDivisionError")
    return Abstain{Reason::unspecified};
  if (!compiled.error) {
    return Divergence{.kind = Kind::missed_error,
                      .property = Property::raises,
                      .eager = describe(error),
                      .compiled = std::string(kNoError),
                      .symptom = symptom_of(error)};
  }
  if (is_refusal(*compiled.error, subject, eager.step)) return Abstain{Reason::refused};
  if (auto leak = find_leaked_knob(eager, compiled)) return *std::move(leak);
  if (has_python(subject) && raises_otherwise(error, *compiled.error)) {
    Verdict verdict = judge_error(*compiled.error, subject, eager.step);
    if (auto* divergence = std::get_if<Divergence>(&verdict)) divergence->eager = describe(error);
    return verdict;
  }
  return Abstain{Reason::both_raised};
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
        may_draw_(subject.program.model || generators_of(subject).torch),
        steered_by_data_(is_steered_by_data(subject.program)) {}

  Judgement run() {
    Judgement judgement;
    for (std::size_t step = 0; step < subject_.history.size(); ++step) {
      const Step& action = subject_.history[step];
      if (std::holds_alternative<Restart>(action)) sides_ = {.process_start = step};
      if (is_observed(action)) judgement.emplace_back(judge_step(step)).step = step;
    }
    blame_late_end(judgement);
    for (StepVerdict& step : judgement) {
      const auto number = [&](Verdict& verdict) {
        if (auto* divergence = std::get_if<Divergence>(&verdict)) divergence->step = step.step;
      };
      number(step.verdict);
      for (ValueVerdict& value : step.values) number(value.verdict);
    }
    return judgement;
  }

 private:
  struct Sides {
    std::size_t process_start = 0;
    Draws draws = Draws::alike;
    bool state_differs = false;
    bool gradients_differ = false;  // Those of slots, which each backward adds to.
    bool call_differs = false;      // The latest call, which a backward starts from.
    bool call_was_compiled = false;
    const StepObservation* eager_call = nullptr;
  };

  StepVerdict judge_step(std::size_t step) {
    if (!promised_[step]) {
      // Whatever went wrong from here on may be this step's doing.
      ending_judged_ = ending_judged_ || std::holds_alternative<Call>(subject_.history[step]) ||
                       find_step(compiled_, step) == nullptr;
      return {.verdict = Abstain{Reason::outside_promise}};
    }
    const StepObservation* eager = find_step(eager_, step);
    if (eager == nullptr) return {.verdict = Abstain{reason_for_missing_reference(eager_.ending)}};
    const StepObservation* compiled = find_step(compiled_, step);
    if (compiled == nullptr) return {.verdict = judge_missing_step(*eager)};

    // A direct call that draws and does not say so is compiled without the promise of eager's draws.
    if (eager->drew && !may_draw_ && has_direct_calls(subject_.program)) sides_.state_differs = true;

    const auto* backward = std::get_if<Backward>(&subject_.history[step]);
    if (backward == nullptr) sides_.eager_call = eager;
    const bool comparable =
        !sides_.state_differs && (backward == nullptr || (!sides_.call_differs && !sides_.gradients_differ));
    const bool finished = !eager->error && !compiled->error;
    StepVerdict values = compare(*eager, *compiled, backward, /*with_evidence=*/comparable && finished);
    StepVerdict judged = values;
    if (!comparable) {
      judged = {.verdict = Abstain{Reason::state_differs}};
    } else if (!finished) {
      judged = {.verdict = judge_errors(*eager, *compiled)};
    }
    if (const auto excuse = excuse_for(*compiled, subject_.options.path)) judged = {.verdict = Abstain{*excuse}};
    track_sides(values, judged.verdict, backward != nullptr, !comparable || !finished);

    // If Dynamo fell back to eager, both sides ran the same code and the compiler went untested.
    if (backward == nullptr) sides_.call_was_compiled = compiled->ran_compiled_code;
    const bool ran_compiled_code = (compiled->ran_compiled_code || sides_.call_was_compiled) && !compiled->fell_back;
    const bool lacks_kernel = asks_for_triton(subject_.options) && compiled->triton_kernels.empty();
    if (!was_compared(judged) || std::holds_alternative<Divergence>(judged.verdict)) return judged;
    if (!ran_compiled_code) return {.verdict = Abstain{Reason::not_compiled}, .wanted = std::move(judged.wanted)};
    if (lacks_kernel) {
      judged.verdict = Abstain{Reason::no_triton_kernel};
      judged.compared_output = false;
    }
    return judged;
  }

  void track_sides(const StepVerdict& values, const Verdict& verdict, bool is_backward, bool was_skipped) {
    const bool parted = was_skipped || is_silent_or_loud(verdict);
    if (parted && (hides_state(subject_) || differs_where(values, outlives_call))) sides_.state_differs = true;
    if (!is_backward) {
      // Results that are right but for the memory that they share still have gradients to compare.
      const auto* divergence = std::get_if<Divergence>(&verdict);
      sides_.call_differs = parted && (divergence == nullptr || divergence->kind != Kind::aliasing);
    } else if (!subject_.program.model) {  // The gradients of a model are dropped after each backward pass.
      sides_.gradients_differ = parted && differs_where(values, is_slot_gradient);
    }
  }

  // Without evidence, the verdicts serve only to tell which values are alike.
  StepVerdict compare(const StepObservation& eager, const StepObservation& compiled, const Backward* backward,
                      bool with_evidence) {
    static const Evidence kNoEvidence;
    if (!with_evidence) return compare_values(eager, compiled, {.all = &kNoEvidence}, {});
    if (backward == nullptr) sides_.draws = std::max(sides_.draws, draws_of(eager, compiled));
    const Program& program = subject_.program;
    const StepObservation& call = sides_.eager_call != nullptr ? *sides_.eager_call : eager;
    const bool has_state = program.model || !program.slots.empty() || may_draw_;
    return compare_values(eager, compiled,
                          evidence_for(evidence_, eager_, has_state ? sides_.process_start : call.step, eager.step),
                          {.steered_by_data = steered_by_data_,
                           .partial_backward = backward != nullptr && leaves_out_an_output(program, *backward, call),
                           .is_model = program.model.has_value(),
                           .draws = sides_.draws,
                           .untraced = untraced_results(subject_, compiled)});
  }

  // PyTorch's own backends are held to eager's generator under torch.compile. A graph without guards may drop a draw
  // whose result is unused, and a model may draw from NumPy, which Dynamo turns into draws of PyTorch's.
  [[nodiscard]] Draws draws_of(const StepObservation& eager, const StepObservation& compiled) const {
    if (!may_draw_) return Draws::alike;
    const bool promised = promises_eagers_draws(subject_.options);
    if (promised && !subject_.program.model && delivery_of(subject_.options.path).has_backend) return Draws::alike;
    if (!drew_alike(eager, compiled)) return Draws::other;
    if (promised || !eager.drew) return Draws::alike;
    if (!evidence_.draws_alike) return Draws::unknown;
    return *evidence_.draws_alike ? Draws::alike : Draws::other;
  }

  [[nodiscard]] Verdict judge_errors(const StepObservation& eager, const StepObservation& compiled) const {
    if (eager.error && subject_.program.model) return Abstain{Reason::rejected};
    if (eager.error) return judge_eager_error(eager, *eager.error, compiled, subject_);
    const RaisedError error = compiled.error.value_or(RaisedError{});
    if (foresees_spoilt_backward(error, subject_, eager.step)) return Abstain{Reason::refused};
    return judge_error(error, subject_, eager.step);
  }

  // The first step that the compiled side did not reach answers for how its run ended.
  Verdict judge_missing_step(const StepObservation& eager) {
    if (std::exchange(ending_judged_, true)) return Abstain{Reason::not_run};
    // A failed check inside a parallel loop cannot unwind, so it aborts where eager raises.
    const auto* crash = std::get_if<Crashed>(&compiled_.ending);
    if (eager.error && crash != nullptr && crash->cause == "SIGABRT") return Abstain{Reason::both_raised};
    return judge_early_end(compiled_.ending, subject_, eager.step);
  }

  // A run can fail after its last observed step: in a later step, or when it frees memory that a kernel has overrun.
  void blame_late_end(Judgement& judgement) const {
    if (ending_judged_ || judgement.empty() || !std::holds_alternative<Finished>(eager_.ending)) return;
    Verdict late = judge_early_end(compiled_.ending, subject_, judgement.back().step);
    if (is_silent_or_loud(late) && !is_silent_or_loud(judgement.back().verdict)) {
      judgement.back().verdict = std::move(late);
    }
  }

  const Case& subject_;
  const Observation& eager_;
  const Observation& compiled_;
  const Evidence& evidence_;
  std::vector<bool> promised_;
  bool may_draw_;
  bool steered_by_data_;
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

bool needs_evidence(const Judgement& judgement) {
  return std::ranges::any_of(judgement, [](const StepVerdict& step) { return !step.wanted.empty(); });
}

}  // namespace stalemate
