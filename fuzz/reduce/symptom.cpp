#include "fuzz/reduce/symptom.hpp"

#include <algorithm>

#include "oracles/paths.hpp"

namespace stalemate {
namespace {

bool is_same_check(const Divergence& found, const Divergence& wanted) {
  if (found.kind != wanted.kind) return false;
  if (found.kind == Kind::state_leak) return found.path == wanted.path;
  return found.kind != Kind::exception || found.symptom == wanted.symptom;
}

// The compiled side ran, and nothing could be held against it.
bool is_acquittal(Reason reason) {
  return reason == Reason::both_raised || reason == Reason::closer_to_float64 || reason == Reason::ill_conditioned;
}

}  // namespace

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
  for (const StepVerdict& step : judgement) {
    const auto* found = std::get_if<Divergence>(&step.verdict);
    if (found == nullptr) continue;
    if (&step == &judgement.back() ? could_explain(*found, wanted) : is_same_check(*found, wanted)) return found;
  }
  return nullptr;
}

TrialOutcome outcome_of(const Judgement& judgement, const Divergence& wanted) {
  if (find_symptom(judgement, wanted) != nullptr) return TrialOutcome::diverges;
  const auto step = std::ranges::find(judgement, wanted.step, &StepVerdict::step);
  if (step == judgement.end()) return TrialOutcome::unclear;
  if (const auto* abstain = std::get_if<Abstain>(&step->verdict)) {
    return is_acquittal(abstain->reason) ? TrialOutcome::agrees : TrialOutcome::unclear;
  }
  const auto* other = std::get_if<Divergence>(&step->verdict);
  return other == nullptr || other->kind == Kind::strides ? TrialOutcome::agrees : TrialOutcome::unclear;
}

}  // namespace stalemate
