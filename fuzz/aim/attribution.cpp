#include "fuzz/aim/attribution.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "fuzz/blame/call_needs.hpp"
#include "fuzz/blame/needs.hpp"

namespace stalemate {
namespace {

// No belief becomes so firm that later cases cannot undo it.
constexpr double kFirmest = 0.98;
constexpr double kSuspectOverPrior = 2.5;

}  // namespace

Properties properties_of(const Case& subject, const Prediction& prediction) {
  Properties properties = possible_needs(subject) | std::views::keys | std::ranges::to<Properties>();
  const auto add = [&](Need need, std::string_view how) {
    need.also.emplace_back(how);
    properties.insert(std::move(need));
  };
  const bool runs_backward = !steps_of<Backward>(subject).empty();
  for (const CallPrediction& call : prediction) {
    for (const OperatorUse& use : call.live) {
      if (use.requires_grad) add(need_of(*use.row), kWithGradient);
      if (use.dtype && !kFloats.contains(*use.dtype))
        add(need_of(*use.row), kComplex.contains(*use.dtype) ? "complex numbers" : "integers or bools");
    }
  }
  for (const Need& need : runs_backward ? needs_of_calls(subject.program) : std::vector<Need>{})
    add(need, kWithGradient);
  return properties;
}

std::string property_in_words(const Need& property) {
  const bool is_knob_change = property.kind == NeedKind::change && !property.name.contains(' ');
  return fmt::format("{}{}{}{}", is_knob_change ? "a change of " : "", property.name,
                     property.also.empty() ? "" : " with ", fmt::join(property.also, ""));
}

void Attribution::suspect(const Need& property, double belief) {
  beliefs_[property] = std::max(belief_in(property), belief);
}

double Attribution::belief_in(const Need& property) const {
  const auto found = beliefs_.find(property);
  return found == beliefs_.end() ? assumptions_.prior : found->second;
}

double Attribution::chance(const Properties& properties) const {
  double none = 1 - leak();
  for (const Need& property : properties) none *= 1 - (assumptions_.strength * belief_in(property));
  return 1 - none;
}

void Attribution::learn(const Properties& properties, bool happened) {
  const double expected = chance(properties);
  for (const Need& property : properties) {
    const double belief = belief_in(property);
    // How much less likely it is that nothing happens, given that this is a cause.
    const double drop = (1 - assumptions_.strength) / (1 - (assumptions_.strength * belief));
    const double ratio = happened ? (1 - ((1 - expected) * drop)) / expected : drop;
    beliefs_[property] = std::min(kFirmest, belief * ratio);
  }
  leaked_ += happened ? leak() / expected : 0;
  ++cases_;
}

std::vector<std::pair<Need, double>> Attribution::suspects() const {
  std::vector<std::pair<Need, double>> found;
  std::ranges::copy_if(beliefs_, std::back_inserter(found),
                       [&](const auto& entry) { return entry.second > kSuspectOverPrior * assumptions_.prior; });
  std::ranges::stable_sort(found, std::greater(), &std::pair<Need, double>::second);
  return found;
}

}  // namespace stalemate
