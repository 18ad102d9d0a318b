#include "fuzz/triage/carriers.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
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

// The plainest operators of each family that any_of_family has a phrase for.
Names plainest_like(const Operator& original) {
  const Family family = original.family;
  if (family == Family::python && original.writes) return {"items_append", "items_set", "items_update"};
  static const std::map<Family, Names> plainest = {{Family::view, {"flatten", "unsqueeze", "transpose"}},
                                                   {Family::reduction, {"sum", "amax"}},
                                                   {Family::factory, {"ones", "zeros"}},
                                                   {Family::random, {"rand", "randn"}}};
  Names names = plainest.contains(family) ? plainest.at(family) : Names{};
  for (const Operator& row : all_operators()) {
    if (family == Family::raising && row.family == family) names.push_back(operator_of_row(row.name));
  }
  return names;
}

// Tries the operands that the original has, and then neutral ones, until the case is valid.
bool fill_operands(Case& subject, Apply& apply, const Apply& original, std::size_t index) {
  if (index == apply.operands.size()) return is_valid(subject);
  if (apply.spelling == Spelling::out && index + 1 == apply.operands.size()) {
    apply.operands.back() = original.operands.back();
    return is_valid(subject);
  }
  std::vector<Operand> choices = original.operands;
  if (index < choices.size()) std::swap(choices.front(), choices[index]);
  choices.resize(std::min(choices.size(), kMostOperands));
  choices.insert(choices.end(), {None{}, false, std::int64_t{0}});
  return std::ranges::any_of(choices, [&](const Operand& choice) {
    apply.operands[index] = choice;
    return fill_operands(subject, apply, original, index + 1);
  });
}

// The case with one of these operators, and not the same one, in the place of an Apply.
std::optional<Case> with_stand_in(Case subject, std::size_t place, const Names& operators) {
  Apply& apply = *applies_of(subject).at(place);
  const Apply original = apply;
  for (const std::string_view name : operators) {
    for (const Operator& row : all_operators()) {
      if (operator_of_row(row.name) != name || name == operator_of_row(original.op)) continue;
      if (original.spelling != Spelling::out)
        apply.spelling = is_write(original) && !row.writes ? Spelling::in_place : Spelling::function;
      const std::optional<std::size_t> operands = arity(row, apply.spelling);
      if (!operands || *operands > kMostOperands) continue;
      apply.op = row.name;
      apply.operands.resize(*operands);
      if (fill_operands(subject, apply, original, 0)) return subject;
    }
  }
  return std::nullopt;
}

struct Substitution {
  std::size_t place = 0;
  bool within_family = false;
};

}  // namespace

Ingredients needed_operators(Laboratory& laboratory, const Specimen& specimen) {
  Case subject = specimen.subject;
  const std::vector<Apply*> applies = applies_of(subject);
  std::vector<Experiment> experiments;
  std::vector<Substitution> substitutions;
  const auto propose = [&](Substitution substitution, const Names& operators) {
    if (std::optional<Case> other = with_stand_in(subject, substitution.place, operators)) {
      experiments.push_back({.subject = std::move(*other)});
      substitutions.push_back(substitution);
    }
  };
  for (std::size_t place = 0; place < applies.size(); ++place) {
    propose({.place = place}, {"add", "sub", "logical_or"});
    propose({.place = place}, {"neg", "logical_not"});
    propose({.place = place, .within_family = true}, plainest_like(*find_operator(applies[place]->op)));
  }

  std::map<std::size_t, bool> within_family_only;
  const std::vector<Reading> readings = laboratory.run(experiments);
  for (std::size_t index = 0; index < readings.size(); ++index) {
    if (find_symptom(readings[index].judgement, specimen.divergence) == nullptr) continue;
    within_family_only.try_emplace(substitutions[index].place, substitutions[index].within_family);
  }

  const bool is_aliasing = specimen.divergence.kind == Kind::aliasing;
  const bool has_aliased_arguments = features_of(subject).contains(kAliasedArguments);
  Ingredients needed;
  for (std::size_t place = 0; place < applies.size(); ++place) {
    const Operator& row = *find_operator(applies[place]->op);
    // Views and scatters seldom fit in each other's place, but shared memory is handled alike for all of them.
    if ((row.family == Family::view && (is_aliasing || has_aliased_arguments)) ||
        (row.family == Family::scatter && is_aliasing))
      within_family_only.try_emplace(place, true);
    if (!within_family_only.contains(place)) {
      needed.emplace(operator_of_row(row.name));
    } else if (const auto phrase = any_of_family(row); phrase && within_family_only[place]) {
      needed.insert(*phrase);
    } else if (applies[place]->spelling == Spelling::out) {
      needed.insert(kOutArgument);
    }
  }
  return needed;
}

}  // namespace stalemate
