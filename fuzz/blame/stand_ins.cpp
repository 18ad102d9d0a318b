#include "fuzz/blame/stand_ins.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "corpus/ir/walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

using Names = std::vector<std::string_view>;

// A row with more operands has too many ways to be filled, and is not plain anyway.
constexpr std::size_t kMostOperands = 4;

// The plainest operators of each family that `family_phrase` has a phrase for.
Names plainest_like(const Operator& original) {
  const Family family = original.family;
  if (family == Family::python && original.writes) return {"items_append", "items_set", "items_update"};
  static const std::map<Family, Names> plainest = {{Family::view, {"unsqueeze", "transpose", "narrow", "flatten"}},
                                                   {Family::reduction, {"sum", "mean"}},
                                                   {Family::factory, {"ones", "zeros"}},
                                                   {Family::random, {"rand", "randn"}}};
  Names names = plainest.contains(family) ? plainest.at(family) : Names{};
  for (const Operator& row : all_operators()) {
    if (family == Family::raising && row.family == family) names.push_back(operator_of_row(row.name));
  }
  return names;
}

// Tries the operands that the original has, and then neutral ones, until the case is valid.
bool fill_operands(Case& subject, Statement& apply, const Statement& original, std::size_t index) {
  if (index == apply.operands.size()) return is_valid(subject);
  if (apply.spelling == Spelling::out && index + 1 == apply.operands.size()) {
    apply.operands.back() = original.operands.back();
    return is_valid(subject);
  }
  std::vector<Operand> choices = original.operands;
  if (index < choices.size()) std::swap(choices.front(), choices[index]);
  choices.resize(std::min(choices.size(), kMostOperands));
  choices.emplace_back(None{});
  // Adding zero in place would write nothing.
  if (apply.spelling == Spelling::in_place) choices.emplace_back(std::int64_t{2});
  choices.insert(choices.end(), {false, std::int64_t{0}});
  return std::ranges::any_of(choices, [&](const Operand& choice) {
    apply.operands[index] = choice;
    return fill_operands(subject, apply, original, index + 1);
  });
}

// The case with a row of this operator in the place of an application, if one that `suits` fits there.
std::optional<Case> with_operator(Case subject, std::size_t place, std::string_view name,
                                  const std::function<bool(const Operator&)>& suits) {
  Statement& apply = *applies_of(subject).at(place);
  const Statement original = apply;
  for (const Operator& row : all_operators()) {
    if (operator_of_row(row.name) != name || !suits(row)) continue;
    if (original.spelling != Spelling::out)
      apply.spelling = is_write(original) && !row.writes ? Spelling::in_place : Spelling::function;
    const std::optional<std::size_t> operands = arity(row, apply.spelling);
    if (!operands || *operands > kMostOperands) continue;
    apply.op = row.name;
    apply.operands.resize(*operands);
    if (fill_operands(subject, apply, original, 0)) return subject;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> family_phrase(const Operator& row) {
  if (row.family == Family::python && row.writes) return "a change to a container";
  static const std::map<Family, std::string> phrases = {{Family::view, "a view"},
                                                        {Family::reduction, "a reduction"},
                                                        {Family::factory, "a factory"},
                                                        {Family::random, "a random draw"},
                                                        {Family::raising, "an operator that raises"}};
  const auto found = phrases.find(row.family);
  return found == phrases.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Case> with_stand_ins(Case subject, std::size_t place, StandIn sort, std::size_t most) {
  const Statement original = *applies_of(subject).at(place);
  const auto reads =
      std::ranges::count_if(original.operands,
                            [](const Operand& operand) { return std::holds_alternative<Ref>(operand); }) -
      static_cast<int>(original.spelling == Spelling::out);
  // A neutral operator reads as many values as the original, so that a wrong one still reaches the result.
  Names names =
      reads > 1 ? Names{"add", "sub", "mul", "logical_or", "logical_xor"} : Names{"neg", "add", "mul", "logical_not"};
  if (sort == StandIn::same_family) names = plainest_like(*find_operator(original.op));
  std::vector<Case> cases;
  for (const std::string_view name : names) {
    if (cases.size() == most || name == operator_of_row(original.op)) continue;
    if (auto other = with_operator(subject, place, name, [](const Operator&) { return true; }))
      cases.push_back(std::move(*other));
  }
  return cases;
}

std::optional<Case> with_simpler_row(Case subject, std::size_t place) {
  const Statement original = *applies_of(subject).at(place);
  return with_operator(std::move(subject), place, operator_of_row(original.op),
                       [&](const Operator& row) { return arity(row, original.spelling) < original.operands.size(); });
}

std::optional<Case> without_apply(Case subject, std::size_t place) {
  const Statement* apply = applies_of(subject).at(place);
  for (const Function* function : functions_of(subject.program)) {
    const std::vector<const Statement*> statements = statements_of(function->body);
    const auto own = std::ranges::find(statements, apply);
    if (own == statements.end()) continue;
    std::vector<Operand> substitutes;
    for (const Name* read : reads_of(**own)) substitutes.emplace_back(Ref{*read});
    // A result that nothing reads needs none, and a constant can stand for a Python number.
    substitutes.insert(substitutes.end(), {Ref{apply->results.front()}, std::int64_t{1}});
    for (const Operand& operand : substitutes) {
      Case other = subject;
      Function& edited = *find_function(other.program, function->name);
      splice(edited.body, statements_of(edited.body).at(static_cast<std::size_t>(own - statements.begin())), {});
      substitute(other, edited, apply->results.front(), operand);
      if (is_valid(other)) return other;
    }
  }
  return std::nullopt;
}

}  // namespace stalemate
