#include "fuzz/check/knob_tours.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "corpus/tables/knobs.hpp"

namespace stalemate {
namespace {

using KnobGroup = std::vector<const Knob*>;

// A knob that the compiler ignores costs one call, while each history costs a compile. So the lesser knobs share one.
constexpr std::size_t kMostInGroup = 6;

SetKnob setting_of(const Knob& knob, const KnobValue& value) {
  return {.knob = std::string(knob.name), .value = std::string(value.name)};
}

// A thread keeps the floating-point state that it began with, so a knob that splits loops stays apart from others.
bool stands_alone(const Knob& knob) { return knob.weight > 1 || knob.splits_loops; }

std::vector<KnobGroup> knob_groups() {
  std::vector<KnobGroup> alone;
  std::vector<KnobGroup> shared;
  KnobGroup knobs;
  for (const Knob& knob : all_knobs()) {
    if (knob.name != "seed") knobs.push_back(&knob);  // Each call's inputs are drawn under a seed of their own.
  }
  std::ranges::stable_sort(knobs, std::greater(), &Knob::weight);
  for (const Knob* knob : knobs) {
    if (stands_alone(*knob)) {
      alone.push_back({knob});
    } else if (shared.empty() || shared.back().size() == kMostInGroup ||
               shared.back().front()->weight != knob->weight) {
      shared.push_back({knob});
    } else {
      shared.back().push_back(knob);
    }
  }
  alone.insert(alone.end(), shared.begin(), shared.end());
  return alone;
}

std::string title_for(const KnobGroup& group) {
  if (group.size() == 1) return std::string(group.front()->name);
  return fmt::format("{} and {} more", group.front()->name, group.size() - 1);
}

// From the starting state to each value in turn, and back.
KnobStates outward(const KnobGroup& group) {
  KnobStates calls(1);
  for (const Knob* knob : group) {
    for (const KnobValue& value : knob->values | std::views::drop(1)) calls.push_back({setting_of(*knob, value)});
  }
  calls.emplace_back();
  return calls;
}

// The first compile sees every knob changed. They go back one by one.
KnobStates homeward(const KnobGroup& group) {
  KnobStates calls(1);
  for (const Knob* knob : group) {
    calls.push_back(calls.back());
    calls.back().push_back(setting_of(*knob, knob->values[1]));
  }
  std::ranges::reverse(calls);
  return calls;
}

}  // namespace

std::vector<KnobTour> knob_tours() {
  std::vector<KnobTour> tours;
  for (const KnobGroup& group : knob_groups()) {
    const std::string title = title_for(group);
    const double weight = group.front()->weight;
    tours.push_back({.title = title, .calls = outward(group), .weight = weight});
    tours.push_back({.title = title + ", back", .calls = homeward(group), .weight = weight, .returns = true});
  }
  return tours;
}

std::vector<Step> steps_through(const KnobStates& calls) {
  std::vector<Step> steps;
  std::vector<SetKnob> set;
  for (const std::vector<SetKnob>& wanted : calls) {
    for (const SetKnob& old : set) {
      const Knob& knob = *find_knob(old.knob);
      if (!std::ranges::contains(wanted, old.knob, &SetKnob::knob))
        steps.emplace_back(setting_of(knob, knob.values.front()));
    }
    const std::vector<SetKnob> before = std::exchange(set, {});
    Call call;
    for (const SetKnob& setting : wanted) {
      const bool has_context = !find_knob(setting.knob)->context.empty();
      (has_context ? call.contexts : set).push_back(setting);
      if (!has_context && !std::ranges::contains(before, setting)) steps.emplace_back(setting);
    }
    steps.emplace_back(std::move(call));
  }
  return steps;
}

}  // namespace stalemate
