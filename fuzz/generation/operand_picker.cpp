#include "fuzz/generation/operand_picker.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "corpus/operators/promotion.hpp"
#include "fuzz/generation/data.hpp"

namespace stalemate {
namespace {

// A result that nothing has read yet is the likeliest operand, which makes chains that the compiler can fuse.
constexpr double kUnreadWeight = 6;
// The chance of a new input although one in scope would do, while the program has a single input. It falls with each
// more.
constexpr double kNewInputChance = 0.6;
// Without a supply of new inputs, one NaN or one huge gradient would reach every result of a long program.
constexpr double kLeastNewInputChance = 0.1;
// Below the operator table's limit on a result, with room for an operator to repeat or pad its input.
constexpr std::int64_t kMostElements = 140000;

bool fits(const Value& value, const Wanted& wanted) {
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr || !wanted.dtypes.contains(tensor->dtype)) return false;
  const Ints& shape = tensor->shape;
  return std::cmp_greater_equal(shape.size(), wanted.min_rank) && std::cmp_less_equal(shape.size(), wanted.max_rank) &&
         (!wanted.shape || shape == *wanted.shape) &&
         (!wanted.broadcasts_with || operators::broadcasts_to(shape, *wanted.broadcasts_with)) &&
         (!wanted.nonempty || numel(shape) != 0) && (wanted.any_size || !std::ranges::contains(shape, kUnknownSize)) &&
         within(tensor->bounds, wanted.domain, wanted.bound);
}

// An int serves where a float is wanted, as it does in people's code.
bool fits(const Value& value, DType like, Domain domain) {
  const auto within_domain = [&](double number) { return within({.low = number, .high = number}, domain); };
  if (like == DType::boolean) return std::holds_alternative<bool>(value) && domain == Domain::any;
  const bool whole_only = kIntegers.contains(like);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return within_domain(static_cast<double>(*whole));
  if (const auto* real = std::get_if<double>(&value)) return !whole_only && within_domain(*real);
  const auto* unknown = std::get_if<Unknown>(&value);
  return unknown != nullptr && domain == Domain::any && (!whole_only || unknown->dtype == DType::int64);
}

}  // namespace

const Variable* OperandPicker::pick_variable(const std::function<bool(const Value&)>& fits) {
  std::vector<const Variable*> candidates;
  std::vector<double> weights;
  for (const auto* variables : {&builder_->state().variables(), &builder_->state().slots()}) {
    for (const Variable& variable : *variables) {
      if (hidden_.contains(variable.name) || !fits(variable.value)) continue;
      candidates.push_back(&variable);
      weights.push_back(variable.origin != kNoOperator && !builder_->is_read(variable.name) ? kUnreadWeight : 1);
    }
  }
  return candidates.empty() ? nullptr : candidates[rng_->weighted(weights) % candidates.size()];
}

void OperandPicker::hide_results() {
  for (const Variable& variable : builder_->state().variables()) {
    if (variable.origin != kNoOperator) hidden_.insert(variable.name);
  }
}

Chosen OperandPicker::tensor(const Wanted& wanted) {
  const Variable* variable = preferred_ ? builder_->state().find(*std::exchange(preferred_, std::nullopt)) : nullptr;
  if (variable == nullptr || !fits(variable->value, wanted)) {
    const auto inputs = static_cast<double>(builder_->call().arguments.size() + builder_->program().slots.size());
    const bool is_second_operand = wanted.shape || wanted.broadcasts_with;
    const bool wants_new =
        swarm_->own_inputs || rng_->chance(std::max(kLeastNewInputChance, kNewInputChance / std::max(inputs, 1.0) *
                                                                              (is_second_operand ? 1 : 0.4)));
    variable = wants_new ? nullptr : pick_variable([&](const Value& value) { return fits(value, wanted); });
  }
  if (variable == nullptr) variable = builder_->state().find(add_input(make_tensor(wanted)).name);
  return {.ref = {variable->name}, .tensor = std::get<Tensor>(variable->value)};
}

Ints OperandPicker::broadcastable_to(Ints shape, int min_rank) {
  if (rng_->chance(0.75)) return shape;
  shape.erase(shape.begin(), shape.begin() + rng_->between(0, std::ssize(shape) - min_rank));
  for (std::int64_t& size : shape) size = rng_->chance(0.3) ? 1 : size;
  return shape;
}

TensorSpec OperandPicker::make_tensor(const Wanted& wanted) {
  TensorSpec spec{.dtype = dtype(wanted.dtypes)};
  if (wanted.shape) {
    spec.shape = *wanted.shape;
  } else if (wanted.broadcasts_with) {
    spec.shape = broadcastable_to(*wanted.broadcasts_with, wanted.min_rank);
  } else {
    spec.shape = shape(wanted.min_rank, wanted.max_rank);
    if (!wanted.nonempty && !spec.shape.empty() && rng_->chance(swarm_->empty)) rng_->pick(spec.shape) = 0;
  }
  // A rule may ask for a shape that cannot be. It will refuse the stand-in.
  if (std::ranges::any_of(spec.shape, [](std::int64_t size) { return size < 0; }) ||
      numel(spec.shape) > 2 * kMostElements) {
    spec.shape.clear();
  }
  spec.values = draw_values(*rng_, {.dtype = spec.dtype,
                                    .elements = numel(spec.shape),
                                    .style = swarm_->data,
                                    .domain = wanted.domain,
                                    .bound = wanted.bound});
  spec.requires_grad = kFloats.contains(spec.dtype) && rng_->chance(swarm_->requires_grad);
  if (rng_->chance(swarm_->layouts)) {
    const std::vector<Layout> layouts = layouts_for(spec);
    spec.layout = rng_->pick(layouts);
    if (spec.layout == Layout::expanded && wanted.domain == Domain::distinct_index) spec.layout = Layout::contiguous;
  }
  return spec;
}

Operand OperandPicker::scalar(DType like, Domain domain) {
  const Variable* variable = pick_variable([&](const Value& value) { return fits(value, like, domain); });
  if (variable != nullptr && rng_->chance(builder_->is_read(variable->name) ? 0.3 : 0.9)) return Ref{variable->name};
  return std::visit(
      [&](auto literal) {
        return rng_->chance(swarm_->python_values) ? Operand(add_input(literal)) : Operand(literal);
      },
      draw_scalar(*rng_, like, domain, swarm_->data));
}

Ref OperandPicker::state(const std::function<bool(const Value&)>& fits, const Argument& initial) {
  const Variable* variable = pick_variable(fits);
  return variable != nullptr && rng_->chance(0.8) ? Ref{variable->name} : add_input(initial);
}

Ref OperandPicker::add_input(const Argument& initial) {
  const bool slot_only = std::holds_alternative<Layer>(initial) || std::holds_alternative<AutocastObject>(initial);
  const double share =
      std::holds_alternative<TensorSpec>(initial) && !swarm_->module ? swarm_->slots / 3 : swarm_->slots;
  return slot_only || rng_->chance(share) ? add_slot(initial) : builder_->add_argument(initial);
}

Ref OperandPicker::add_slot(const Argument& initial) {
  using enum Place;
  if (std::holds_alternative<Layer>(initial)) return builder_->add_slot(submodule, initial);
  if (std::holds_alternative<AutocastObject>(initial)) return builder_->add_slot(global, initial);

  const auto* tensor = std::get_if<TensorSpec>(&initial);
  if (swarm_->module && rng_->chance(0.85)) {
    if (tensor == nullptr) return builder_->add_slot(module_attribute, initial);
    TensorSpec held = *tensor;
    held.layout = held.layout == Layout::expanded ? Layout::contiguous : held.layout;
    held.requires_grad = kFloats.contains(held.dtype) && numel(held.shape) > 0 && rng_->chance(0.6);
    return builder_->add_slot(held.requires_grad ? parameter : buffer, held);
  }
  return builder_->add_slot(rng_->one_of({global, global, closure, default_argument, class_attribute, object_attribute,
                                          list_item, dict_item}),
                            initial);
}

std::int64_t OperandPicker::size() { return rng_->chance(0.9) ? rng_->pick(swarm_->sizes) : rng_->between(1, 6); }

Ints OperandPicker::shape(int min_rank, int max_rank) {
  Ints shape = swarm_->shape;
  const auto rank = std::ssize(shape);
  if (rank < min_rank || rank > max_rank || rng_->chance(0.2)) {
    shape.resize(std::clamp<std::int64_t>(rank + rng_->between(-1, 1), min_rank, max_rank));
    // The swarm's sizes may be large, so that only the last two dimensions can afford them.
    for (const auto& [dim, extent] : std::views::enumerate(shape))
      extent = dim + 2 < std::ssize(shape) ? rng_->between(1, 3) : size();
  }
  if (swarm_->long_size > 0 && !shape.empty() && rng_->chance(0.8)) {
    for (std::int64_t& extent : shape) extent = std::min<std::int64_t>(extent, shape.size() > 2 ? 2 : 4);
    shape[swarm_->long_size % 2 == 0 ? 0 : shape.size() - 1] = swarm_->long_size;
    for (std::int64_t& extent : shape)
      extent = extent != swarm_->long_size && numel(shape) > kMostElements ? 1 : extent;
  }
  return shape;
}

DType OperandPicker::dtype(DTypeSet among) {
  if (swarm_->aim != nullptr && !(among & swarm_->aim->dtypes).empty()) among = among & swarm_->aim->dtypes;
  const DType favourite = swarm_->dtypes[rng_->chance(0.8) ? 0 : rng_->below(swarm_->dtypes.size())];
  if (among.contains(favourite)) return favourite;
  return among.contains(swarm_->dtypes.back()) && rng_->chance(0.7) ? swarm_->dtypes.back() : draw_dtype(*rng_, among);
}

}  // namespace stalemate
