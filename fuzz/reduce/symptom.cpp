#include "fuzz/reduce/symptom.hpp"

#include "oracles/paths.hpp"

namespace stalemate {

bool is_same_check(const Divergence& found, const Divergence& wanted) {
  if (found.kind != wanted.kind) return false;
  if (found.kind == Kind::state_leak) return found.path == wanted.path;
  return found.kind != Kind::exception ||
         (found.symptom == wanted.symptom && (found.eager == kNoError || wanted.eager != kNoError));
}

std::optional<FailingCase> failing_case(const Case& subject, const Judgement& judgement) {
  const Divergence* main = main_divergence(judgement);
  if (main == nullptr) return std::nullopt;
  FailingCase failing{.subject = subject, .divergence = *main};
  for (const Divergence* other : all_divergences(judgement)) failing.others.push_back(*other);
  return failing;
}

Kind basic_kind(Kind kind) { return kind == Kind::gradient || kind == Kind::mutation ? Kind::value : kind; }

bool could_explain(const Divergence& found, const Divergence& wanted) {
  if (found.kind >= wanted.kind) return is_same_check(found, wanted);
  // Other draws leave a generator in another state.
  if (wanted.kind == Kind::state_leak && role_of(wanted.path) == Role::generator)
    return basic_kind(found.kind) == Kind::value;
  if (found.kind == Kind::value) return basic_kind(wanted.kind) == Kind::value || wanted.kind == Kind::crash;
  if (found.kind == Kind::requires_grad) return wanted.kind == Kind::gradient;
  return (found.kind == Kind::dtype || found.kind == Kind::shape) && wanted.kind != Kind::state_leak;
}

const Divergence* find_symptom(const Judgement& judgement, const Divergence& wanted) {
  const Divergence* chosen = nullptr;
  for (const Divergence* found : all_divergences(judgement)) {
    if (chosen != nullptr && found->step > chosen->step) break;
    const bool fits =
        found->step == judgement.back().step ? could_explain(*found, wanted) : is_same_check(*found, wanted);
    if (fits && (chosen == nullptr || found->kind < chosen->kind)) chosen = found;
  }
  return chosen;
}

TrialOutcome outcome_of(const Judgement& judgement, const Divergence& wanted) {
  if (find_symptom(judgement, wanted) != nullptr) return TrialOutcome::diverges;
  if (judgement.empty()) return TrialOutcome::unclear;
  const StepVerdict& last = judgement.back();
  if (const auto* other = std::get_if<Divergence>(&last.verdict)) {
    // Every value of a step is judged by itself, unless the step fails as a whole.
    return severity_of(other->kind) == Severity::loud ? TrialOutcome::unclear : TrialOutcome::agrees;
  }
  const auto* abstain = std::get_if<Abstain>(&last.verdict);
  const bool agrees = abstain == nullptr || was_compared(last) || abstain->reason == Reason::both_raised ||
                      abstain->reason == Reason::ill_conditioned || abstain->reason == Reason::no_triton_kernel ||
                      (abstain->reason == Reason::unspecified && wanted.property != Property::elements);
  return agrees ? TrialOutcome::agrees : TrialOutcome::unclear;
}

}  // namespace stalemate
