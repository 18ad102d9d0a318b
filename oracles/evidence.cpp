#include "oracles/evidence.hpp"

#include <algorithm>

#include "oracles/metadata.hpp"
#include "oracles/paths.hpp"

namespace stalemate {

StepEvidence evidence_for(const Evidence& evidence, const Observation& eager, std::size_t since, std::size_t step) {
  // A run that raised where eager did not has skipped some work, and what it shows afterwards proves nothing.
  const auto passed = [&](const Observation& run) {
    const bool kept_up = std::ranges::all_of(eager.steps, [&](const StepObservation& expected) {
      if (expected.step < since || expected.step > step) return true;
      const StepObservation* seen = find_step(run, expected.step);
      return seen != nullptr && seen->error.has_value() == expected.error.has_value();
    });
    return kept_up ? find_step(run, step) : nullptr;
  };
  const auto one = [&](const std::optional<Observation>& run) { return run ? passed(*run) : nullptr; };
  const auto with_eagers_draws = [&](const std::optional<Observation>& run) {
    const StepObservation* seen = one(run);
    return seen != nullptr && drew_alike(*find_step(eager, step), *seen) ? seen : nullptr;
  };
  const auto each = [&](const std::vector<Observation>& runs) {
    StepEvidence::Runs found;
    for (const Observation& run : runs) {
      if (const StepObservation* seen = passed(run)) found.push_back(seen);
    }
    return found;
  };
  const auto was_cut_short = [](const Observation& run) {
    return std::holds_alternative<NotRun>(run.ending) || std::holds_alternative<TimedOut>(run.ending) ||
           std::holds_alternative<OutOfMemory>(run.ending);
  };
  return {.all = &evidence,
          .referee = one(evidence.referee),
          .widened = one(evidence.widened),
          .unnudged = with_eagers_draws(evidence.unnudged),
          .refilled = with_eagers_draws(evidence.refilled),
          .nudged = each(evidence.nudged),
          .zero_fed = each(evidence.zero_fed),
          .reseeded = each(evidence.reseeded),
          .reseeded_compiled = each(evidence.reseeded_compiled),
          .cut_short = std::ranges::any_of(evidence.nudged, was_cut_short)};
}

Evidence transformed(Evidence& evidence, const std::function<Observation(Observation&)>& part) {
  const auto each = [&](std::vector<Observation>& runs) {
    std::vector<Observation> parts;
    parts.reserve(runs.size());
    for (Observation& run : runs) parts.push_back(part(run));
    return parts;
  };
  return {.referee = evidence.referee.transform(part),
          .widened = evidence.widened.transform(part),
          .unnudged = evidence.unnudged.transform(part),
          .nudged = each(evidence.nudged),
          .refilled = evidence.refilled.transform(part),
          .zero_fed = each(evidence.zero_fed),
          .draws_alike = evidence.draws_alike,
          .reseeded = each(evidence.reseeded),
          .reseeded_compiled = each(evidence.reseeded_compiled)};
}

}  // namespace stalemate
