// Changes to one part of a case that keep the other parts in step with it. The result may still be invalid.
#pragma once

#include <cstddef>
#include <functional>
#include <ranges>
#include <type_traits>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/ir/walk.hpp"

namespace stalemate {

template <class Element>
void erase_at(std::vector<Element>& elements, std::size_t index) {
  if (index < elements.size()) elements.erase(elements.begin() + static_cast<std::ptrdiff_t>(index));
}

// What these variants, or pointers to variants, hold of one type, in order.
template <class Wanted>
auto of_type(auto&& variants) {
  const auto held = []<class Each>(Each& each) {
    if constexpr (std::is_pointer_v<Each>)
      return std::get_if<Wanted>(each);
    else
      return std::get_if<Wanted>(&each);
  };
  auto found = variants | std::views::transform(held) | std::ranges::to<std::vector>();
  std::erase(found, nullptr);
  return found;
}

// Without a predicate, every step of the type goes.
template <class StepType>
void erase_steps(Case& subject, const std::function<bool(const StepType&)>& should_go = nullptr) {
  std::erase_if(subject.history, [&](const Step& step) {
    const auto* match = std::get_if<StepType>(&step);
    return match != nullptr && (!should_go || should_go(*match));
  });
}

// The index of the latest Call at or before this step.
std::size_t call_of(const Case& subject, std::size_t step);

// Every argument of every call, and every value that a slot is given.
std::vector<Argument*> arguments_of(Case& subject);
std::vector<TensorSpec*> tensors_of(Case& subject);

// Those of these statements that apply an operator.
template <class StatementPointer>
std::vector<StatementPointer> applies_among(std::vector<StatementPointer> statements) {
  std::erase_if(statements, [](const Statement* statement) { return form_of(*statement) != Form::apply; });
  return statements;
}

// Every statement that applies an operator, those of twins included.
std::vector<Statement*> applies_of(Case& subject);

std::vector<Statement*> direct_calls_of(Case& subject);

// The dtypes of the tensors above, and those that operators take as operands.
std::vector<DType*> dtypes_of(Case& subject);

// A Backward keeps those of its results that remain, and goes if none does.
void set_results(Case& subject, std::vector<Name> results);

// Makes an argument that aliases another into a tensor of its own.
void separate_argument(Call& call, std::size_t argument);

// Marks as dynamic each dimension of `call` in which `other` differs.
void mark_resized(Call& call, const Call& other);

void remove_slot(Case& subject, const Name& name);
void remove_definition(Case& subject, const Name& name);  // Of a parameter, a slot or a helper.

// Puts `replacement` where the statement was.
void splice(Block& block, const Statement* statement, Block replacement);

// Whatever read `name` in this function, or in a twin of it, reads `value` instead. A literal goes only where one can.
void substitute(Case& subject, Function& function, const Name& name, const Operand& value);

// Under plain torch.compile, without the settings that the new backend would ignore.
Case on_backend(Case subject, std::string backend);

// Numbers parameters, variables, slots and helpers from zero, and drops the values that no element uses.
Case canonical(Case subject);

}  // namespace stalemate
