#include "fuzz/generation/knob_choice.hpp"

#include <algorithm>

#include "corpus/ir/walk.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

constexpr double kDependent = 3;
constexpr double kRelated = 2;
// Not zero: the table's idea of what a knob affects may be as incomplete as PyTorch's cache keys.
constexpr double kUnrelated = 0.15;

bool is_modelled(const Knob& knob) {
  return knob.name == "default_dtype" || knob.name == "autocast" || knob.name == "grad_mode" ||
         knob.name == "inference_mode";
}

std::vector<std::pair<DType, bool>> result_types(Interpreter state, const Call& call) {
  std::vector<std::pair<DType, bool>> types;
  for (const Value& result : state.call(call).results) {
    if (const auto* tensor = std::get_if<Tensor>(&result)) types.emplace_back(tensor->dtype, tensor->requires_grad);
  }
  return types;
}

}  // namespace

std::set<Family> families_in(const Program& program) {
  std::set<Family> families;
  for (const Statement* apply : applies_among(statements_of(program)))
    families.insert(find_operator(apply->op)->family);
  return families;
}

std::optional<bool> depends_on(const Knob& knob, const Interpreter& state, const Call& call) {
  if (!is_modelled(knob)) return std::nullopt;
  const auto results_at = [&](const KnobValue& value) {
    Call changed = call;
    changed.contexts.push_back({.knob = std::string(knob.name), .value = std::string(value.name)});
    return result_types(state, changed);
  };
  try {
    return results_at(knob.values[0]) != results_at(knob.values[1]);
  } catch (const Invalid&) {
    return false;
  }
}

double aim_at(const Knob& knob, const std::set<Family>& families) {
  if (knob.affects.empty()) return 1;
  const bool related = std::ranges::any_of(knob.affects, [&](Family family) { return families.contains(family); });
  return related ? kRelated : kUnrelated;
}

double aim_at(const Knob& knob, const std::set<Family>& families, const Interpreter& state, const Call& call) {
  const std::optional<bool> depends = depends_on(knob, state, call);
  if (!depends) return aim_at(knob, families);
  return *depends ? kDependent : kUnrelated;
}

const Knob& draw_knob(Rng& rng, const std::function<double(const Knob&)>& aim) {
  std::vector<double> weights;
  for (const Knob& knob : all_knobs()) weights.push_back(knob.weight * aim(knob));
  return all_knobs()[rng.weighted(weights) % weights.size()];
}

SetKnob draw_setting(Rng& rng, const Knob& knob, std::string_view current) {
  std::vector<double> weights;
  for (const KnobValue& value : knob.values) {
    const bool is_start = &value == &knob.values.front();
    // A state that the case has not been in yet tells more than a return to the start.
    const double weight = is_start ? 0.4 : 1;
    weights.push_back(value.name == current || (is_start && current.empty()) ? 0 : weight);
  }
  return {.knob = std::string(knob.name),
          .value = std::string(knob.values[rng.weighted(weights) % weights.size()].name)};
}

}  // namespace stalemate
