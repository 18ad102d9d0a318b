// The interpreter's state, and how a history changes it. Statements are in interpreter.cpp.
#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/tensors.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/row.hpp"
#include "corpus/tables/knobs.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {
namespace {

template <class Variables>
auto* variable_named(Variables& variables, const Name& name) {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

// The rows of an Overlap lie somewhere in the base, so the base's bounds hold for them.
Tensor overlapping(const TensorSpec& first, const Overlap& overlap, int storage) {
  TensorSpec base = first;
  base.shape.at(0) = std::max(base.shape.at(0), overlap.start + overlap.rows);
  Tensor tensor = tensor_of(base);
  tensor.shape[0] = overlap.rows;
  tensor.storage = storage;
  return tensor;
}

void change_tensor(Tensor& tensor, Place place, const ChangeModule& step) {
  if (step.change == ModuleChange::cast && kComplex.contains(tensor.dtype)) throw Invalid("a complex buffer is cast");
  if (step.change == ModuleChange::cast && kFloats.contains(tensor.dtype) && tensor.dtype != step.dtype) {
    tensor.dtype = step.dtype;
    tensor.bounds = {};
    if (tensor.strides != contiguous_strides(tensor.shape)) tensor.strides.reset();
  }
  if (place != Place::parameter) return;
  if (step.change == ModuleChange::freeze) tensor.requires_grad = false;
  if (step.change == ModuleChange::unfreeze) tensor.requires_grad = true;
  if (step.change == ModuleChange::update) tensor.bounds = {};
}

void change_layer(LayerState& layer, const ChangeModule& step) {
  if (step.change == ModuleChange::train) layer.training = true;
  if (step.change == ModuleChange::eval) layer.training = false;
  if (step.change == ModuleChange::cast) layer.dtype = step.dtype;
  if (step.change == ModuleChange::freeze) layer.requires_grad = false;
  if (step.change == ModuleChange::unfreeze) layer.requires_grad = true;
}

Value as_held_in(Place place, Value value) {
  auto* tensor = std::get_if<Tensor>(&value);
  if (place == Place::parameter && tensor != nullptr) {
    if (!tensor->requires_grad || !tensor->strides || std::ranges::contains(*tensor->strides, 0)) {
      throw Invalid("a parameter must start with requires_grad, and cannot be expanded");
    }
    tensor->writable = false;
  }
  return value;
}

}  // namespace

Interpreter::Interpreter(const Program& program) : program_(&program) {
  for (const Slot& slot : program.slots) declare(slot);
  for (const Statement& statement : program.setup) {
    const std::vector<ResultHole> holes = find_python_row(statement.op)->results_when(statement.spelling);
    for (const auto& [name, hole] : std::views::zip(statement.results, holes))
      setup_.push_back({.name = name, .value = Unpredicted{hole.sort}});
  }
}

void Interpreter::declare(const Slot& slot) {
  slots_.push_back({.name = slot.name, .value = as_held_in(slot.place, make(slot.initial, Owner::slot))});
}

void Interpreter::set_knob(const SetKnob& setting) {
  if (names_autocast_object(setting)) {
    const auto* object = std::get_if<AutocastObject>(&lookup(setting.value).value);
    if (object == nullptr) throw Invalid(fmt::format("{} is not an autocast object", setting.value));
    knobs_.autocast = object->dtype;
  } else if (setting.knob == "default_dtype") {
    knobs_.default_dtype = dtype_named(setting.value).value_or(DType::float32);
  } else if (setting.knob == "grad_mode") {
    knobs_.grad = setting.value == "on";
  } else if (setting.knob == "inference_mode") {
    // Either way, torch.inference_mode sets grad mode to the opposite of its argument.
    knobs_.inference = setting.value == "on";
    knobs_.grad = !knobs_.inference;
  } else if (setting.knob == "autocast" || (setting.knob == "autocast_dtype" && knobs_.autocast)) {
    knobs_.autocast = dtype_named(setting.value);
  } else if (setting.knob == "deterministic") {
    knobs_.deterministic = setting.value == "on";
  }
}

// Leaving a context puts back its own knob, and keeps what setters have done to the others.
void Interpreter::restore(const SetKnob& context, const Modes& before) {
  if (context.knob == "default_dtype") knobs_.default_dtype = before.default_dtype;
  if (context.knob == "grad_mode" || context.knob == "inference_mode") knobs_.grad = before.grad;
  if (context.knob == "inference_mode") knobs_.inference = before.inference;
  if (context.knob == "autocast") knobs_.autocast = before.autocast;
  if (context.knob == "deterministic") knobs_.deterministic = before.deterministic;
}

Modes Interpreter::modes() const {
  Modes modes = knobs_;
  modes.grad = knobs_.grad && !knobs_.inference;
  return modes;
}

void Interpreter::set_slot(const SetSlot& step) {
  Value value = make(step.value, Owner::slot);
  slot_named(step.slot).value = as_held_in(find_slot(*program_, step.slot)->place, std::move(value));
}

void Interpreter::change_module(const ChangeModule& step) {
  if (!has_module(*program_)) throw Invalid("the program has no module to change");
  if (!kFloats.contains(step.dtype)) throw Invalid("a module is cast to a dtype that is not floating");
  for (Variable& slot : slots_) {
    const Place place = find_slot(*program_, slot.name)->place;
    auto* tensor = std::get_if<Tensor>(&slot.value);
    if (tensor != nullptr && (place == Place::parameter || place == Place::buffer)) change_tensor(*tensor, place, step);
    if (auto* layer = std::get_if<LayerState>(&slot.value)) change_layer(*layer, step);
  }
}

Value Interpreter::make(const Argument& argument, Owner owner) {
  return std::visit(Overloaded{
                        [&](const TensorSpec& spec) -> Value {
                          Tensor tensor = tensor_of(spec);
                          tensor.storage = memory_.allocate(owner, false);
                          return tensor;
                        },
                        [&](const Ref& ref) -> Value {
                          const Variable* made = variable_named(setup_, ref.name);
                          return made != nullptr ? made->value : slot_named(ref.name).value;
                        },
                        [](const Container& container) -> Value { return Items{container.kind}; },
                        [](const Layer& layer) -> Value { return LayerState{.layer = layer}; },
                        [](const Same&) -> Value { throw Invalid("only a call's argument can alias another"); },
                        [](const Overlap&) -> Value { throw Invalid("only a call's argument can overlap another"); },
                        [](const auto& plain) -> Value { return plain; },
                    },
                    argument);
}

void Interpreter::add_parameter(const Name& name, const Argument& argument) {
  Value value = make(argument, Owner::caller);
  variables_.push_back({.name = name, .value = std::move(value)});
}

void Interpreter::begin_call(const Call& step) {
  const std::vector<Name>& parameters = program_->main.parameters;
  if (parameters.size() != step.arguments.size()) throw Invalid("a call has the wrong number of arguments");
  variables_.clear();
  trace_.clear();
  memory_.begin_call();
  for (Variable& slot : slots_) slot.origin = kNoOperator;

  for (const auto& [name, argument] : std::views::zip(parameters, step.arguments)) {
    if (const auto* same = std::get_if<Same>(&argument)) {
      bind(name, variables_.at(same->argument).value, kNoOperator);
    } else if (const auto* overlap = std::get_if<Overlap>(&argument)) {
      const int storage = std::get<Tensor>(variables_.at(overlap->argument).value).storage;
      bind(name, overlapping(std::get<TensorSpec>(step.arguments[overlap->argument]), *overlap, storage), kNoOperator);
    } else {
      add_parameter(name, argument);
    }
  }
  for (const SetKnob& context : step.contexts) set_knob(context);
}

CallPrediction Interpreter::call(const Call& step) {
  const Modes before = knobs_;
  begin_call(step);
  CallPrediction prediction;
  prediction.raises = !run(program_->main.body);

  std::vector<Operand> returned;
  if (!prediction.raises) {
    for (const Name& name : program_->main.results) {
      returned.emplace_back(Ref{name});
      prediction.results.push_back(lookup(name).value);
    }
  }
  prediction.live = live_operators(inputs_of(returned));
  prediction.can_run_backward = !prediction.raises && can_run_backward();
  check_python_call(prediction);
  for (const SetKnob& context : step.contexts) restore(context, before);
  return prediction;
}

std::vector<OperatorUse> Interpreter::live_operators(std::vector<int> roots) const {
  std::vector<bool> live(trace_.size());
  std::erase(roots, kNoOperator);
  for (const int root : roots) live[root] = true;

  std::vector<OperatorUse> uses;
  for (std::size_t index = trace_.size(); index-- > 0;) {
    const TraceEntry& entry = trace_[index];
    if (!live[index] && !entry.has_effect) continue;
    if (entry.use.row != nullptr) uses.push_back(entry.use);
    for (const int input : entry.inputs) {
      if (input != kNoOperator) live[input] = true;
    }
  }
  std::ranges::reverse(uses);
  return uses;
}

const Variable* Interpreter::find(const Name& name) const {
  const Variable* variable = variable_named(variables_, name);
  return variable != nullptr ? variable : variable_named(slots_, name);
}

const Variable& Interpreter::lookup(const Name& name) const {
  const Variable* variable = find(name);
  if (variable == nullptr) throw Invalid(fmt::format("{} is not defined here", name));
  return *variable;
}

Variable& Interpreter::slot_named(const Name& name) {
  Variable* slot = variable_named(slots_, name);
  if (slot == nullptr) throw Invalid(fmt::format("{} is not a slot", name));
  return *slot;
}

void Interpreter::bind(const Name& name, Value value, int origin) {
  if (variable_named(slots_, name) != nullptr) throw Invalid(fmt::format("a variable hides the slot {}", name));
  Variable bound{.name = name, .value = std::move(value), .origin = origin};
  if (Variable* variable = variable_named(variables_, name)) {
    *variable = std::move(bound);
  } else {
    variables_.push_back(std::move(bound));
  }
}

Value Interpreter::evaluate(const Operand& operand) const {
  return std::visit(Overloaded{
                        [&](const Ref& ref) -> Value { return lookup(ref.name).value; },
                        [&](const Refs& refs) -> Value {
                          Tensors tensors;
                          for (const Ref& ref : refs) {
                            const auto* tensor = std::get_if<Tensor>(&lookup(ref.name).value);
                            if (tensor == nullptr) throw Invalid(fmt::format("{} is not a tensor", ref.name));
                            tensors.push_back(*tensor);
                          }
                          return tensors;
                        },
                        [](const OneOf<Complex, Floats, Constant> auto&) -> Value {
                          throw Invalid("only a direct call takes this operand");
                        },
                        [](const OneOf<None, bool, std::int64_t, double, DType, Word, Ints> auto& literal) -> Value {
                          return literal;
                        },
                    },
                    operand);
}

// The entries of the trace on which these operands depend: those that made them, and those that last wrote to them.
std::vector<int> Interpreter::inputs_of(const std::vector<Operand>& operands) const {
  std::vector<int> inputs;
  const auto add = [&](const Ref& ref) {
    const Variable& variable = lookup(ref.name);
    inputs.push_back(variable.origin);
    if (const auto* tensor = std::get_if<Tensor>(&variable.value)) inputs.push_back(memory_.of(*tensor).last_write);
  };
  for (const Operand& operand : operands) {
    if (const auto* ref = std::get_if<Ref>(&operand)) add(*ref);
    if (const auto* refs = std::get_if<Refs>(&operand)) std::ranges::for_each(*refs, add);
  }
  return inputs;
}

}  // namespace stalemate
