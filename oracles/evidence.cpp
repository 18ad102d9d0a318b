#include "oracles/evidence.hpp"

namespace stalemate {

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
