#include "fuzz/generation/variation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "corpus/operators/tensors.hpp"
#include "corpus/overloaded.hpp"
#include "fuzz/generation/data.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

bool unchanged(Rng& /*rng*/, Call& /*call*/) { return false; }

template <class Predicate>
std::optional<std::size_t> pick_argument(Rng& rng, const Call& call, Predicate accept) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    if (accept(call.arguments[index])) indices.push_back(index);
  }
  return indices.empty() ? std::nullopt : std::optional(rng.pick(indices));
}

// Applies `edit` to one tensor argument that `accept`s, the same one each time.
template <class Predicate, class Edit>
CallChange change_of_tensor(Rng& rng, const Call& call, Predicate accept, Edit edit) {
  const auto index = pick_argument(rng, call, [&](const Argument& argument) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    return tensor != nullptr && accept(*tensor);
  });
  if (!index) return unchanged;
  return [index = *index, edit](Rng& later, Call& changed) {
    auto* tensor = std::get_if<TensorSpec>(&changed.arguments[index]);
    return tensor != nullptr && edit(later, *tensor, changed);
  };
}

// The program may rely on the old values being indices, divisors or probabilities, so the new ones are of their kind.
void redraw(Rng& rng, TensorSpec& tensor, DataStyle style) {
  const Bounds bounds = tensor_of(tensor).bounds;
  if (kIntegers.contains(tensor.dtype) && bounds.low >= 0) {
    rng.shuffle(tensor.values);
    return;
  }
  Domain domain = Domain::any;
  for (const Domain narrower : {Domain::positive, Domain::unit}) {
    if (tensor.dtype != DType::boolean && within(bounds, narrower)) domain = narrower;
  }
  tensor.values =
      draw_values(rng, {.dtype = tensor.dtype, .elements = numel(tensor.shape), .style = style, .domain = domain});
}

bool relayout(Rng& rng, TensorSpec& tensor) {
  std::vector<Layout> layouts = layouts_for(tensor);
  std::erase(layouts, tensor.layout);
  tensor.layout = tensor.layout != Layout::contiguous && rng.chance(0.5) ? Layout::contiguous : rng.pick(layouts);
  return true;
}

void recast(TensorSpec& tensor, DType dtype) {
  tensor.dtype = dtype;
  tensor.requires_grad = tensor.requires_grad && kFloats.contains(dtype);
  if (tensor.layout == Layout::conjugate && !kComplex.contains(dtype)) tensor.layout = Layout::contiguous;
  if ((kFloats | kComplex).contains(dtype)) return;
  for (Number& value : tensor.values) {
    const double number = std::visit([](auto any) { return static_cast<double>(any); }, value);
    const auto whole = std::isfinite(number) ? static_cast<std::int64_t>(std::clamp(number, -100.0, 100.0)) : 1;
    const std::int64_t fitting = dtype == DType::uint8 ? std::abs(whole) : whole;
    value = dtype == DType::boolean ? std::abs(whole) % 2 : fitting;
  }
}

DType neighbour_of(Rng& rng, DType dtype) {
  DTypeSet kind = kFloats.contains(dtype) ? kFloats : kIntegers;
  if (kComplex.contains(dtype)) kind = kComplex;
  return draw_dtype(rng, (rng.chance(0.8) ? kind : kReal) - DTypeSet{dtype});
}

// 1, 1.0 and True are equal and hash alike, as are 0.0 and -0.0.
template <class Variant>
Variant vary_number(Rng& rng, double number, bool whole) {
  if (number == 0 && !whole && rng.chance(0.7)) return -number;
  if (number == std::trunc(number) && std::abs(number) < 1e6 && rng.chance(0.12)) {
    if (whole && (number == 0 || number == 1) && rng.chance(0.3)) return number == 1;
    return whole ? Variant(number) : Variant(static_cast<std::int64_t>(number));
  }
  if (whole)
    return static_cast<std::int64_t>(std::clamp(number, -1e6, 1e6)) + rng.one_of<std::int64_t>({1, 1, 2, 3, -1, -2});
  if (!std::isfinite(number)) return 1.5;
  return rng.one_of({number + 1, number + 0.5, number / 2 + 0.125, 2 * number + 0.25, -number - 0.5});
}

Operand vary(Rng& rng, const Operand& operand) {
  return std::visit(
      Overloaded{
          [](bool flag) -> Operand { return !flag; },
          [&](std::int64_t number) { return vary_number<Operand>(rng, static_cast<double>(number), true); },
          [&](double number) { return vary_number<Operand>(rng, number, false); },
          [&](DType dtype) -> Operand { return neighbour_of(rng, dtype); },
          [&](Ints numbers) -> Operand {
            if (numbers.size() > 1 && rng.chance(0.6)) {
              std::swap(rng.pick(numbers), rng.pick(numbers));
            } else if (!numbers.empty()) {
              rng.pick(numbers) += rng.one_of({1, -1});
            }
            return numbers;
          },
          [&](Refs refs) -> Operand {
            rng.shuffle(refs);
            return refs;
          },
          [](const auto& other) -> Operand { return other; },
      },
      operand);
}

// The tensor that an argument is or aliases.
std::optional<TensorSpec> spec_of(const Call& call, std::size_t index) {
  const Argument& argument = call.arguments[index];
  if (const auto* tensor = std::get_if<TensorSpec>(&argument)) return *tensor;
  if (const auto* same = std::get_if<Same>(&argument)) return spec_of(call, same->argument);
  const auto* overlap = std::get_if<Overlap>(&argument);
  std::optional<TensorSpec> base = overlap != nullptr ? spec_of(call, overlap->argument) : std::nullopt;
  if (base) base->shape.at(0) = overlap->rows;
  return base;
}

bool can_overlap(const TensorSpec& base, const TensorSpec& other) {
  return base.layout == Layout::contiguous && !base.requires_grad && !base.shape.empty() && numel(base.shape) > 0 &&
         std::ranges::equal(base.shape | std::views::drop(1), other.shape | std::views::drop(1)) &&
         base.shape.size() == other.shape.size();
}

}  // namespace

Argument vary(Rng& rng, const Argument& argument) {
  return std::visit(
      Overloaded{
          [](bool flag) -> Argument { return !flag; },
          [&](std::int64_t number) { return vary_number<Argument>(rng, static_cast<double>(number), true); },
          [&](double number) { return vary_number<Argument>(rng, number, false); },
          [&](TensorSpec tensor) -> Argument {
            redraw(rng, tensor, DataStyle::exact);
            if (rng.chance(0.2)) relayout(rng, tensor);
            if (rng.chance(0.2)) recast(tensor, neighbour_of(rng, tensor.dtype));
            return tensor;
          },
          [&](Container container) -> Argument {
            rng.pick(container.items) += 1;
            if (rng.chance(0.4)) container.items.push_back(rng.between(0, 5));
            if (rng.chance(0.4)) rng.shuffle(container.items);
            return container;
          },
          [](const AutocastObject& object) -> Argument {
            return AutocastObject{object.dtype == DType::float16 ? DType::bfloat16 : DType::float16};
          },
          [](const auto& other) -> Argument { return other; },
      },
      argument);
}

Statement vary(Rng& rng, Statement apply) {
  const Operator& row = *operator_of(apply);
  std::vector<Operand*> refs;
  std::vector<Operand*> literals;
  for (Operand& operand : apply.operands) {
    if (std::holds_alternative<Ref>(operand)) {
      refs.push_back(&operand);
    } else if (!std::holds_alternative<None>(operand) && !std::holds_alternative<Word>(operand)) {
      literals.push_back(&operand);
    }
  }
  if (!literals.empty() && rng.chance(0.75)) {
    Operand& literal = *rng.pick(literals);
    literal = vary(rng, literal);
  } else if (refs.size() > 1 && rng.chance(0.5)) {
    std::swap(*refs[0], *refs[1]);
  } else if (const Operator* sibling = rng.pick(rows_of(row.family));
             arity(*sibling, apply.spelling) == apply.operands.size()) {
    apply.op = sibling->name;
  }
  return apply;
}

bool change_values(Rng& rng, Call& call) {
  const auto style = rng.weighted<DataStyle>({{3, DataStyle::exact}, {3, DataStyle::ordinary}, {4, DataStyle::edges}});
  const auto tensors = of_type<TensorSpec>(call.arguments);
  for (TensorSpec* tensor : tensors) redraw(rng, *tensor, style);
  return !tensors.empty();
}

bool shuffle_values(Rng& rng, Call& call) {
  for (TensorSpec* tensor : of_type<TensorSpec>(call.arguments)) rng.shuffle(tensor->values);
  return true;
}

bool is_python_value(const Argument& argument) {
  return std::holds_alternative<Container>(argument) || is_number(argument);
}

CallChange change_of_python_value(Rng& rng, const Call& call) {
  const auto index = pick_argument(rng, call, is_python_value);
  if (!index) return unchanged;
  return [index = *index](Rng& later, Call& changed) {
    changed.arguments[index] = vary(later, changed.arguments[index]);
    return true;
  };
}

void resize(Call& call, std::int64_t before, std::int64_t after) {
  for (Argument& argument : call.arguments) {
    if (auto* tensor = std::get_if<TensorSpec>(&argument)) std::ranges::replace(tensor->shape, before, after);
    if (auto* overlap = std::get_if<Overlap>(&argument); overlap != nullptr && overlap->rows == before)
      overlap->rows = after;
  }
}

CallChange change_of_size(Rng& rng, const Call& call) { return change_of_this_size(rng, call, std::nullopt); }

CallChange change_of_this_size(Rng& rng, const Call& call, std::optional<std::int64_t> size) {
  std::vector<std::pair<std::size_t, std::size_t>> dims;  // An argument, and one of its dimensions.
  for (const auto& [index, argument] : std::views::enumerate(call.arguments)) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    for (std::size_t dim = 0; tensor != nullptr && dim < tensor->shape.size(); ++dim) {
      if (!size || tensor->shape[dim] == size) dims.emplace_back(index, dim);
    }
  }
  if (dims.empty()) return unchanged;
  return [chosen = rng.pick(dims), changes = 0](Rng& later, Call& changed) mutable {
    auto* tensor = std::get_if<TensorSpec>(&changed.arguments[chosen.first]);
    if (tensor == nullptr) return false;
    const std::int64_t before = tensor->shape[chosen.second];
    // Symbolic code assumes that a size is above 1, and may depend on its differing from the others. By the third
    // change it has been made and reused, and it is time to break those assumptions.
    const double boundary = ++changes >= 3 ? 1 : 0.1;
    const auto drawn = later.weighted<std::int64_t>({{4, before + later.between(1, 5)},
                                                     {4, draw_size(later)},
                                                     {5 * boundary, 1},
                                                     {2 * boundary, 0},
                                                     {2 * boundary, later.pick(tensor->shape)}});
    const std::int64_t after = drawn == before ? before + 1 : drawn;
    tensor->shape[chosen.second] = after;
    if (before != 1) resize(changed, before, after);
    return true;
  };
}

CallChange change_of_dtype(Rng& rng, const Call& call) {
  return change_of_tensor(
      rng, call, [](const TensorSpec&) { return true; },
      [](Rng& later, TensorSpec& chosen, Call& changed) {
        const DType before = chosen.dtype;
        const DType after = neighbour_of(later, before);
        const bool all = later.chance(0.8);
        for (TensorSpec* tensor : of_type<TensorSpec>(changed.arguments)) {
          if (tensor->dtype == before && (all || tensor == &chosen)) recast(*tensor, after);
        }
        return true;
      });
}

CallChange change_of_layout(Rng& rng, const Call& call) {
  return change_of_tensor(
      rng, call, [](const TensorSpec& tensor) { return numel(tensor.shape) > 1; },
      [](Rng& later, TensorSpec& chosen, Call&) { return relayout(later, chosen); });
}

CallChange change_of_requires_grad(Rng& rng, const Call& call) {
  return change_of_tensor(
      rng, call, [](const TensorSpec& tensor) { return kFloats.contains(tensor.dtype); },
      [](Rng&, TensorSpec& chosen, Call&) {
        chosen.requires_grad = !chosen.requires_grad;
        return true;
      });
}

// Moves a pair of arguments between being separate, being one tensor, and overlapping at various offsets.
CallChange change_of_aliasing(Rng& rng, const Call& call) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t second = 0; second < call.arguments.size(); ++second) {
    const std::optional<TensorSpec> other = spec_of(call, second);
    for (std::size_t first = 0; other && first < second; ++first) {
      const auto* base = std::get_if<TensorSpec>(&call.arguments[first]);
      if (base != nullptr && base->dtype == other->dtype &&
          (base->shape == other->shape || can_overlap(*base, *other))) {
        pairs.emplace_back(first, second);
      }
    }
  }
  if (pairs.empty()) return unchanged;
  return [pair = rng.pick(pairs)](Rng& later, Call& changed) {
    const auto [first, second] = pair;
    const auto* base = std::get_if<TensorSpec>(&changed.arguments[first]);
    std::optional<TensorSpec> other = spec_of(changed, second);
    if (base == nullptr || !other) return false;
    Argument& argument = changed.arguments[second];
    const std::size_t choice =
        later.weighted({std::holds_alternative<TensorSpec>(argument) ? 0.0 : 2.0,
                        std::holds_alternative<Same>(argument) || base->shape != other->shape ? 0.0 : 1.5,
                        can_overlap(*base, *other) ? 2.0 : 0.0});
    if (choice == 0) {
      redraw(later, *other, DataStyle::exact);
      argument = *other;
    }
    if (choice == 1) argument = Same{first};
    if (choice == 2)
      argument = Overlap{.argument = first,
                         .start = later.between(0, std::min<std::int64_t>(base->shape[0], 3)),
                         .rows = other->shape[0]};
    return choice <= 2;
  };
}

// Passes a tensor that the program also reaches through a slot, and then a separate one like it.
CallChange change_of_identity(Rng& rng, const Call& call, const Program& program) {
  std::vector<std::pair<std::size_t, const Slot*>> pairs;
  for (const Slot& slot : program.slots) {
    const auto* held = std::get_if<TensorSpec>(&slot.initial);
    for (std::size_t index = 0; held != nullptr && index < call.arguments.size(); ++index) {
      const auto* passed = std::get_if<TensorSpec>(&call.arguments[index]);
      const auto* ref = std::get_if<Ref>(&call.arguments[index]);
      if (passed != nullptr ? passed->dtype == held->dtype && passed->shape == held->shape
                            : ref != nullptr && ref->name == slot.name) {
        pairs.emplace_back(index, &slot);
      }
    }
  }
  if (pairs.empty()) return unchanged;
  const auto chosen = rng.pick(pairs);
  return [index = chosen.first, slot = *chosen.second](Rng& later, Call& changed) {
    TensorSpec separate = std::get<TensorSpec>(slot.initial);
    redraw(later, separate, DataStyle::exact);
    Argument& argument = changed.arguments[index];
    argument = std::holds_alternative<Ref>(argument) ? Argument(separate) : Argument(Ref{slot.name});
    return true;
  };
}

bool add_mark(Rng& rng, Call& call) {
  const auto mark = [](Rng& later, TensorSpec& chosen, Call&) {
    using enum MarkKind;
    chosen.marks = {
        {.kind = later.weighted<MarkKind>({{3, dynamic}, {4, maybe_dynamic}, {2, unbacked}, {1, is_static}}),
         .dim = later.between(0, std::ssize(chosen.shape) - 1)}};
    return true;
  };
  return change_of_tensor(rng, call, [](const TensorSpec& tensor) { return numel(tensor.shape) > 1; }, mark)(rng, call);
}

}  // namespace stalemate
