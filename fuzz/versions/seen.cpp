#include "fuzz/versions/seen.hpp"

#include <algorithm>
#include <cmath>

#include "reports/text/figures.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace {

// Another processor may round a wrong value differently. This share of it allows for that.
constexpr double kSameValue = 1e-3;

bool is_same_value(const std::string& now, const std::string& seen) {
  const auto number = number_in<double>(now);
  const auto earlier = number_in<double>(seen);
  if (now == seen || !number || !earlier || (number_in<std::int64_t>(now) && number_in<std::int64_t>(seen))) {
    return now == seen;
  }
  return std::isfinite(*earlier) && std::abs(*number - *earlier) <= kSameValue * std::abs(*earlier);
}

bool is_same_place(const SeenDivergence& one, const SeenDivergence& other) {
  return one.kind == other.kind && one.step == other.step && one.path == other.path;
}

// No more elements are wrong than were, the worst one was wrong before, and those on record have their old values.
bool repeats(const SeenDivergence& now, const SeenDivergence& seen) {
  if (!is_same_place(now, seen) || (seen.differing > 0 && now.differing > seen.differing)) return false;
  if (!seen.compiled.empty() && !is_same_value(now.compiled, seen.compiled)) return false;
  return seen.elements.empty() || std::ranges::all_of(now.elements, [&](const SeenElement& element) {
           const auto earlier = std::ranges::find(seen.elements, element.index, &SeenElement::index);
           if (earlier == seen.elements.end()) return &element != &now.elements.front();
           return is_same_value(element.compiled, earlier->compiled);
         });
}

}  // namespace

SeenDivergence seen_of(const Divergence& divergence) {
  SeenDivergence seen{.kind = std::string(name_of(divergence.kind)), .step = divergence.step, .path = divergence.path};
  if (!divergence.other_path.empty()) seen.path += " and " + divergence.other_path;
  if (!divergence.elements) {
    // Without names, so that the record holds for every user.
    const Scrubber scrubber{Identity{}};
    seen.compiled = scrubber.text(divergence.symptom.empty() ? divergence.compiled : divergence.symptom);
    return seen;
  }
  seen.differing = divergence.elements->differing;
  for (const DifferingElement& element : divergence.elements->worst) {
    seen.elements.push_back({.index = element.index, .compiled = element.compiled});
  }
  return seen;
}

std::vector<SeenDivergence> seen_in(const Judgement& judgement) {
  std::vector<SeenDivergence> seen;
  for (const Divergence* divergence : all_divergences(judgement)) seen.push_back(seen_of(*divergence));
  return seen;
}

std::vector<SeenDivergence> common_to(std::vector<SeenDivergence> first, const std::vector<SeenDivergence>& second) {
  for (const SeenDivergence& other : second) {
    const auto twin = std::ranges::find_if(first, [&](const auto& each) { return is_same_place(each, other); });
    if (twin == first.end()) {
      first.push_back({.kind = other.kind, .step = other.step, .path = other.path});
      continue;
    }
    if (twin->compiled != other.compiled) twin->compiled.clear();
    if (twin->differing != other.differing) twin->differing = 0;
    if (twin->elements != other.elements) twin->elements.clear();
  }
  return first;
}

bool is_on_record(const Divergence& divergence, const std::vector<SeenDivergence>& record) {
  const SeenDivergence now = seen_of(divergence);
  return std::ranges::any_of(record, [&](const SeenDivergence& seen) { return repeats(now, seen); });
}

const Divergence* first_unseen(const Judgement& judgement, const Expectation& expectation) {
  if (expectation.seen.empty()) return nullptr;
  for (const Divergence* divergence : all_divergences(judgement)) {
    if (severity_of(divergence->kind) == Severity::minor && name_of(divergence->kind) != expectation.diverges) continue;
    if (!is_on_record(*divergence, expectation.seen)) return divergence;
  }
  return nullptr;
}

bool was_compared_where_seen(const Judgement& judgement, const Expectation& expectation) {
  for (const StepVerdict& step : judgement) {
    for (const ValueVerdict& value : step.values) {
      const auto* abstention = std::get_if<Abstain>(&value.verdict);
      if (abstention == nullptr || is_rounding(abstention->reason)) continue;
      const auto is_here = [&](const SeenDivergence& seen) {
        return seen.step == step.step && seen.path == value.path;
      };
      if (expectation.seen.empty() && abstention->reason != Reason::unspecified) return false;
      if (std::ranges::any_of(expectation.seen, is_here)) return false;
    }
  }
  return true;
}

}  // namespace stalemate
