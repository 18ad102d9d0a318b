#include "fuzz/reduce/python_edits.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

std::set<Name> defined_names(const Case& subject) {
  std::set<Name> names(std::from_range, subject.program.main.parameters);
  for (const Slot& slot : subject.program.slots) names.insert(slot.name);
  for (const Function& helper : subject.program.helpers) names.insert(helper.name);
  for (const Block* block : python_blocks(subject)) {
    for (const Statement* statement : statements_of(*block)) names.insert_range(statement->results);
  }
  return names;
}

void erase_readers(Block& block, const std::set<Name>& defined) {
  std::erase_if(block, [&](const Statement& statement) {
    return std::ranges::any_of(reads_of(statement), [&](const Name* name) { return !defined.contains(*name); });
  });
  for (Statement& statement : block) {
    for (Block& inner : statement.blocks) erase_readers(inner, defined);
  }
}

void remove_dangling(Case& subject) {
  for (std::set<Name> defined; std::exchange(defined, defined_names(subject)) != defined;) {
    for (Block* block : python_blocks(subject)) erase_readers(*block, defined);
    const std::vector<Name> parameters = subject.program.main.parameters;
    std::set<Name> lost;
    for (const Call* call : steps_of<Call>(subject)) {
      for (const auto& [parameter, argument] : std::views::zip(parameters, call->arguments)) {
        const auto* ref = std::get_if<Ref>(&argument);
        if (ref != nullptr && !defined.contains(ref->name)) lost.insert(parameter);
      }
    }
    for (const Name& parameter : lost) remove_definition(subject, parameter);
    std::vector<Name> results = subject.program.main.results;
    std::erase_if(results, [&](const Name& name) { return !defined.contains(name); });
    set_results(subject, std::move(results));
  }
  erase_steps<Run>(subject, [](const Run& step) { return step.body.empty(); });
}

bool is_among(const auto& names, const std::set<Name>& set) {
  return std::ranges::any_of(names, [&](const Name& name) { return set.contains(name); });
}

// With `writers`, a statement also stays if it can reach a live value that can be changed.
Case sliced(Case subject, std::set<Name> live, bool writers) {
  const std::map<Name, Sort> sorts = sorts_of(subject);
  const auto is_needed = [&](const Statement& statement, bool is_step) {
    const PythonRow* row = find_python_row(statement.op);
    if (row == nullptr || is_among(statement.results, live) || (is_step && mentions_of(statement).empty())) return true;
    const bool writes = row->is(RowFlag::writes);
    return (writers || is_step || (writes && row->results.empty())) &&
           std::ranges::any_of(mentions_of(statement), [&](const Name& name) {
             return live.contains(name) && sorts.contains(name) &&
                    (writes || !row->blocks.empty() || !kImmutableSorts.contains(sorts.at(name)));
           });
  };
  const std::vector<Block*> blocks = python_blocks(subject);
  const auto is_step = [&](const Block* block) { return block != blocks[0] && block != blocks[1]; };
  live.insert_range(subject.program.main.results);
  for (std::size_t known = 0; std::exchange(known, live.size()) != live.size();) {
    for (const Block* block : blocks) {
      for (const Statement& statement : *block) {
        if (is_needed(statement, is_step(block))) live.merge(mentions_of(statement));
      }
    }
    for (const Call* call : steps_of<Call>(subject)) {
      for (const auto& [parameter, argument] : std::views::zip(subject.program.main.parameters, call->arguments)) {
        const auto* ref = std::get_if<Ref>(&argument);
        if (ref != nullptr && is_among(std::array{parameter, ref->name}, live)) live.insert({parameter, ref->name});
      }
    }
  }
  for (Block* block : blocks)
    std::erase_if(*block, [&](const Statement& statement) { return !is_needed(statement, is_step(block)); });
  remove_dangling(subject);
  return subject;
}

}  // namespace

void remove_python_statement(Case& subject, std::size_t place) {
  const Statement* statement = python_statements(subject).at(place);
  for (Block* block : python_blocks(subject)) {
    if (!std::ranges::contains(statements_of(*block), statement)) continue;
    splice(*block, statement, {});
    break;
  }
  remove_dangling(subject);
}

void make_basic(Case& subject, std::size_t place, Sort sort) {
  Statement& statement = *python_statements(subject).at(place);
  const PythonRow* row = basic_row(sort);
  const std::vector<Name> results = lasting_results(statement);
  if (row == nullptr || results.size() != 1 || row->name == statement.op) return;
  Statement basic{.results = results, .op = row->name, .blocks = std::vector<Block>(row->blocks.size())};
  if (row->blocks == find_python_row(statement.op)->blocks) basic.blocks = statement.blocks;
  for (const auto& [index, hole] : std::views::enumerate(row->operands)) {
    std::vector<Operand> choices = {std::int64_t{index + 1}, 1.5, true, Word{"a"}};
    if (statement.operands.size() == row->operands.size()) choices.insert(choices.begin(), statement.operands[index]);
    const auto fitting = std::ranges::find_if(choices, [&](const Operand& choice) {
      return hole.accepted.contains(sort_of_literal(choice).value_or(Sort::outcome));
    });
    if (hole.choices.empty() && fitting == choices.end()) return;
    basic.operands.push_back(hole.choices.empty() ? *fitting : Word{hole.choices.front()});
  }
  statement = std::move(basic);
  remove_dangling(subject);
}

std::optional<Case> with_plainer_maker(const Case& subject, std::size_t place) {
  const Statement& statement = *python_statements(subject).at(place);
  for (const Name& result : lasting_results(statement) | std::views::take(1)) {
    for (const Sort sort : {sorts_of(subject).at(result), Sort::list, Sort::tuple}) {
      Case other = subject;
      make_basic(other, place, sort);
      if (python_statements(other).at(place)->op != statement.op && is_valid(other)) return other;
    }
  }
  return std::nullopt;
}

void take_out_row(Case& subject, std::size_t place) {
  if (std::optional<Case> plainer = with_plainer_maker(subject, place)) {
    subject = std::move(*plainer);
  } else {
    remove_python_statement(subject, place);
  }
}

void make_literal(Case& subject, std::size_t place, const Name& result, const Operand& literal) {
  const auto with_sort = [&](Sort sort) {
    Case other = subject;
    *python_statements(other).at(place) = {.results = {result}, .op = basic_row(sort)->name, .operands = {literal}};
    remove_dangling(other);
    return other;
  };
  // An item can be anything, so it fits wherever the old value did.
  const bool is_item = sorts_of(subject).at(result) == Sort::item;
  Case exact = with_sort(is_item ? Sort::item : sort_of_literal(literal).value_or(Sort::item));
  subject = is_valid(exact) ? std::move(exact) : with_sort(Sort::item);
}

void move_inside(Case& subject, std::size_t index) {
  Function& main = subject.program.main;
  main.body.insert(main.body.begin(), subject.program.setup.at(index));
  erase_at(subject.program.setup, index);
  const Call call = *steps_of<Call>(subject).back();
  for (const auto& [parameter, argument] : std::views::zip(std::vector(main.parameters), call.arguments)) {
    const auto* ref = std::get_if<Ref>(&argument);
    if (ref == nullptr || !std::ranges::contains(main.body.front().results, ref->name)) continue;
    substitute(subject, main, parameter, *ref);
    remove_definition(subject, parameter);
  }
  // What was compared as state is now compared as a result.
  const std::map<Name, Sort> sorts = sorts_of(subject);
  for (const Name& name : lasting_results(main.body.front())) {
    if (is_comparable(sorts.at(name))) main.results.push_back(name);
  }
}

std::vector<Case> python_slices(const Case& subject, const std::set<Name>& checked) {
  return {sliced(subject, checked, false), sliced(subject, checked, true)};
}

Run with_fresh_names(const Case& subject, Run step) {
  std::set<Name> taken = defined_names(subject);
  std::map<Name, Name> renaming;
  for (Statement* statement : statements_of(step.body)) {
    for (Name* read : reads_of(*statement)) *read = renaming.contains(*read) ? renaming.at(*read) : *read;
    for (Name& result : statement->results) {
      std::size_t number = taken.size();
      while (!taken.insert(fmt::format("r{}", number)).second) ++number;
      result = renaming[result] = fmt::format("r{}", number);
    }
  }
  return step;
}

}  // namespace stalemate
