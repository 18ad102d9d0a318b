#include "fuzz/generation/knob_choice.hpp"

#include <algorithm>

#include "corpus/walk.hpp"

namespace stalemate {
namespace {

constexpr double kAimed = 2;
// Not zero: the table's idea of what a knob affects may be as incomplete as PyTorch's cache keys.
constexpr double kUnrelated = 0.15;

}  // namespace

std::set<Family> families_in(const Program& program) {
  std::set<Family> families;
  for (const Statement* statement : statements_of(program)) {
    if (const auto* apply = std::get_if<Apply>(statement)) families.insert(find_operator(apply->op)->family);
  }
  return families;
}

const Knob& draw_knob(Dice& dice, const std::set<Family>& families, const std::function<bool(const Knob&)>& allowed) {
  std::vector<double> weights;
  for (const Knob& knob : all_knobs()) {
    const bool related = std::ranges::any_of(knob.affects, [&](Family family) { return families.contains(family); });
    const double aim = knob.affects.empty() ? 1 : related ? kAimed : kUnrelated;
    weights.push_back(allowed(knob) ? knob.weight * aim : 0);
  }
  return all_knobs()[dice.weighted(weights) % weights.size()];
}

SetKnob draw_setting(Dice& dice, const Knob& knob, std::string_view current) {
  std::vector<double> weights;
  for (const KnobValue& value : knob.values) {
    const bool is_start = &value == &knob.values.front();
    // A state that the case has not been in yet tells more than a return to the start.
    weights.push_back(value.name == current || (is_start && current.empty()) ? 0 : is_start ? 0.4 : 1);
  }
  return {.knob = std::string(knob.name),
          .value = std::string(knob.values[dice.weighted(weights) % weights.size()].name)};
}

}  // namespace stalemate
