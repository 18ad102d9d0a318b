#include "fuzz/blame/python_needs.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "corpus/python/python_walk.hpp"
#include "fuzz/reduce/python_edits.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kOutside = " made outside";

std::optional<Need> protocol_change_need(const PythonRow& row) {
  if (!protocol_need(row) || !row.is(RowFlag::outside)) return std::nullopt;
  return python_need(fmt::format("{}{}", row.protocol().starts_with("__") ? "special_method" : "builtin",
                                 row.short_name().substr(row.protocol().size())));
}

// A row's choice of a builtin or a format is like an operator's option. Which of the letters names an attribute is not.
void add_choices(const Statement& statement, std::size_t place, PossibleNeeds& needs) {
  for (std::size_t index = 0; index < statement.operands.size(); ++index) {
    const OperandHole& hole = find_python_row(statement.op)->operands[index];
    if (hole.choices.empty() || std::ranges::contains(std::array{"a", "A"}, hole.choices.front())) continue;
    const std::string& chosen = std::get<Word>(statement.operands[index]).text;
    const Word other{chosen == hole.choices.back() ? hole.choices.front() : hole.choices.back()};
    needs[{.kind = NeedKind::argument, .name = fmt::format("'{}'", chosen)}].emplace_back(
        [place, index, other](Case& edited) { python_statements(edited).at(place)->operands.at(index) = other; });
  }
}

}  // namespace

Need python_need(std::string_view name) { return {.kind = NeedKind::python, .name = std::string(name)}; }

const PythonRow* row_of(const Need& need) {
  return need.kind == NeedKind::python ? find_python_row(fmt::format("{}{}", kPythonPrefix, need.name)) : nullptr;
}

std::optional<Need> protocol_need(const PythonRow& row) {
  if (!row.is(RowFlag::protocol)) return std::nullopt;
  if (row.protocol().starts_with("__")) return python_need(row.protocol());
  const PythonRow* hiding = find_python_row(fmt::format("{}{}.shadow", kPythonPrefix, row.protocol()));
  return hiding == nullptr ? std::nullopt : std::optional(python_need(fmt::format("{}()", row.protocol())));
}

void add_python_needs(const Case& subject, PossibleNeeds& needs) {
  const std::vector<const Statement*> statements = python_statements(subject);
  for (std::size_t place = statements.size(); place-- > 0;) {
    const Statement* statement = statements[place];
    const PythonRow& row = *find_python_row(statement->op);
    for (const auto& need :
         {std::optional(python_need(row.short_name())), protocol_need(row), protocol_change_need(row)}) {
      if (need) needs[*need].emplace_back([place](Case& edited) { take_out_row(edited, place); });
    }
    add_choices(*statement, place, needs);
  }
  for (std::size_t index = subject.program.setup.size(); index-- > 0;) {
    const PythonRow& row = *find_python_row(subject.program.setup[index].op);
    if (row.is(RowFlag::outside)) continue;
    needs[python_need(fmt::format("{}{}", row.short_name(), kOutside))].emplace_back(
        [index](Case& edited) { move_inside(edited, index); });
  }
}

std::vector<Need> needs_of_rows(const Case& subject, bool stale) {
  std::vector<Need> needs;
  for (const Statement* statement : python_statements(subject)) {
    const PythonRow& row = *find_python_row(statement->op);
    needs.push_back((stale ? protocol_need(row) : std::nullopt).value_or(python_need(row.short_name())));
    if (const std::optional<Need> change = protocol_change_need(row); change && stale) needs.push_back(*change);
  }
  return needs;
}

std::optional<Need> row_made_outside(const Need& need) {
  if (need.kind != NeedKind::python || !need.name.ends_with(kOutside)) return std::nullopt;
  return python_need(std::string_view(need.name).substr(0, need.name.size() - kOutside.size()));
}

std::string caught_errors_in(const Divergence& divergence) {
  constexpr std::string_view kValue = "a value";
  const auto shown_by = [&](std::string_view side) {
    const bool is_error =
        side.starts_with('\'') && (side.ends_with("Error'") || side == "'StopIteration'") && !side.contains(' ');
    return is_error ? side.substr(1, side.size() - 2) : kValue;
  };
  const std::string_view eager = shown_by(divergence.eager);
  const std::string_view compiled = shown_by(divergence.compiled);
  if (eager == compiled) return "";
  return fmt::format("{} for {}", compiled, eager == kValue || compiled == kValue ? eager : "another error");
}

bool is_plainest_operand(const Need& need, const Case& subject) {
  const PythonRow* row = row_of(need);
  if (row == nullptr || !row->is(RowFlag::basic)) return false;
  return std::ranges::none_of(python_statements(subject) | std::views::enumerate, [&](const auto& placed) {
    const auto& [place, statement] = placed;
    return statement->op == row->name && with_plainer_maker(subject, place);
  });
}

bool is_of_protocol_among(const Need& need, std::span<const Need> needs) {
  const PythonRow* row = row_of(need);
  const std::string name = (row == nullptr ? need : protocol_need(*row).value_or(need)).name;
  return std::ranges::any_of(
      needs, [&](const Need& each) { return each.name == name || std::ranges::contains(each.also, name); });
}

}  // namespace stalemate
