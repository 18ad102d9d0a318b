#include "corpus/ir/walk.hpp"

#include <algorithm>

#include "corpus/operators/layers.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/tables/knobs.hpp"

namespace stalemate {
namespace {

template <class BlockPointer, class AnyStatement>
std::vector<BlockPointer> nested_blocks(AnyStatement& statement) {
  if (auto* with = std::get_if<With>(&statement)) return {&with->body};
  if (auto* branch = std::get_if<If>(&statement)) return {&branch->body, &branch->otherwise};
  if (auto* loop = std::get_if<Repeat>(&statement)) return {&loop->body};
  if (auto* attempt = std::get_if<Try>(&statement)) return {&attempt->body};
  return {};
}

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
    for (auto* nested : blocks_of(statement)) collect(*nested, statements);
  }
}

template <class NamePointer, class AnyStatement>
std::vector<NamePointer> names_read(AnyStatement& statement) {
  std::vector<NamePointer> names;
  const auto add = [&](auto& operand) {
    if (auto* ref = std::get_if<Ref>(&operand)) names.push_back(&ref->name);
    if (auto* refs = std::get_if<Refs>(&operand)) {
      for (auto& ref : *refs) names.push_back(&ref.name);
    }
  };
  if (auto* apply = std::get_if<Apply>(&statement)) std::ranges::for_each(apply->operands, add);
  if (auto* assign = std::get_if<Assign>(&statement)) add(assign->value);
  if (auto* loop = std::get_if<Repeat>(&statement)) add(loop->count);
  if (auto* branch = std::get_if<If>(&statement)) names.push_back(&branch->condition.name);
  if (auto* invoke = std::get_if<Invoke>(&statement)) {
    names.push_back(&invoke->helper);
    std::ranges::for_each(invoke->operands, add);
  }
  if (auto* with = std::get_if<With>(&statement); with != nullptr && names_autocast_object(with->setting)) {
    names.push_back(&with->setting.value);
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

std::vector<Block*> blocks_of(Statement& statement) { return nested_blocks<Block*>(statement); }
std::vector<const Block*> blocks_of(const Statement& statement) { return nested_blocks<const Block*>(statement); }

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

const Name* target_of(const Statement& statement) {
  if (const auto* apply = std::get_if<Apply>(&statement)) return &apply->result;
  if (const auto* assign = std::get_if<Assign>(&statement)) return &assign->target;
  if (const auto* invoke = std::get_if<Invoke>(&statement)) return &invoke->result;
  return nullptr;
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

bool redefine(Program& program, const Redefine& step) {
  Function* function = find_function(program, step.function);
  if (function == nullptr) return false;
  if (step.replacement) {
    const auto statements = statements_of(function->body);
    const auto replaced = std::ranges::find_if(statements, [&](const Statement* statement) {
      const auto* apply = std::get_if<Apply>(statement);
      return apply != nullptr && apply->result == step.replacement->result;
    });
    if (replaced == statements.end()) return false;
    **replaced = *step.replacement;
  }
  function->gradient_scale = step.gradient_scale.value_or(function->gradient_scale);
  return true;
}

std::set<std::string> operators_in(const Case& subject) {
  std::set<std::string> names;
  for (const Statement* statement : statements_of(subject.program)) {
    if (const auto* apply = std::get_if<Apply>(statement)) names.emplace(operator_of_row(apply->op));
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
    if (const auto* set = std::get_if<SetKnob>(statement)) names.insert(set->knob);
    if (const auto* with = std::get_if<With>(statement)) names.insert(with->setting.knob);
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
    if (const auto* apply = std::get_if<Apply>(statement)) rows.push_back(find_operator(apply->op));
  }
  for (const Redefine* twin : steps_of<Redefine>(subject)) {
    if (twin->replacement) rows.push_back(find_operator(twin->replacement->op));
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
  generators.torch |= std::ranges::any_of(layers_of(subject), &LayerType::random);
  return generators;
}

bool is_observed(const Step& step) {
  return std::holds_alternative<Call>(step) || std::holds_alternative<Backward>(step);
}

bool is_write(const Apply& apply) {
  return apply.spelling == Spelling::in_place || apply.spelling == Spelling::out || find_operator(apply.op)->writes;
}

}  // namespace stalemate
