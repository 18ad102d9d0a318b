#include "fuzz/blame/python_forms.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/blame/python_needs.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

using SortsByName = std::map<Name, Sort>;

// The statement as another row. Each operand is the first of the choices that fits, and a choice that has been used
// goes to the back. The first result keeps its name.
std::optional<Statement> as_row(const Statement& statement, const PythonRow& row, std::vector<Operand> choices,
                                const SortsByName& sorts) {
  Statement other{.op = row.name, .blocks = std::vector<Block>(row.blocks.size()), .spelling = statement.spelling};
  const std::int64_t number = find_python_row(statement.op)->is(RowFlag::member) ? 2 : 1;
  choices.insert(choices.end(), {number, Ints{3, 1, 2}, Word{"a"}, 1.5, false});
  for (const OperandHole& hole : row.operands) {
    if (!hole.choices.empty()) {
      other.operands.emplace_back(Word{hole.choices.front()});
      continue;
    }
    const auto fitting = std::ranges::find_if(choices, [&](const Operand& choice) {
      const auto* ref = std::get_if<Ref>(&choice);
      const auto sort = ref != nullptr && sorts.contains(ref->name) ? sorts.at(ref->name) : sort_of_literal(choice);
      return sort && hole.accepted.contains(*sort);
    });
    if (fitting == choices.end()) return std::nullopt;
    other.operands.push_back(*fitting);
    if (std::holds_alternative<Ref>(*fitting)) std::rotate(fitting, fitting + 1, choices.end());
  }
  std::vector<Name> lasting = lasting_results(statement);
  for (const ResultHole& hole : row.results_when(other.spelling)) {
    const bool is_kept = !hole.local && !lasting.empty();
    other.results.push_back(is_kept ? lasting.front() : fmt::format("p{}", (10 * sorts.size()) + other.results.size()));
    if (is_kept) lasting.clear();
  }
  return other;
}

// The statement as a row of another protocol, on the same class or object.
bool rewrite(Statement& statement, std::string_view protocol, const SortsByName& sorts) {
  const PythonRow& old = *find_python_row(statement.op);
  std::string_view role = old.is(RowFlag::member) ? ".define" : ".use";
  if (old.is(RowFlag::outside)) role = old.short_name().substr(old.protocol().size());
  const PythonRow* row = find_python_row(fmt::format("{}{}{}", kPythonPrefix, protocol, role));
  std::optional<Statement> other = row == nullptr ? std::nullopt : as_row(statement, *row, statement.operands, sorts);
  if (other) statement = std::move(*other);
  return other.has_value();
}

// The case with the plainest function of one argument and of two, which no literal can stand for.
Case with_functions(Case subject) {
  for (const Sort sort : {Sort::function, Sort::function2}) {
    Block& body = subject.program.main.body;
    body.insert(body.begin(), {.results = {fmt::format("p{}", std::to_underlying(sort))}, .op = basic_row(sort)->name});
  }
  return subject;
}

}  // namespace

std::vector<OtherForm> with_other_protocols(const Case& subject, const Need& need) {
  const auto is_own = [&](const Statement* statement) {
    return protocol_need(*find_python_row(statement->op)) == need;
  };
  std::vector<OtherForm> cases;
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

std::vector<OtherForm> with_related_rows(const Case& subject, const Need& need) {
  std::vector<OtherForm> forms;
  const PythonRow* own = row_of(need);
  if (own == nullptr || own->is(RowFlag::total) || own->is(RowFlag::protocol)) return forms;
  const SortsByName sorts = sorts_of(subject);
  for (const PythonRow& row : all_python_rows()) {
    if (&row == own || row.protocol() != own->protocol() || row.blocks != own->blocks) continue;
    // The operands stay as they are if the other row takes them.
    for (const bool refits : {false, true}) {
      Case other = subject;
      for (Statement* statement : python_statements(other)) {
        if (statement->op != own->name) continue;
        if (refits && statement->blocks.empty())
          *statement = as_row(*statement, row, statement->operands, sorts).value_or(*statement);
        statement->op = row.name;
      }
      if (!is_valid(other)) continue;
      forms.emplace_back(python_need(row.short_name()), std::move(other));
      break;
    }
  }
  return forms;
}

std::vector<OtherForm> with_other_readers(const Case& subject, const Need& need) {
  const PythonRow* own = row_of(need);
  const std::vector<Name> outside = setup_variables(subject.program);
  if (own == nullptr || outside.size() != 1 || !steps_of<Run>(subject).empty()) return {};
  const Name& object = outside.front();
  const Case base = with_functions(subject);
  const SortsByName sorts = sorts_of(base);
  const Block& body = base.program.main.body;
  const auto reads_object = [&](const Statement& each) { return mentions_of(each).contains(object); };
  const auto reader = std::ranges::find_if(body, reads_object);
  if (std::ranges::count_if(body, reads_object) != 1 || reader->op != own->name ||
      kScalarSorts.contains(sorts.at(object)))
    return {};

  std::vector<const PythonRow*> rows;
  for (const PythonRow& row : all_python_rows()) rows.push_back(&row);
  std::erase(rows, own);
  std::ranges::stable_sort(rows, {}, [&](const PythonRow* row) {
    return std::tuple(row->is(RowFlag::writes) != own->is(RowFlag::writes), row->protocol() != own->protocol(),
                      row->family != own->family);
  });
  std::vector<Operand> choices = {Ref{object}};
  choices.append_range(reader->operands);
  choices.insert(choices.end(), {Ref{body[0].results.front()}, Ref{body[1].results.front()}});
  std::vector<OtherForm> forms;
  for (const PythonRow* row : rows) {
    std::optional<Statement> statement = as_row(*reader, *row, choices, sorts);
    if (!statement || !reads_object(*statement)) continue;
    Case other = base;
    std::vector<Name> results = other.program.main.results;
    std::erase_if(results, [&](const Name& name) {
      return std::ranges::contains(reader->results, name) && !std::ranges::contains(statement->results, name);
    });
    other.program.main.body[reader - body.begin()] = std::move(*statement);
    set_results(other, std::move(results));
    if (is_valid(other)) forms.emplace_back(python_need(row->short_name()), std::move(other));
  }
  return forms;
}

}  // namespace stalemate
