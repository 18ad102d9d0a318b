// Where the model answers "unknown": direct calls, transforms, general Python, and the operators that read what that
// makes. Eager decides what they give. The model only keeps from Python whatever is left open or rounding can move.
#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {

std::optional<Sort> sort_of_value(const Value& value) {
  if (const auto* unpredicted = std::get_if<Unpredicted>(&value)) return unpredicted->sort;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return sort_of_literal(*whole);
  if (std::holds_alternative<bool>(value)) return Sort::boolean;
  if (std::holds_alternative<double>(value)) return Sort::real;
  const auto* tensor = std::get_if<Tensor>(&value);
  const bool is_ordinary = tensor != nullptr && (kFloats - kHalves).contains(tensor->dtype) &&
                           !std::ranges::contains(tensor->shape, kUnknownSize);
  return is_ordinary ? std::optional(Sort::tensor) : std::nullopt;
}

void Interpreter::run_python(const Statement& statement) {
  std::vector<Operand> read;
  const auto check_operands = [&](const Statement& each) {
    for (const auto& [operand, hole] : std::views::zip(each.operands, find_python_row(each.op)->operands)) {
      const auto* ref = std::get_if<Ref>(&operand);
      // The setup's variables and those of a block have been checked as part of the case's form.
      const Variable* variable = ref == nullptr ? nullptr : find(ref->name);
      if (variable == nullptr) continue;
      if (!hole.accepted.contains(sort_of_value(variable->value).value_or(Sort::outcome)))
        throw Invalid(fmt::format("{} cannot take {}", each.op, ref->name));
      read.push_back(operand);
    }
  };
  check_operands(statement);
  for (const Block& block : statement.blocks) {
    for (const Statement* inner : statements_of(block)) check_operands(*inner);
  }
  ++effects_;
  const int index = static_cast<int>(trace_.size());
  trace_.push_back({.inputs = inputs_of(read), .has_effect = true});
  const std::vector<ResultHole> holes = find_python_row(statement.op)->results_when(statement.spelling);
  for (const auto& [name, hole] : std::views::zip(statement.results, holes)) {
    if (!hole.local) bind(name, Unpredicted{hole.sort}, index);
  }
}

// No operator of the table can read its results, nor any tensor after it may have written to one.
void Interpreter::run_direct(const Statement& call) {
  const bool is_transform = form_of(call) == Form::transform;
  const std::vector<Operand> operands(call.operands.begin() + static_cast<int>(is_transform), call.operands.end());
  const bool may_write = is_transform || is_write(call);
  const int index = static_cast<int>(trace_.size());
  trace_.push_back({.inputs = inputs_of(operands), .has_effect = may_write});
  effects_ += static_cast<int>(may_write);
  for (std::vector<Variable>* variables : {&variables_, &callers_, &slots_}) {
    for (Variable& variable : *variables) {
      if (may_write && std::holds_alternative<Tensor>(variable.value)) variable.value = Unpredicted{};
    }
  }
  for (const Name& result : call.results) bind(result, Unpredicted{}, index);
}

// False if the model knows every operand. A pointwise operator on floats is defined whatever they are.
bool Interpreter::run_unpredicted(const Statement& apply, const Operator& row, std::span<const Value> operands) {
  if (std::ranges::none_of(operands, [](const Value& each) { return std::holds_alternative<Unpredicted>(each); }))
    return false;
  const auto fits = [](const Value& each) {
    return (kNumberSorts | Sorts{Sort::tensor}).contains(sort_of_value(each).value_or(Sort::outcome));
  };
  if (row.family != Family::pointwise || is_write(apply) || !std::ranges::all_of(operands, fits))
    throw Invalid(fmt::format("{} may be undefined on what general Python makes", apply.op));
  trace_.push_back({.use = {.row = &row, .spelling = apply.spelling}, .inputs = inputs_of(apply.operands)});
  bind(apply.results.front(), Unpredicted{Sort::tensor}, static_cast<int>(trace_.size()) - 1);
  return true;
}

void Interpreter::check_python_call(CallPrediction& prediction) const {
  prediction.may_raise = has_python(*program_) || has_direct_calls(*program_);
  if (!has_python(*program_) || prediction.raises) return;
  bool has_graph = false;
  for (const auto& [name, value] : std::views::zip(program_->main.results, prediction.results)) {
    const auto* unpredicted = std::get_if<Unpredicted>(&value);
    if (unpredicted != nullptr && !is_comparable(unpredicted->sort))
      throw Invalid(fmt::format("{} is returned, and cannot be compared", name));
    has_graph |= (std::holds_alternative<Tensor>(value) || sort_of_value(value) == Sort::tensor) &&
                 lookup(name).origin != kNoOperator;
  }
  if (!has_graph) throw Invalid("without a tensor among the results there may be no graph, and so no verdict");
}

}  // namespace stalemate
