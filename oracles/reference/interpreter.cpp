// What each statement does.
#include "oracles/reference/interpreter.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"

namespace stalemate {
namespace {

// Dynamo unrolls loops, so a long one is only a slow compile.
constexpr std::int64_t kMaxIterations = 16;
// Bounds the time that nested loops and helpers in a case file can take.
constexpr std::size_t kMaxOperatorsInCall = 20000;

std::vector<const Tensor*> tensors_in(const std::vector<Value>& values) {
  std::vector<const Tensor*> tensors;
  for (const Value& value : values) {
    if (const auto* tensor = std::get_if<Tensor>(&value)) tensors.push_back(tensor);
    if (const auto* list = std::get_if<Tensors>(&value)) {
      for (const Tensor& tensor : *list) tensors.push_back(&tensor);
    }
  }
  return tensors;
}

bool has_table_dtypes(const std::vector<Value>& operands) {
  const auto is_other = [](const Value& each) {
    return std::holds_alternative<DType>(each) && !kAnyDType.contains(std::get<DType>(each));
  };
  return std::ranges::none_of(operands, is_other) &&
         std::ranges::all_of(tensors_in(operands), [](const Tensor* each) { return kAnyDType.contains(each->dtype); });
}

// What a backward formula may keep, erring towards more.
bool saves_operands(const Operator& row) {
  return row.family != Family::view && row.family != Family::shaping && row.family != Family::cast;
}
bool saves_result(const Operator& row) {
  return saves_operands(row) && (row.rounding != Rounding::arithmetic || row.family != Family::pointwise);
}

std::optional<bool> truth_of(const Value& value) {
  return std::visit(Overloaded{
                        [](bool flag) -> std::optional<bool> { return flag; },
                        [](std::int64_t number) -> std::optional<bool> { return number != 0; },
                        [](double number) -> std::optional<bool> { return number != 0; },
                        [](const None&) -> std::optional<bool> { return false; },
                        [](const Unknown&) -> std::optional<bool> { return std::nullopt; },
                        [](const auto&) -> std::optional<bool> { throw Invalid("a branch needs a Python number"); },
                    },
                    value);
}

// What is still known of a variable that has one of two values.
Value either(const Value& first, const Value& second) {
  const auto* one = std::get_if<Tensor>(&first);
  const auto* other = std::get_if<Tensor>(&second);
  if (one == nullptr || other == nullptr || one->dtype != other->dtype || one->shape != other->shape ||
      one->requires_grad != other->requires_grad) {
    throw Invalid("the two sides of an unpredictable branch leave different types");
  }
  Tensor merged = *one;
  if (one->strides != other->strides) merged.strides.reset();
  merged.writable = false;
  merged.conjugate = one->conjugate || other->conjugate;
  merged.bounds = {};
  return merged;
}

// The compiler is promised that an opaque helper's result is laid out like its input. Pointwise operators see to that.
bool is_pointwise_only(const Block& body) {
  return std::ranges::all_of(body, [](const Statement& statement) {
    const Operator* row = operator_of(statement);
    return row != nullptr && row->family == Family::pointwise;
  });
}

bool is_opaque(FunctionKind kind) { return kind == FunctionKind::autograd_function || kind == FunctionKind::custom_op; }

}  // namespace

bool Interpreter::run(const Statement& statement) {
  switch (form_of(statement)) {
    case Form::apply:
      return run_apply(statement);
    case Form::assign:
      run_assign(statement);
      return true;
    case Form::invoke:
      return run_invoke(statement);
    case Form::set_knob:
      ++effects_;
      set_knob(setting_of(statement));
      return true;
    case Form::with_knob:
      return run_with_knob(statement);
    case Form::branch:
      return run_branch(statement);
    case Form::for_range:
      return run_loop(statement);
    case Form::attempt:
      run_scoped(statement.blocks.front());
      return true;
    case Form::graph_break:
      return true;
    case Form::direct:
    case Form::transform:
      run_direct(statement);
      return true;
    case Form::python:
      run_python(statement);
      return true;
  }
  std::unreachable();
}

bool Interpreter::run(const Block& block) {
  return std::ranges::all_of(block, [this](const Statement& statement) { return run(statement); });
}

bool Interpreter::run_scoped(const Block& block) {
  const std::size_t outer = variables_.size();
  const bool finished = run(block);
  variables_.resize(outer);
  return finished;
}

bool Interpreter::run_apply(const Statement& apply) {
  const Operator* row = operator_of(apply);
  if (row == nullptr || trace_.size() >= kMaxOperatorsInCall) throw Invalid(fmt::format("{} cannot run", apply.op));
  std::vector<Value> operands;
  operands.reserve(apply.operands.size());
  for (const Operand& operand : apply.operands) operands.push_back(evaluate(operand));
  if (run_unpredicted(apply, *row, operands)) return true;
  if (!has_table_dtypes(operands)) throw Invalid(fmt::format("no rule knows a dtype that {} gets", apply.op));
  std::optional<Effect> effect = infer(*row, apply.spelling, operands, modes());
  if (!effect) throw Invalid(fmt::format("the rule of {} refuses the operands of {}", apply.op, apply.results.front()));

  const std::vector<const Tensor*> tensors = tensors_in(operands);
  auto* result = std::get_if<Tensor>(&effect->result);
  const Tensor* written = effect->writes ? std::get_if<Tensor>(&operands.at(*effect->writes)) : nullptr;
  const bool raises = std::holds_alternative<Raises>(effect->result);
  const bool reads_grad = std::ranges::any_of(tensors, &Tensor::requires_grad);
  const bool records = modes().grad && (result != nullptr ? result->requires_grad : written != nullptr && reads_grad);
  const Tensor* typical = tensors.empty() ? result : tensors.front();

  const int index = static_cast<int>(trace_.size());
  trace_.push_back(
      {.use = {.row = row,
               .spelling = apply.spelling,
               .dtype = typical != nullptr ? std::optional(typical->dtype) : std::nullopt,
               .requires_grad = records},
       .inputs = inputs_of(apply.operands),
       .has_effect = raises || (effect->writes && (written == nullptr || memory_.of(*written).owner != Owner::call))});
  if (raises) return false;

  if (effect->writes) ++effects_;
  if (written != nullptr) note_write(*written, records, index);
  if (result != nullptr && result->storage == kNewStorage)
    result->storage = memory_.allocate(Owner::call, knobs_.inference);
  if (records) note_saved(*row, tensors, written, result);
  bind(apply.results.front(), std::move(effect->result), index);
  return true;
}

void Interpreter::note_saved(const Operator& row, const std::vector<const Tensor*>& operands, const Tensor* written,
                             const Tensor* result) {
  for (const Tensor* tensor : operands) {
    if (memory_.of(*tensor).inference) throw Invalid("autograd cannot save an inference tensor");
    if (tensor != written && saves_operands(row)) memory_.of(*tensor).saved = true;
  }
  if (result != nullptr && saves_result(row)) memory_.of(*result).saved = true;
}

void Interpreter::note_write(const Tensor& written, bool requires_grad, int writer) {
  const Memory::Storage& storage = memory_.of(written);
  if (storage.inference && !knobs_.inference) throw Invalid("an inference tensor is written outside inference mode");
  if (storage.owner == Owner::slot && requires_grad) throw Invalid("a slot would keep an autograd graph");
  memory_.write(written, writer);

  for (std::vector<Variable>* variables : {&variables_, &callers_, &slots_}) {
    for (Variable& variable : *variables) {
      auto* alias = std::get_if<Tensor>(&variable.value);
      if (alias == nullptr || alias->storage != written.storage) continue;
      // Such a view may or may not join the graph, and autograd refuses to use some of them afterwards.
      if (!alias->writable && (requires_grad || alias->requires_grad)) throw Invalid("a write reaches a fragile view");
      alias->bounds = {};
      alias->requires_grad = alias->requires_grad || (requires_grad && (kFloats | kComplex).contains(alias->dtype));
    }
  }
}

void Interpreter::run_assign(const Statement& assign) {
  const Name& target = assign.results.front();
  Value value = evaluate(assign.operands.front());
  const Slot* slot = find_slot(*program_, target);
  const int index = static_cast<int>(trace_.size());
  trace_.push_back({.inputs = inputs_of(assign.operands), .has_effect = slot != nullptr});
  if (slot == nullptr) return bind(target, std::move(value), index);

  const auto* tensor = std::get_if<Tensor>(&value);
  const bool is_number = std::holds_alternative<bool>(value) || std::holds_alternative<std::int64_t>(value) ||
                         std::holds_alternative<double>(value) || std::holds_alternative<Unknown>(value);
  const bool fixed =
      slot->place == Place::default_argument || slot->place == Place::parameter || slot->place == Place::submodule;
  if (fixed || (tensor == nullptr && (!is_number || slot->place == Place::buffer))) {
    throw Invalid(fmt::format("{} cannot be assigned this value", target));
  }
  if (tensor != nullptr) {
    if (tensor->requires_grad) throw Invalid("a slot would keep an autograd graph");
    memory_.of(*tensor).owner = Owner::slot;
  }
  ++effects_;
  slot_named(target) = {.name = target, .value = std::move(value), .origin = index};
}

bool Interpreter::run_invoke(const Statement& invoke) {
  const auto arguments = invoke.operands | std::views::drop(1);
  const Function* helper = find_function(*program_, helper_of(invoke));
  if (helper == nullptr || helper->parameters.size() != arguments.size() || helper->results.size() != 1) {
    throw Invalid(fmt::format("{} cannot be invoked like this", helper_of(invoke)));
  }
  std::vector<Variable> parameters;
  for (const auto& [name, operand] : std::views::zip(helper->parameters, arguments)) {
    const auto* ref = std::get_if<Ref>(&operand);
    parameters.push_back(
        {.name = name, .value = evaluate(operand), .origin = ref != nullptr ? lookup(ref->name).origin : kNoOperator});
  }

  std::optional<Tensor> input;
  const bool grad_mode = knobs_.grad;
  if (is_opaque(helper->kind)) {
    const auto* tensor = parameters.size() == 1 ? std::get_if<Tensor>(&parameters[0].value) : nullptr;
    if (tensor == nullptr || !kFloats.contains(tensor->dtype) || !is_pointwise_only(helper->body)) {
      throw Invalid(fmt::format("{} must be a pointwise function of one floating tensor", helper->name));
    }
    input = *tensor;
    knobs_.grad = false;
  }

  const std::size_t waiting = callers_.size();
  const int effects = effects_;
  std::ranges::move(std::exchange(variables_, std::move(parameters)), std::back_inserter(callers_));
  const bool finished = run(helper->body);
  Variable result = finished ? lookup(helper->results[0]) : Variable{};
  variables_.assign(callers_.begin() + static_cast<std::ptrdiff_t>(waiting), callers_.end());
  callers_.resize(waiting);
  if (helper->kind != FunctionKind::plain && (effects != effects_ || !finished)) {
    throw Invalid(fmt::format("{} must be free of side effects", helper->name));
  }

  if (input) {
    knobs_.grad = grad_mode;
    auto* output = std::get_if<Tensor>(&result.value);
    if (output == nullptr || output->dtype != input->dtype || output->shape != input->shape ||
        output->storage == input->storage) {
      throw Invalid(fmt::format("{} must return a new tensor like its input", helper->name));
    }
    output->requires_grad = input->requires_grad && modes().grad;
  }
  if (helper->kind == FunctionKind::checkpoint) {
    // The backward pass runs the helper again, on whatever its operands and the slots hold by then.
    for (const Variable& variable : variables_) {
      if (const auto* tensor = std::get_if<Tensor>(&variable.value)) memory_.of(*tensor).saved = true;
    }
    if (std::ranges::any_of(statements_of(helper->body), [&](const Statement* statement) {
          return std::ranges::any_of(reads_of(*statement),
                                     [&](const Name* name) { return find_slot(*program_, *name) != nullptr; });
        })) {
      throw Invalid(fmt::format("{} is checkpointed, and must not read slots", helper->name));
    }
  }
  if (finished) bind(invoke.results.front(), std::move(result.value), result.origin);
  return finished;
}

bool Interpreter::run_with_knob(const Statement& with) {
  const SetKnob setting = setting_of(with);
  const Modes before = knobs_;
  set_knob(setting);
  const bool finished = run(with.blocks.front());
  restore(setting, before);
  return finished;
}

bool Interpreter::run_branch(const Statement& branch) {
  const std::optional<bool> taken = truth_of(evaluate(branch.operands.front()));
  trace_.push_back({.inputs = inputs_of(branch.operands), .has_effect = true});
  if (taken) return run_scoped(*taken ? branch.blocks.front() : branch.blocks.back());
  run_either(branch);
  return true;
}

// The model cannot tell which way this branch goes, so both must be valid, have no effects and leave the same types.
void Interpreter::run_either(const Statement& branch) {
  const std::vector<Variable> before = variables_;
  const int effects = effects_;
  const bool otherwise_finished = run_scoped(branch.blocks.back());
  const std::vector<Variable> otherwise = std::exchange(variables_, before);
  if (!run_scoped(branch.blocks.front()) || !otherwise_finished || effects != effects_) {
    throw Invalid("an unpredictable branch raises or has side effects");
  }
  for (auto&& [variable, other] : std::views::zip(variables_, otherwise)) {
    if (variable.origin != other.origin) variable.value = either(variable.value, other.value);
  }
}

bool Interpreter::run_loop(const Statement& loop) {
  const Value count = evaluate(loop.operands.front());
  const auto* iterations = std::get_if<std::int64_t>(&count);
  if (iterations == nullptr || *iterations > kMaxIterations || trace_.size() >= kMaxOperatorsInCall) {
    throw Invalid("a loop needs a small whole count");
  }
  for (std::int64_t iteration = 0; iteration < *iterations; ++iteration) {
    trace_.push_back({.inputs = inputs_of(loop.operands), .has_effect = true});
    if (!run_scoped(loop.blocks.front())) return false;
  }
  return true;
}

}  // namespace stalemate
