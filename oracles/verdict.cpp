#include "oracles/verdict.hpp"

#include "corpus/expectations.hpp"

namespace stalemate {

std::string_view name_of(Kind kind) {
  static_assert(kKindNames.size() == static_cast<std::size_t>(Kind::missed_error) + 1);
  return kKindNames.at(static_cast<std::size_t>(kind));
}

Severity severity_of(Kind kind) {
  if (kind < Kind::exception) return Severity::silent;
  return kind < Kind::strides ? Severity::loud : Severity::minor;
}

const Divergence* main_divergence(const Judgement& judgement) {
  const Divergence* minor = nullptr;
  for (const StepVerdict& step : judgement) {
    const auto* divergence = std::get_if<Divergence>(&step.verdict);
    if (divergence == nullptr) continue;
    if (severity_of(divergence->kind) != Severity::minor) return divergence;
    if (minor == nullptr) minor = divergence;
  }
  return minor;
}

}  // namespace stalemate
