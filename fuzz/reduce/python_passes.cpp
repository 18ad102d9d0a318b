// The passes for general Python. Their edits go from the end of the case, so that none moves the place of a later one.
#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/python_edits.hpp"

namespace stalemate {
namespace {

using PythonEdit = std::function<void(Case&, std::size_t place)>;

// An edit does nothing if another has already taken its statement away.
Edit at_place(std::size_t place, const Statement& original, PythonEdit edit) {
  return [place, names = lasting_results(original), op = original.op, edit = std::move(edit)](Case& subject) {
    const std::vector<Statement*> statements = python_statements(subject);
    if (place >= statements.size()) return;
    if (names.empty() ? statements[place]->op == op : lasting_results(*statements[place]) == names)
      edit(subject, place);
  };
}

auto places_of(const Case& subject) { return python_statements(subject) | std::views::enumerate | std::views::reverse; }

// A statement with just one result that something else reads.
struct Maker {
  std::size_t place = 0;
  const Statement* statement = nullptr;
  Name result;
  Sort sort = Sort::outcome;
};

std::vector<Maker> makers_in(const Case& subject) {
  std::set<Name> read;
  for (const Statement* statement : python_statements(subject)) read.merge(mentions_of(*statement));
  for (const Call* call : steps_of<Call>(subject)) {
    for (const Ref* ref : of_type<Ref>(call->arguments)) read.insert(ref->name);
  }
  const std::map<Name, Sort> sorts = sorts_of(subject);
  std::vector<Maker> makers;
  for (const auto& [place, statement] : places_of(subject)) {
    std::vector<Name> results = lasting_results(*statement);
    std::erase_if(results, [&](const Name& name) { return !read.contains(name); });
    if (results.size() == 1)
      makers.push_back({static_cast<std::size_t>(place), statement, results.front(), sorts.at(results.front())});
  }
  return makers;
}

void unguard(Case& subject, std::size_t place) {
  Statement& statement = *python_statements(subject)[place];
  statement.spelling = Spelling::function;
  if (statement.results.size() == find_python_row(statement.op)->results.size()) return;
  std::erase(subject.program.main.results, statement.results.back());
  statement.results.pop_back();
}

// The statements of a block, each with a `try` of its own where it was inside that of `outer`.
Block taken_out_of(const Statement& outer, Block block) {
  for (const auto& [index, statement] : std::views::enumerate(block)) {
    const PythonRow* row = find_python_row(statement.op);
    if (outer.spelling != Spelling::guarded || row == nullptr || row->is(RowFlag::total)) continue;
    statement.spelling = Spelling::guarded;
    if (statement.results.size() < row->results_when(Spelling::guarded).size())
      statement.results.push_back(fmt::format("{}0{}", outer.results.front(), index));
  }
  return block;
}

PythonEdit unwrap_block(std::size_t block) {
  return [block](Case& subject, std::size_t place) {
    const Statement* statement = python_statements(subject)[place];
    if (block >= statement->blocks.size()) return;
    const Block inner = taken_out_of(*statement, statement->blocks[block]);
    const std::vector<Name> gone = statement->results;
    for (Block* outer : python_blocks(subject)) {
      if (!std::ranges::contains(statements_of(*outer), statement)) continue;
      splice(*outer, statement, inner);
      std::erase_if(subject.program.main.results, [&](const Name& name) { return std::ranges::contains(gone, name); });
      for (const Statement& each : outer == &subject.program.main.body ? inner : Block{})
        subject.program.main.results.append_range(lasting_results(each));
      return;
    }
  };
}

// Whatever read the variable reads this instead, and its statement goes.
PythonEdit pass_on(Operand value) {
  return [value = std::move(value)](Case& subject, std::size_t place) {
    const std::vector<Statement*> statements = python_statements(subject);
    const Operand old = Ref{lasting_results(*statements[place]).front()};
    for (Statement* statement : statements) std::ranges::replace(statement->operands, old, value);
    if (const auto* ref = std::get_if<Ref>(&value))
      std::ranges::replace(subject.program.main.results, std::get<Ref>(old).name, ref->name);
    remove_python_statement(subject, place);
  };
}

// A number that is passed becomes a literal, and a variable of the setup is read where it is.
Edit inline_parameter(const Name& parameter, const Argument& argument) {
  return [=](Case& subject) {
    std::visit(
        [&]<class Value>(const Value& value) {
          if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, Ref>) {
            substitute(subject, subject.program.main, parameter, value);
            remove_definition(subject, parameter);
          }
        },
        argument);
  };
}

// An operator that is there only so that there is a graph becomes the plainest.
void negate_first_input(Case& subject) {
  Function& main = subject.program.main;
  std::vector<Statement*> others = statements_of(main.body);
  std::erase_if(others, [](const Statement* each) { return form_of(*each) == Form::python || !each->blocks.empty(); });
  if (!others.empty() && !main.parameters.empty())
    *others.back() = {.results = others.back()->results, .op = "neg", .operands = {Ref{main.parameters.front()}}};
}

}  // namespace

std::vector<Case> guarded_results_alone(const FailingCase& failing) {
  const Function& main = failing.subject.program.main;
  const std::map<Name, Sort> sorts = sorts_of(failing.subject);
  std::vector<Name> of_operators = main.results;
  for (const Statement* statement : python_statements(failing.subject))
    std::erase_if(of_operators, [&](const Name& name) { return std::ranges::contains(statement->results, name); });
  std::vector<Case> cases;
  for (const Statement& statement : main.body) {
    if (statement.spelling != Spelling::guarded) continue;
    for (const Name& result : lasting_results(statement) | std::views::take(1)) {
      if (!sorts.contains(result) || !is_comparable(sorts.at(result))) continue;
      std::vector<Name> results = of_operators;
      results.push_back(result);
      set_results(cases.emplace_back(failing.subject), std::move(results));
    }
  }
  return cases;
}

Edits remove_python(const FailingCase& failing) {
  Edits edits;
  for (const auto& [place, statement] : places_of(failing.subject))
    edits.push_back(at_place(place, *statement, remove_python_statement));
  return edits;
}

Edits bypass_python(const FailingCase& failing) {
  Edits edits;
  for (const auto& [place, statement] : places_of(failing.subject)) {
    const PythonRow& row = *find_python_row(statement->op);
    for (std::size_t block = 0; block < row.blocks.size(); ++block) {
      if (!statement->blocks[block].empty()) edits.push_back(at_place(place, *statement, unwrap_block(block)));
    }
    if (lasting_results(*statement).size() != 1 || row.results.empty()) continue;
    const bool only_names_it = row.is(RowFlag::basic) && kScalarSorts.contains(row.results.front().sort);
    for (const Operand& operand : statement->operands) {
      if (only_names_it || std::holds_alternative<Ref>(operand))
        edits.push_back(at_place(place, *statement, pass_on(operand)));
    }
  }
  const Call& call = *steps_of<Call>(failing.subject).back();
  for (const auto& [name, argument] : std::views::zip(failing.subject.program.main.parameters, call.arguments))
    edits.push_back(inline_parameter(name, argument));
  return edits;
}

Edits feed_python(const FailingCase& failing, const Operand& literal) {
  Edits edits;
  for (const auto& [place, statement, result, sort] : makers_in(failing.subject)) {
    const bool names_literal = find_python_row(statement->op)->is(RowFlag::basic) && reads_of(*statement).empty();
    if (kScalarSorts.contains(sort) && !names_literal)
      edits.push_back(at_place(place, *statement,
                               [=](Case& subject, std::size_t at) { make_literal(subject, at, result, literal); }));
  }
  return edits;
}

// Lists are tried in the place of everything, so that a bug which needs any iterable has one form and not ten.
Edits simplify_python(const FailingCase& failing) {
  Edits edits;
  for (const auto& [place, statement, result, own] : makers_in(failing.subject)) {
    if (kScalarSorts.contains(own)) continue;
    for (const Sort sort : {own, Sort::list})
      edits.push_back(
          at_place(place, *statement, [sort](Case& subject, std::size_t at) { make_basic(subject, at, sort); }));
  }
  for (const auto& [place, statement] : places_of(failing.subject)) {
    if (statement->spelling == Spelling::guarded) edits.push_back(at_place(place, *statement, unguard));
  }
  edits.emplace_back(negate_first_input);
  for (std::size_t index = failing.subject.program.setup.size(); index-- > 0;) {
    edits.emplace_back([index](Case& subject) {
      if (index < subject.program.setup.size()) move_inside(subject, index);
    });
  }
  return edits;
}

}  // namespace stalemate
