#include "corpus/ir/walk.hpp"

#include <algorithm>

#include "corpus/calls/direct_call.hpp"
#include "corpus/operators/layers.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/overloaded.hpp"

namespace stalemate {
namespace {

template <class FunctionPointer, class AnyProgram>
std::vector<FunctionPointer> all_functions(AnyProgram& program) {
  std::vector<FunctionPointer> functions;
  functions.reserve(program.helpers.size() + 1);
  for (auto& helper : program.helpers) functions.push_back(&helper);
  functions.push_back(&program.main);
  return functions;
}

template <class AnyBlock, class StatementPointer>
void collect(AnyBlock& block, std::vector<StatementPointer>& statements) {
  for (auto& statement : block) {
    statements.push_back(&statement);
    for (auto& nested : statement.blocks) collect(nested, statements);
  }
}

template <class NamePointer, class AnyStatement>
std::vector<NamePointer> names_read(AnyStatement& statement) {
  std::vector<NamePointer> names;
  for (auto& operand : statement.operands) {
    if (auto* ref = std::get_if<Ref>(&operand)) names.push_back(&ref->name);
    if (auto* refs = std::get_if<Refs>(&operand)) {
      for (auto& ref : *refs) names.push_back(&ref.name);
    }
  }
  return names;
}

template <class AnyProgram>
auto* function_named(AnyProgram& program, const Name& name) {
  const auto functions = functions_of(program);
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : *found;
}

}  // namespace

std::vector<Function*> functions_of(Program& program) { return all_functions<Function*>(program); }
std::vector<const Function*> functions_of(const Program& program) { return all_functions<const Function*>(program); }

std::vector<Statement*> statements_of(Block& block) {
  std::vector<Statement*> statements;
  collect(block, statements);
  return statements;
}

std::vector<const Statement*> statements_of(const Block& block) {
  std::vector<const Statement*> statements;
  collect(block, statements);
  return statements;
}

std::vector<Statement*> statements_of(Program& program) {
  std::vector<Statement*> statements;
  for (Function* function : functions_of(program)) collect(function->body, statements);
  return statements;
}

std::vector<const Statement*> statements_of(const Program& program) {
  std::vector<const Statement*> statements;
  for (const Function* function : functions_of(program)) collect(function->body, statements);
  return statements;
}

std::vector<Name*> reads_of(Statement& statement) { return names_read<Name*>(statement); }
std::vector<const Name*> reads_of(const Statement& statement) { return names_read<const Name*>(statement); }

bool binds_slot(const Program& program, const Statement& statement) {
  return std::ranges::any_of(statement.results, [&](const Name& name) { return find_slot(program, name) != nullptr; });
}

bool has_form(const Program& program, Form form) {
  return std::ranges::any_of(statements_of(program), [&](const Statement* each) { return form_of(*each) == form; });
}

bool has_direct_calls(const Program& program) {
  return has_form(program, Form::direct) || has_form(program, Form::transform);
}

const Slot* find_slot(const Program& program, const Name& name) {
  const auto found = std::ranges::find(program.slots, name, &Slot::name);
  return found == program.slots.end() ? nullptr : &*found;
}

Function* find_function(Program& program, const Name& name) { return function_named(program, name); }
const Function* find_function(const Program& program, const Name& name) { return function_named(program, name); }

bool belongs_to_module(Place place) { return place >= Place::module_attribute; }

bool has_module(const Program& program) {
  return program.model || program.main.kind == FunctionKind::module ||
         std::ranges::any_of(program.slots, belongs_to_module, &Slot::place);
}

bool replaces(const Statement& replacement, const Statement& statement) {
  return statement.results == replacement.results && form_of(statement) == form_of(replacement);
}

bool redefine(Program& program, const Redefine& step) {
  Function* function = find_function(program, step.function);
  if (function == nullptr) return false;
  if (step.replacement) {
    const auto statements = statements_of(function->body);
    const auto replaced = std::ranges::find_if(
        statements, [&](const Statement* statement) { return replaces(*step.replacement, *statement); });
    if (replaced == statements.end()) return false;
    **replaced = *step.replacement;
  }
  function->gradient_scale = step.gradient_scale.value_or(function->gradient_scale);
  return true;
}

std::set<std::string> operators_in(const Case& subject) {
  std::set<std::string> names;
  for (const Statement* statement : statements_of(subject.program)) {
    if (form_of(*statement) == Form::apply) names.emplace(operator_of_row(statement->op));
    if (form_of(*statement) == Form::direct) names.insert(operator_called(subject.program, *statement));
  }
  for (const Step& step : subject.history) {
    const auto* twin = std::get_if<Redefine>(&step);
    if (twin != nullptr && twin->replacement) names.emplace(operator_of_row(twin->replacement->op));
  }
  return names;
}

std::set<std::string> knobs_in(const Case& subject) {
  std::set<std::string> names;
  for (const Statement* statement : statements_of(subject.program)) {
    if (form_row_of(*statement).has_setting) names.insert(setting_of(*statement).knob);
  }
  for (const Step& step : subject.history) {
    if (const auto* set = std::get_if<SetKnob>(&step)) names.insert(set->knob);
    if (const auto* call = std::get_if<Call>(&step)) {
      for (const SetKnob& context : call->contexts) names.insert(context.knob);
    }
  }
  return names;
}

std::vector<const Operator*> rows_of(const Case& subject) {
  std::vector<const Operator*> rows;
  for (const Statement* statement : statements_of(subject.program)) {
    if (const Operator* row = operator_of(*statement)) rows.push_back(row);
  }
  for (const Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->replacement) rows.push_back(operator_of(*twin->replacement));
  }
  return rows;
}

std::vector<const LayerType*> layers_of(const Case& subject) {
  std::vector<const LayerType*> types;
  const auto add = [&](const Argument& value) {
    if (const auto* layer = std::get_if<Layer>(&value)) types.push_back(find_layer_type(layer->type));
  };
  for (const Slot& slot : subject.program.slots) add(slot.initial);
  for (const SetSlot* step : steps_of<SetSlot>(subject)) add(step->value);
  return types;
}

Generators generators_of(const Case& subject) {
  Generators generators;
  for (const Operator* row : rows_of(subject)) {
    generators.torch |= row->family == Family::random;
    generators.python |= row->python_random;
  }
  generators.torch |= std::ranges::any_of(statements_of(subject.program), &Statement::draws);
  generators.torch |= std::ranges::any_of(layers_of(subject), &LayerType::random);
  return generators;
}

bool is_observed(const Step& step) {
  return std::visit(
      Overloaded{[](const OneOf<Call, Backward> auto&) { return true; },
                 [](const OneOf<SetKnob, SetSlot, ChangeModule, Redefine, Reset, Restart, ReloadArtifacts, Run> auto&) {
                   return false;
                 }},
      step);
}

bool is_write(const Statement& statement) {
  if (form_of(statement) == Form::direct) return writes_to_operand(statement);
  const Operator* row = operator_of(statement);
  return row != nullptr &&
         (statement.spelling == Spelling::in_place || statement.spelling == Spelling::out || row->writes);
}

}  // namespace stalemate
