#include "oracles/verdict.hpp"

#include "corpus/storage/expectations.hpp"

namespace stalemate {

std::string_view name_of(Kind kind) {
  static_assert(kKindNames.size() == static_cast<std::size_t>(Kind::missed_error) + 1);
  return kKindNames.at(static_cast<std::size_t>(kind));
}

Severity severity_of(Kind kind) {
  if (kind < Kind::exception) return Severity::silent;
  return kind < Kind::strides ? Severity::loud : Severity::minor;
}

bool is_rounding(Reason reason) { return reason == Reason::rounding || reason == Reason::closer_to_float64; }

bool was_compared(const StepVerdict& step) {
  const auto* abstention = std::get_if<Abstain>(&step.verdict);
  return abstention == nullptr || is_rounding(abstention->reason) || step.compared_output;
}

std::vector<const Divergence*> all_divergences(const Judgement& judgement) {
  std::vector<const Divergence*> all;
  for (const StepVerdict& step : judgement) {
    const auto* first = std::get_if<Divergence>(&step.verdict);
    if (first == nullptr) continue;
    all.push_back(first);
    for (const ValueVerdict& value : step.values) {
      const auto* other = std::get_if<Divergence>(&value.verdict);
      if (other != nullptr && (other->path != first->path || other->kind != first->kind)) all.push_back(other);
    }
  }
  return all;
}

const Divergence* main_divergence(const Judgement& judgement) {
  // Aliasing spoils no later step, so whatever else goes wrong is another bug, and likely the rarer one.
  const auto rank = [](Kind kind) {
    return severity_of(kind) == Severity::minor ? 2 : static_cast<int>(kind == Kind::aliasing);
  };
  const Divergence* chosen = nullptr;
  for (const StepVerdict& step : judgement) {
    const auto* divergence = std::get_if<Divergence>(&step.verdict);
    if (divergence != nullptr && (chosen == nullptr || rank(divergence->kind) < rank(chosen->kind)))
      chosen = divergence;
  }
  return chosen;
}

}  // namespace stalemate
