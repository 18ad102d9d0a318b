#include "fuzz/blame/python_needs.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "corpus/python/python_walk.hpp"
#include "fuzz/reduce/python_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kOutside = " made outside";

Need python_need(std::string_view name) { return {.kind = NeedKind::python, .name = std::string(name)}; }

std::string_view role_in_protocol(const PythonRow& row) { return row.short_name().substr(row.protocol().size()); }

// Empty unless the row is of a special method or a builtin. Plain methods and properties have too many forms to swap.
std::optional<Need> protocol_need(const PythonRow& row) {
  if (!row.is(RowFlag::protocol)) return std::nullopt;
  if (row.protocol().starts_with("__")) return python_need(row.protocol());
  const PythonRow* hiding = find_python_row(fmt::format("{}{}.shadow", kPythonPrefix, row.protocol()));
  return hiding == nullptr ? std::nullopt : std::optional(python_need(fmt::format("{}()", row.protocol())));
}

std::optional<Need> protocol_change_need(const PythonRow& row) {
  if (!protocol_need(row) || !row.is(RowFlag::outside)) return std::nullopt;
  return python_need(
      fmt::format("{}{}", row.protocol().starts_with("__") ? "special_method" : "builtin", role_in_protocol(row)));
}

// The statement as a row of another protocol, on the same class or object.
bool rewrite(Statement& statement, std::string_view protocol, const std::map<Name, Sort>& sorts) {
  const PythonRow& old = *find_python_row(statement.op);
  std::string_view role = old.is(RowFlag::member) ? ".define" : ".use";
  if (old.is(RowFlag::outside)) role = role_in_protocol(old);
  const PythonRow* row = find_python_row(fmt::format("{}{}{}", kPythonPrefix, protocol, role));
  if (row == nullptr) return false;
  Statement other{.op = row->name, .blocks = std::vector<Block>(row->blocks.size()), .spelling = statement.spelling};
  std::vector<Operand> choices = statement.operands;
  choices.insert(choices.end(), {std::int64_t{old.is(RowFlag::member) ? 2 : 1}, Ints{3, 1, 2}, Word{"a"}, 1.5, false});
  for (const OperandHole& hole : row->operands) {
    const auto fitting = std::ranges::find_if(choices, [&](const Operand& choice) {
      const auto* ref = std::get_if<Ref>(&choice);
      const auto sort = ref != nullptr && sorts.contains(ref->name) ? sorts.at(ref->name) : sort_of_literal(choice);
      return sort && hole.accepted.contains(*sort);
    });
    if (hole.choices.empty() && fitting == choices.end()) return false;
    other.operands.push_back(hole.choices.empty() ? *fitting : Word{hole.choices.front()});
  }
  const std::vector<Name> lasting = lasting_results(statement);
  for (const ResultHole& hole : row->results_when(other.spelling)) {
    const bool is_kept = !hole.local && !lasting.empty();
    other.results.push_back(is_kept ? lasting.front() : fmt::format("p{}", (10 * sorts.size()) + other.results.size()));
  }
  statement = std::move(other);
  return true;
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

std::vector<std::pair<Need, Case>> with_other_protocols(const Case& subject, const Need& need) {
  const auto is_own = [&](const Statement* statement) {
    return protocol_need(*find_python_row(statement->op)) == need;
  };
  std::vector<std::pair<Need, Case>> cases;
  if (std::ranges::none_of(python_statements(subject), is_own)) return cases;
  std::set<Need> tried = {need};
  for (const PythonRow& row : all_python_rows()) {
    const std::optional<Need> protocol = protocol_need(row);
    if (!protocol || !tried.insert(*protocol).second) continue;
    Case other = subject;
    bool fits = true;
    // From the end, since a rewritten statement loses its blocks.
    for (Statement* statement : python_statements(other) | std::views::reverse)
      fits = fits && (!is_own(statement) || rewrite(*statement, row.protocol(), sorts_of(other)));
    if (fits && is_valid(other)) cases.emplace_back(*protocol, std::move(other));
  }
  return cases;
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
  return eager == compiled ? "" : fmt::format("{} for {}", compiled, eager);
}

std::vector<std::pair<Need, Case>> with_related_rows(const Case& subject, const Need& need) {
  std::vector<std::pair<Need, Case>> cases;
  const PythonRow* own = find_python_row(fmt::format("{}{}", kPythonPrefix, need.name));
  if (need.kind != NeedKind::python || own == nullptr || own->is(RowFlag::total) || own->is(RowFlag::protocol))
    return cases;
  for (const PythonRow& row : all_python_rows()) {
    if (&row == own || row.protocol() != own->protocol()) continue;
    Case other = subject;
    for (Statement* statement : python_statements(other))
      statement->op = statement->op == own->name ? row.name : statement->op;
    if (is_valid(other)) cases.emplace_back(python_need(row.short_name()), std::move(other));
  }
  return cases;
}

bool is_of_protocol_among(const Need& need, std::span<const Need> needs) {
  const PythonRow* row = find_python_row(fmt::format("{}{}", kPythonPrefix, need.name));
  const std::string name = (row == nullptr ? need : protocol_need(*row).value_or(need)).name;
  return std::ranges::any_of(
      needs, [&](const Need& each) { return each.name == name || std::ranges::contains(each.also, name); });
}

}  // namespace stalemate
