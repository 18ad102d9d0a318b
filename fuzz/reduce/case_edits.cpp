#include "fuzz/reduce/case_edits.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/value.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"

namespace stalemate {
namespace {

using Renaming = std::map<Name, Name>;

std::size_t* aliased_index(Argument& argument) {
  if (auto* same = std::get_if<Same>(&argument)) return &same->argument;
  if (auto* overlap = std::get_if<Overlap>(&argument)) return &overlap->argument;
  return nullptr;
}

void remove_argument(Call& call, std::size_t removed) {
  for (std::size_t index = removed + 1; index < call.arguments.size(); ++index) {
    const std::size_t* base = aliased_index(call.arguments[index]);
    if (base != nullptr && *base == removed) separate_argument(call, index);
  }
  erase_at(call.arguments, removed);
  for (Argument& argument : call.arguments) {
    if (std::size_t* base = aliased_index(argument); base != nullptr && *base > removed) --*base;
  }
}

// Visits each statement of a function, and the replacements that its twins bring.
template <class Visit>
void for_each_version(Case& subject, Function& function, const Visit& visit) {
  for (Statement* statement : statements_of(function.body)) visit(*statement);
  for (Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->function == function.name && twin->replacement) visit(*twin->replacement);
  }
}

void substitute_literal(Statement& statement, const Name& name, const Operand& value) {
  for (Operand& operand : statement.operands | std::views::drop(form_row_of(statement).names)) {
    if (const auto* ref = std::get_if<Ref>(&operand); ref != nullptr && ref->name == name) operand = value;
  }
}

void rename(Name& name, const Renaming& renaming) {
  if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
}

void rename(Statement& statement, const Renaming& renaming) {
  for (Name* read : reads_of(statement)) rename(*read, renaming);
  for (Name& result : statement.results) rename(result, renaming);
}

void renumber_function(Case& subject, Function& function, Renaming renaming) {
  for (std::size_t index = 0; index < function.parameters.size(); ++index) {
    renaming[function.parameters[index]] = fmt::format("x{}", index);
  }
  int locals = 0;
  for (const Statement* statement : statements_of(function.body)) {
    for (const Name& result : statement->results) {
      if (!renaming.contains(result)) renaming[result] = fmt::format("v{}", locals++);
    }
  }
  for_each_version(subject, function, [&](Statement& statement) { rename(statement, renaming); });
  for (Name& parameter : function.parameters) rename(parameter, renaming);
  for (Name& result : function.results) rename(result, renaming);
}

// The setup's variables keep the letter that makes them globals or cells, and are added to `shared`.
void renumber_outer_python(Case& subject, Renaming& shared) {
  for (std::size_t count = 0; const Name& name : setup_variables(subject.program))
    shared[name] = fmt::format("{}{}", is_global_name(name) ? 'g' : 'c', count++);
  Renaming all = shared;
  for (std::size_t count = 0; Block* block : python_blocks(subject)) {
    for (Statement* statement :
         block == &subject.program.main.body ? std::vector<Statement*>{} : statements_of(*block)) {
      for (const Name& result : statement->results) {
        if (!all.contains(result)) all[result] = fmt::format("t{}", count++);
      }
      rename(*statement, all);
    }
  }
}

void renumber(Case& subject) {
  Program& program = subject.program;
  Renaming shared;
  for (std::size_t i = 0; i < program.slots.size(); ++i) shared[program.slots[i].name] = fmt::format("s{}", i);
  for (std::size_t i = 0; i < program.helpers.size(); ++i) shared[program.helpers[i].name] = fmt::format("h{}", i);
  renumber_outer_python(subject, shared);
  for (Function* function : functions_of(program)) renumber_function(subject, *function, shared);
  for (Slot& slot : program.slots) rename(slot.name, shared);
  for (Function& helper : program.helpers) rename(helper.name, shared);
  for (SetSlot* step : steps_of<SetSlot>(subject)) rename(step->slot, shared);
  for (Redefine* step : steps_of<Redefine>(subject)) rename(step->function, shared);
  for (Call* call : steps_of<Call>(subject)) {
    for (SetKnob& context : call->contexts) rename(context.value, shared);
  }
  for (Ref* ref : of_type<Ref>(arguments_of(subject))) rename(ref->name, shared);
}

}  // namespace

std::size_t call_of(const Case& subject, std::size_t step) {
  while (step > 0 && !std::holds_alternative<Call>(subject.history.at(step))) --step;
  return step;
}

std::vector<Argument*> arguments_of(Case& subject) {
  std::vector<Argument*> arguments;
  for (Slot& slot : subject.program.slots) arguments.push_back(&slot.initial);
  for (SetSlot* step : steps_of<SetSlot>(subject)) arguments.push_back(&step->value);
  for (Call* call : steps_of<Call>(subject)) {
    for (Argument& argument : call->arguments) arguments.push_back(&argument);
  }
  return arguments;
}

std::vector<TensorSpec*> tensors_of(Case& subject) { return of_type<TensorSpec>(arguments_of(subject)); }

std::vector<Statement*> applies_of(Case& subject) {
  std::vector<Statement*> applies = applies_among(statements_of(subject.program));
  for (Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->replacement) applies.push_back(&*twin->replacement);
  }
  return applies;
}

std::vector<Statement*> direct_calls_of(Case& subject) {
  std::vector<Statement*> calls = statements_of(subject.program);
  std::erase_if(calls, [](const Statement* each) { return form_of(*each) != Form::direct; });
  return calls;
}

std::vector<DType*> dtypes_of(Case& subject) {
  std::vector<DType*> dtypes;
  for (TensorSpec* tensor : tensors_of(subject)) dtypes.push_back(&tensor->dtype);
  for (Statement* apply : applies_of(subject)) dtypes.append_range(of_type<DType>(apply->operands));
  for (Statement* call : direct_calls_of(subject)) dtypes.append_range(of_type<DType>(call->operands));
  return dtypes;
}

void set_results(Case& subject, std::vector<Name> results) {
  const std::vector<Name> before = std::exchange(subject.program.main.results, std::move(results));
  const std::vector<Name>& after = subject.program.main.results;
  for (Backward* backward : steps_of<Backward>(subject)) {
    for (const std::size_t index : std::exchange(backward->results, {})) {
      const auto moved = static_cast<std::size_t>(std::ranges::find(after, before.at(index)) - after.begin());
      if (moved < after.size() && !std::ranges::contains(backward->results, moved)) backward->results.push_back(moved);
    }
  }
  erase_steps<Backward>(subject, [](const Backward& step) { return step.results.empty(); });
}

void separate_argument(Call& call, std::size_t argument) {
  const std::size_t* base = aliased_index(call.arguments.at(argument));
  if (base == nullptr) return;
  Argument copy = call.arguments.at(*base);
  const auto* overlap = std::get_if<Overlap>(&call.arguments[argument]);
  if (auto* tensor = std::get_if<TensorSpec>(&copy);
      overlap != nullptr && tensor != nullptr && !tensor->shape.empty()) {
    tensor->shape.front() = overlap->rows;
  }
  call.arguments[argument] = std::move(copy);
}

void mark_resized(Call& call, const Call& other) {
  for (auto&& [argument, counterpart] : std::views::zip(call.arguments, other.arguments)) {
    auto* tensor = std::get_if<TensorSpec>(&argument);
    const auto* resized = std::get_if<TensorSpec>(&counterpart);
    if (tensor == nullptr || resized == nullptr || tensor->shape.size() != resized->shape.size()) continue;
    for (const auto [dim, size] : std::views::enumerate(resized->shape)) {
      if (size != tensor->shape.begin()[dim] && !std::ranges::contains(tensor->marks, dim, &Mark::dim)) {
        tensor->marks.push_back({.kind = MarkKind::maybe_dynamic, .dim = dim});
      }
    }
  }
}

void remove_slot(Case& subject, const Name& name) {
  erase_steps<SetSlot>(subject, [&](const SetSlot& step) { return step.slot == name; });
  std::erase_if(subject.program.slots, [&](const Slot& slot) { return slot.name == name; });
  if (!has_module(subject.program)) erase_steps<ChangeModule>(subject);
}

void remove_definition(Case& subject, const Name& name) {
  std::vector<Name>& parameters = subject.program.main.parameters;
  if (const auto parameter = std::ranges::find(parameters, name); parameter != parameters.end()) {
    for (Call* call : steps_of<Call>(subject)) remove_argument(*call, parameter - parameters.begin());
    parameters.erase(parameter);
  }
  remove_slot(subject, name);
  erase_steps<Redefine>(subject, [&](const Redefine& twin) { return twin.function == name; });
  std::erase_if(subject.program.helpers, [&](const Function& helper) { return helper.name == name; });
}

void splice(Block& block, const Statement* statement, Block replacement) {
  std::vector<Block*> blocks = {&block};
  for (Statement* outer : statements_of(block)) {
    for (Block& nested : outer->blocks) blocks.push_back(&nested);
  }
  for (Block* each : blocks) {
    const auto place = std::ranges::find(*each, statement, [](const Statement& inner) { return &inner; });
    if (place == each->end()) continue;
    each->insert(each->erase(place), replacement.begin(), replacement.end());
    return;
  }
}

void substitute(Case& subject, Function& function, const Name& name, const Operand& value) {
  const auto* ref = std::get_if<Ref>(&value);
  if (ref == nullptr) {
    for_each_version(subject, function, [&](Statement& statement) { substitute_literal(statement, name, value); });
    return;
  }
  const Renaming renaming = {{name, ref->name}};
  for_each_version(subject, function, [&](Statement& statement) {
    for (Name* read : reads_of(statement)) rename(*read, renaming);
  });
  for (Name& result : function.results) rename(result, renaming);
}

Case on_backend(Case subject, std::string backend) {
  subject.options = on_path(std::move(subject.options), Path::compile);
  if (!backend_of(backend).has_kernels) {
    std::erase_if(subject.options.settings,
                  [](const auto& entry) { return find_setting(entry.first).value().inductor_only; });
    subject.options.mode.clear();
    subject.options.inductor.clear();
  }
  subject.options.backend = std::move(backend);
  return subject;
}

Case canonical(Case subject) {
  if (subject.program.model) return subject;
  renumber(subject);
  // The base of an overlap may be longer than the argument that describes it.
  const bool overlaps = !of_type<Overlap>(arguments_of(subject)).empty();
  for (TensorSpec* tensor : tensors_of(subject)) {
    const auto used = static_cast<std::size_t>(std::max<std::int64_t>(numel(tensor->shape), 1));
    if (!overlaps && !kComplex.contains(tensor->dtype) && tensor->values.size() > used) tensor->values.resize(used);
  }
  return subject;
}

}  // namespace stalemate
