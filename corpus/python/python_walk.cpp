#include "corpus/python/python_walk.hpp"

#include <algorithm>
#include <ranges>

#include "corpus/ir/walk.hpp"

namespace stalemate {
namespace {

template <class BlockPointer, class AnyCase>
std::vector<BlockPointer> blocks_with_python(AnyCase& subject) {
  std::vector<BlockPointer> blocks = {&subject.program.setup, &subject.program.main.body};
  for (auto* step : steps_of<Run>(subject)) blocks.push_back(&step->body);
  return blocks;
}

bool is_python(const Statement* statement) { return statement->op.starts_with(kPythonPrefix); }

template <class StatementPointer, class AnyCase>
std::vector<StatementPointer> statements_of_python(AnyCase& subject) {
  std::vector<StatementPointer> statements;
  for (auto* block : python_blocks(subject))
    statements.append_range(statements_of(*block) | std::views::filter(is_python));
  return statements;
}

}  // namespace

std::vector<Block*> python_blocks(Case& subject) { return blocks_with_python<Block*>(subject); }
std::vector<const Block*> python_blocks(const Case& subject) { return blocks_with_python<const Block*>(subject); }

std::vector<Statement*> python_statements(Case& subject) { return statements_of_python<Statement*>(subject); }
std::vector<const Statement*> python_statements(const Case& subject) {
  return statements_of_python<const Statement*>(subject);
}

bool has_python(const Program& program) {
  return !program.setup.empty() || std::ranges::any_of(statements_of(program.main.body), is_python);
}

bool has_python(const Case& subject) { return has_python(subject.program) || !steps_of<Run>(subject).empty(); }

std::vector<Name> lasting_results(const Statement& statement) {
  const PythonRow* row = find_python_row(statement.op);
  if (row == nullptr) return statement.results;
  std::vector<Name> names;
  for (const auto& [name, hole] : std::views::zip(statement.results, row->results_when(statement.spelling))) {
    if (!hole.local) names.push_back(name);
  }
  return names;
}

std::vector<Name> setup_variables(const Program& program) {
  std::vector<Name> names;
  for (const Statement& statement : program.setup) names.append_range(lasting_results(statement));
  return names;
}

std::vector<Name> compared_setup_variables(const Case& subject) {
  const std::map<Name, Sort> sorts = sorts_of(subject);
  std::vector<Name> names = setup_variables(subject.program);
  std::erase_if(names, [&](const Name& name) { return !is_comparable(sorts.at(name)); });
  return names;
}

bool is_of_setup(const Program& program, const Argument& argument) {
  const auto* ref = std::get_if<Ref>(&argument);
  return ref != nullptr && std::ranges::contains(setup_variables(program), ref->name);
}

std::set<Name> mentions_of(const Statement& statement) {
  std::set<Name> names;
  for (const Name* read : reads_of(statement)) names.insert(*read);
  for (const Block& block : statement.blocks) {
    for (const Statement& inner : block) names.merge(mentions_of(inner));
  }
  return names;
}

std::map<Name, Sort> sorts_of(const Case& subject) {
  std::map<Name, Sort> sorts;
  for (const Statement* statement : python_statements(subject)) {
    const std::vector<ResultHole> holes = find_python_row(statement->op)->results_when(statement->spelling);
    for (const auto& [name, hole] : std::views::zip(statement->results, holes)) sorts[name] = hole.sort;
  }
  for (const Call* call : steps_of<Call>(subject) | std::views::take(1)) {
    for (const auto& [parameter, argument] : std::views::zip(subject.program.main.parameters, call->arguments)) {
      const auto* ref = std::get_if<Ref>(&argument);
      if (ref != nullptr && sorts.contains(ref->name)) sorts[parameter] = sorts.at(ref->name);
    }
  }
  return sorts;
}

}  // namespace stalemate
