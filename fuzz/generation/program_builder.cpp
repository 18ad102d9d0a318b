#include "fuzz/generation/program_builder.hpp"

#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "fuzz/reduce/case_edits.hpp"

namespace stalemate {
namespace {

void add_names_used(const Statement& statement, std::set<Name>& names) {
  for (const Name* name : reads_of(statement)) names.insert(*name);
  names.insert(statement.results.begin(), statement.results.end());
}

void add_names_used(const Function& function, std::set<Name>& names) {
  for (const Statement* statement : statements_of(function.body)) add_names_used(*statement, names);
  names.insert(function.results.begin(), function.results.end());
}

// What the history needs of the program: what a twin reads, and what an argument aliases.
void add_names_used(const Case& subject, std::set<Name>& names) {
  for (const Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->replacement) add_names_used(*twin->replacement, names);
  }
  const std::vector<Name>& parameters = subject.program.main.parameters;
  for (const Call* call : steps_of<Call>(subject)) {
    for (const Argument& argument : call->arguments) {
      if (const auto* ref = std::get_if<Ref>(&argument)) names.insert(ref->name);
      if (const auto* same = std::get_if<Same>(&argument)) names.insert(parameters[same->argument]);
      if (const auto* overlap = std::get_if<Overlap>(&argument)) names.insert(parameters[overlap->argument]);
    }
  }
}

}  // namespace

ProgramBuilder::ProgramBuilder(Program program, Call call, std::vector<SetKnob> knobs, std::set<Name> taken)
    : program_(std::move(program)),
      call_(std::move(call)),
      knobs_(std::move(knobs)),
      taken_(std::move(taken)),
      interpreter_(program_) {
  replay();
}

Interpreter ProgramBuilder::begin(const Call& call) const {
  Interpreter interpreter(program_);
  for (const SetKnob& setting : knobs_) interpreter.set_knob(setting);
  interpreter.begin_call(call);
  return interpreter;
}

bool ProgramBuilder::passes_rehearsal(const Statement& statement) const {
  if (!rehearsed_change_) return true;
  Call changed = call_;
  rehearsed_change_(changed);
  Interpreter interpreter = begin(changed);
  return interpreter.run(program_.main.body) && interpreter.run(statement);
}

void ProgramBuilder::replay() {
  interpreter_ = begin(call_);
  raised_ = !interpreter_.run(program_.main.body);
  read_.clear();
  for (const Statement& statement : program_.main.body) note_reads(statement);
}

void ProgramBuilder::note_reads(const Statement& statement) {
  for (const Name* name : reads_of(statement)) read_.insert(*name);
  for (const Block& block : statement.blocks) {
    for (const Statement& nested : block) note_reads(nested);
  }
}

bool ProgramBuilder::append(Statement statement, bool may_raise) {
  if (raised_) return false;
  bool accepted = false;
  try {
    const bool could_run_backward = interpreter_.can_run_backward();
    raised_ = !interpreter_.run(statement);
    accepted =
        raised_ ? may_raise : interpreter_.can_run_backward() == could_run_backward && passes_rehearsal(statement);
  } catch (const Invalid&) {
    accepted = false;
  }
  if (!accepted) {
    replay();
    return false;
  }
  note_reads(statement);
  program_.main.body.push_back(std::move(statement));
  return true;
}

Block ProgramBuilder::take_back(std::size_t kept) {
  Block& body = program_.main.body;
  const auto first = body.begin() + static_cast<std::ptrdiff_t>(kept);
  Block taken(std::make_move_iterator(first), std::make_move_iterator(body.end()));
  body.erase(first, body.end());
  replay();
  return taken;
}

Name ProgramBuilder::fresh_name(char letter) {
  // Names are mostly handed out in order, so the search starts after those of this letter.
  auto number =
      std::distance(taken_.lower_bound(Name(1, letter)), taken_.lower_bound(Name(1, static_cast<char>(letter + 1))));
  while (!taken_.insert(fmt::format("{}{}", letter, number)).second) ++number;
  return fmt::format("{}{}", letter, number);
}

Ref ProgramBuilder::add_argument(const Argument& argument) {
  const Name name = fresh_name('x');
  program_.main.parameters.push_back(name);
  call_.arguments.push_back(argument);
  interpreter_.add_parameter(name, argument);
  return {name};
}

Ref ProgramBuilder::add_slot(Place place, const Argument& initial) {
  program_.slots.push_back({.name = fresh_name('s'), .place = place, .initial = initial});
  interpreter_.declare(program_.slots.back());
  return {program_.slots.back().name};
}

std::set<Name> names_in(const Program& program) {
  std::set<Name> names;
  for (const Slot& slot : program.slots) names.insert(slot.name);
  for (const Function* function : functions_of(program)) {
    names.insert(function->name);
    names.insert(function->parameters.begin(), function->parameters.end());
    add_names_used(*function, names);
  }
  return names;
}

void drop_unused(Case& subject) {
  const Program& program = subject.program;
  std::set<Name> used;
  add_names_used(program.main, used);
  add_names_used(subject, used);
  for (const Function& helper : program.helpers | std::views::reverse) {
    if (used.contains(helper.name)) add_names_used(helper, used);
  }

  std::vector<Name> defined = program.main.parameters;
  for (const Slot& slot : program.slots) defined.push_back(slot.name);
  for (const Function& helper : program.helpers) defined.push_back(helper.name);
  for (const Name& name : defined) {
    if (!used.contains(name)) remove_definition(subject, name);
  }
}

}  // namespace stalemate
