#include <algorithm>
#include <ranges>
#include <set>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/passes.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

// The least size that Dynamo does not specialise on, and one that fills any vector of floats and leaves a tail.
constexpr std::int64_t kSmallSize = 2;
constexpr std::int64_t kVectorSize = 17;

// As many values as fit on one line of a reproducer.
constexpr std::size_t kFewValues = 6;

// The tensors that one parameter or slot holds over the history.
std::vector<TensorSpec*> tensors_named(Case& subject, const Name& name) {
  std::vector<Argument*> held;
  const std::vector<Name>& parameters = subject.program.main.parameters;
  const auto index = static_cast<std::size_t>(std::ranges::find(parameters, name) - parameters.begin());
  for (Call* call : steps_of<Call>(subject)) {
    if (index < call->arguments.size()) held.push_back(&call->arguments[index]);
  }
  for (Slot& slot : subject.program.slots) {
    if (slot.name == name) held.push_back(&slot.initial);
  }
  for (SetSlot* step : steps_of<SetSlot>(subject)) {
    if (step->slot == name) held.push_back(&step->value);
  }
  return of_type<TensorSpec>(held);
}

// One edit for each parameter and slot.
void edit_each_input(const Program& program, Edits& edits, const std::function<void(TensorSpec&)>& change) {
  std::vector<Name> names = program.main.parameters;
  for (const Slot& slot : program.slots) names.push_back(slot.name);
  for (const Name& name : names) {
    edits.emplace_back([=](Case& subject) {
      for (TensorSpec* tensor : tensors_named(subject, name)) change(*tensor);
    });
  }
}

// Each call passes what the slot would have held.
void turn_slot_into_parameter(Case& subject, const Name& name) {
  const Argument initial = find_slot(subject.program, name)->initial;
  Argument held = initial;
  for (Step& step : subject.history) {
    if (const auto* set = std::get_if<SetSlot>(&step); set != nullptr && set->slot == name) held = set->value;
    if (std::holds_alternative<Restart>(step)) held = initial;
    auto* call = std::get_if<Call>(&step);
    if (call == nullptr) continue;
    for (Argument& argument : call->arguments) {
      if (const auto* ref = std::get_if<Ref>(&argument); ref != nullptr && ref->name == name) argument = held;
    }
    call->arguments.push_back(held);
  }
  subject.program.main.parameters.push_back(name);
  remove_slot(subject, name);
}

void turn_slot_into_global(Case& subject, const Name& name) {
  const auto slot = std::ranges::find(subject.program.slots, name, &Slot::name);
  if (slot != subject.program.slots.end()) slot->place = Place::global;
}

void turn_parameter_into_literal(Case& subject, const Name& name) {
  Function& main = subject.program.main;
  const auto index = static_cast<std::size_t>(std::ranges::find(main.parameters, name) - main.parameters.begin());
  if (index == main.parameters.size()) return;
  std::visit(
      [&]<class Held>(const Held& value) {
        if constexpr (std::is_arithmetic_v<Held> || std::is_same_v<Held, None>) substitute(subject, main, name, value);
      },
      steps_of<Call>(subject).back()->arguments[index]);
}

Edit replace_dtype(DType before, DType after) {
  return [=](Case& subject) {
    for (DType* dtype : dtypes_of(subject)) {
      if (*dtype == before) *dtype = after;
    }
  };
}

// An operand that equals the size may or may not mean it, so operands follow only if the case is invalid otherwise.
Edit replace_size(std::int64_t before, std::int64_t after) {
  return [=](Case& subject) {
    for (TensorSpec* tensor : tensors_of(subject)) std::ranges::replace(tensor->shape, before, after);
    const Case inputs_only = subject;
    for (Statement* apply : applies_of(subject)) {
      for (Ints* sizes : of_type<Ints>(apply->operands)) std::ranges::replace(*sizes, before, after);
    }
    if (is_valid(subject)) return;
    for (Statement* apply : applies_of(subject)) {
      for (Operand& operand : apply->operands) {
        if (auto* size = std::get_if<std::int64_t>(&operand); size != nullptr && *size == before) *size = after;
      }
    }
    if (!is_valid(subject)) subject = inputs_only;
  };
}

void drop_leading_dimension(Case& subject) {
  std::size_t rank = 2;
  for (const TensorSpec* tensor : tensors_of(subject)) rank = std::max(rank, tensor->shape.size());
  for (TensorSpec* tensor : tensors_of(subject)) {
    if (tensor->shape.size() == rank) erase_at(tensor->shape, 0);
  }
}

// For a pointwise bug, the values at the worst element are all that it takes.
void keep_value_at(TensorSpec& tensor, const Ints& index) {
  if (tensor.shape.size() > index.size() || numel(tensor.shape) == 0 || tensor.values.size() <= kFewValues) return;
  std::int64_t flat = 0;
  auto coordinate = index.end() - std::ssize(tensor.shape);
  for (const std::int64_t size : tensor.shape) flat = (flat * size) + (*coordinate++ % size);
  tensor.values = {tensor.values[static_cast<std::size_t>(flat) % tensor.values.size()]};
}

// Such a call reads out of bounds if a size or an index changes, and its result then means nothing.
bool has_trusting_call(const Program& program) {
  return std::ranges::any_of(statements_of(program), [](const Statement* each) {
    return form_of(*each) == Form::direct && trusts_its_operands(each->op);
  });
}

void count_up(TensorSpec& tensor) {
  const bool plain =
      std::ranges::all_of(tensor.values, [](Number value) { return std::holds_alternative<std::int64_t>(value); });
  if (plain && tensor.values.size() <= kFewValues) return;
  tensor.values = tensor.dtype == DType::boolean ? std::vector<Number>{1, 0, 0} : std::vector<Number>{1, 2, 3};
}

}  // namespace

Edits simplify_inputs(const FailingCase& failing) {
  const Program& program = failing.subject.program;
  Edits edits;
  for (std::size_t index = 0; index < program.main.parameters.size(); ++index) {
    edits.emplace_back([=](Case& subject) {
      for (Call* call : steps_of<Call>(subject)) separate_argument(*call, index);
    });
  }
  edit_each_input(program, edits, [](TensorSpec& tensor) { tensor.layout = Layout::contiguous; });
  edit_each_input(program, edits, [](TensorSpec& tensor) { tensor.marks.clear(); });
  edit_each_input(program, edits, [](TensorSpec& tensor) { tensor.requires_grad = false; });
  for (const Slot& slot : program.slots) {
    edits.emplace_back([name = slot.name](Case& subject) { turn_slot_into_parameter(subject, name); });
    edits.emplace_back([name = slot.name](Case& subject) { turn_slot_into_global(subject, name); });
    edits.emplace_back([name = slot.name](Case& subject) { turn_parameter_into_literal(subject, name); });
  }
  for (const Name& name : program.main.parameters) {
    edits.emplace_back([=](Case& subject) { turn_parameter_into_literal(subject, name); });
  }
  return edits;
}

Edits simplify_dtypes(const FailingCase& failing) {
  Case copy = failing.subject;
  std::set<DType> present;
  for (const DType* dtype : dtypes_of(copy)) present.insert(*dtype);
  Edits edits;
  for (const DType dtype : present) {
    edits.push_back(replace_dtype(dtype, DType::float32));
    if (kIntegers.contains(dtype)) edits.push_back(replace_dtype(dtype, DType::int64));
  }
  return edits;
}

Edits simplify_values(const FailingCase& failing) {
  const Program& program = failing.subject.program;
  Edits edits;
  if (has_trusting_call(program)) {
    edit_each_input(program, edits, [](TensorSpec& tensor) {
      if (kFloats.contains(tensor.dtype)) count_up(tensor);
    });
    return edits;
  }
  edit_each_input(program, edits, count_up);
  if (const auto& elements = failing.divergence.elements; elements && !elements->worst.empty()) {
    edit_each_input(program, edits,
                    [index = elements->worst.front().index](TensorSpec& tensor) { keep_value_at(tensor, index); });
  }
  edit_each_input(program, edits,
                  [](TensorSpec& tensor) { tensor.values.resize(std::min(tensor.values.size(), kFewValues)); });
  return edits;
}

Edits shrink_shapes(const FailingCase& failing) {
  if (has_trusting_call(failing.subject.program)) return {};
  Case copy = failing.subject;
  std::set<std::int64_t> sizes;
  for (const TensorSpec* tensor : tensors_of(copy)) sizes.insert(tensor->shape.begin(), tensor->shape.end());
  for (const Statement* apply : applies_of(copy)) {
    if (find_operator(apply->op)->family != Family::factory) continue;
    for (const Ints* shape : of_type<Ints>(apply->operands)) sizes.insert(shape->begin(), shape->end());
  }
  Edits edits = {drop_leading_dimension, drop_leading_dimension};
  for (const std::int64_t size : sizes | std::views::reverse) {
    if (size > kSmallSize + 1) edits.push_back(replace_size(size, kSmallSize));
    if (size > 2 * kVectorSize) edits.push_back(replace_size(size, kVectorSize));
  }
  return edits;
}

}  // namespace stalemate
