#include "harness/emitter/functions.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/direct_calls.hpp"
#include "harness/emitter/general_python.hpp"
#include "harness/emitter/nudge.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// Derives a spelling from "torch.name({0}, ...)".
std::string spelled(std::string_view function, Spelling spelling, std::size_t operand_count) {
  if (spelling == Spelling::function) return std::string(function);
  const std::size_t open = function.find('(');
  if (spelling == Spelling::out) {
    return std::string(function).insert(closing_parenthesis(function, open),
                                        fmt::format(", out={{{}}}", operand_count - 1));
  }
  const std::size_t name_start = function.rfind('.', open) + 1;
  std::string_view rest = function.substr(function.find('}', open) + 1);
  if (rest.starts_with(", ")) rest.remove_prefix(2);
  return fmt::format("{{0}}.{}{}({}", function.substr(name_start, open - name_start),
                     spelling == Spelling::in_place ? "_" : "", rest);
}

class FunctionWriter {
 public:
  FunctionWriter(const Program& program, const Function& function, Style style)
      : program_(program),
        function_(function),
        style_(std::move(style)),
        read_(function.results.begin(), function.results.end()) {
    for (const Statement* statement : statements_of(function.body)) {
      for (const Name* name : reads_of(*statement)) read_.insert(*name);
    }
  }

  std::string write() {
    switch (function_.kind) {
      case FunctionKind::plain:
      case FunctionKind::checkpoint:
        write_def(function_.name, function_.parameters);
        break;
      case FunctionKind::module:
        out_.block(fmt::format("class {}(torch.nn.Module)", defined_name(function_)), [&] { write_forward("self"); });
        break;
      case FunctionKind::autograd_function:
        write_autograd_function();
        break;
      case FunctionKind::custom_op:
        write_custom_op();
        break;
    }
    return out_.text();
  }

 private:
  void write_def(std::string_view name, const std::vector<std::string>& parameters) {
    out_.block(fmt::format("def {}({})", name, fmt::join(parameters, ", ")), [&] { write_body(); });
  }

  void write_forward(std::string receiver) {
    std::vector<std::string> parameters = function_.parameters;
    parameters.insert(parameters.begin(), std::move(receiver));
    write_def("forward", parameters);
  }

  [[nodiscard]] std::string scaled_gradient() const {
    return fmt::format("gradient * {}", python_float(function_.gradient_scale));
  }

  void write_autograd_function() {
    out_.block(fmt::format("class {}(torch.autograd.Function)", defined_name(function_)), [&] {
      out_.add("@staticmethod");
      write_forward("ctx");
      out_.separate();
      out_.add("@staticmethod");
      out_.block("def backward(ctx, gradient)", [&] { out_.add(fmt::format("return {}", scaled_gradient())); });
    });
  }

  // The fake must describe the result's layout truly, so the result is always a new contiguous tensor.
  void write_custom_op() {
    const Name& name = function_.name;
    out_.add(fmt::format(R"(@torch.library.custom_op("stalemate::{}", mutates_args=()))", name));
    out_.block(fmt::format("def {}({}: torch.Tensor) -> torch.Tensor", name, function_.parameters.front()), [&] {
      write_block(function_.body);
      out_.add(fmt::format("return {}.clone(memory_format=torch.contiguous_format)", function_.results.front()));
    });
    out_.separate();
    out_.add(fmt::format("{}.register_fake(lambda x: x.new_empty(x.shape))", name));
    out_.add(fmt::format("{}.register_autograd(lambda ctx, gradient: {})", name, scaled_gradient()));
  }

  void write_body() {
    declare_assigned(Place::global, "global");
    declare_assigned(Place::closure, "nonlocal");
    out_.add(python_.declarations(function_.body, function_.parameters));
    const std::span<const Statement> body = function_.body;
    if (const auto returned = returned_expression()) {
      write_block(body.first(body.size() - 1));
      out_.add(fmt::format("return {}", *returned));
      return;
    }
    write_block(body);
    std::vector<std::string> results;
    for (const Name& result : function_.results) results.push_back(reference(result));
    if (!results.empty()) out_.add(fmt::format("return {}", fmt::join(results, ", ")));
  }

  // The last statement's expression, if its value is all that the function returns.
  [[nodiscard]] std::optional<std::string> returned_expression() const {
    if (function_.body.empty() || function_.results.size() != 1) return std::nullopt;
    const Statement& last = function_.body.back();
    if (last.results != function_.results) return std::nullopt;
    if (form_of(last) == Form::invoke) return invocation(last);
    if ((form_of(last) == Form::direct || form_of(last) == Form::transform) && !style_.nudged) return direct_call(last);
    const Operator* row = operator_of(last);
    if (row == nullptr || style_.nudged || row->statement) return std::nullopt;
    return application(last);
  }

  void declare_assigned(Place place, std::string_view keyword) {
    std::set<Name> names;
    for (const Statement* statement : statements_of(function_.body)) {
      for (const Name& result : statement->results) {
        const Slot* slot = find_slot(program_, result);
        if (slot != nullptr && slot->place == place) names.insert(slot->name);
      }
    }
    if (!names.empty()) out_.add(fmt::format("{} {}", keyword, fmt::join(names, ", ")));
  }

  void write_block(std::span<const Statement> block) {
    for (const Statement& statement : block) write(statement);
  }

  void write_nested(std::string_view header, const Block& block) {
    out_.block(header, [&] { write_block(block); });
  }

  void write(const Statement& statement) {
    const std::vector<Block>& blocks = statement.blocks;
    switch (form_of(statement)) {
      case Form::apply:
        if (!style_.nudged) return write_application(statement);
        return out_.block(fmt::format("with {}", nudge_context(operator_of(statement)->rounding)),
                          [&] { write_application(statement); });
      case Form::direct:
      case Form::transform:
        if (!style_.nudged) return write_binding(statement, direct_call(statement));
        return out_.block(fmt::format("with {}", nudge_context(std::nullopt)),
                          [&] { write_binding(statement, direct_call(statement)); });
      case Form::assign:
        return write_binding(statement, operand(statement.operands.front()));
      case Form::invoke:
        return write_binding(statement, invocation(statement));
      case Form::set_knob:
        return out_.add(python_setter(setting_of(statement), style_));
      case Form::with_knob:
        return write_nested(fmt::format("with {}", context(setting_of(statement))), blocks.front());
      case Form::branch:
        write_nested(fmt::format("if {}", operand(statement.operands.front())), blocks.front());
        if (!blocks.back().empty()) write_nested("else", blocks.back());
        return;
      case Form::for_range:
        return write_nested(fmt::format("for _ in range({})", operand(statement.operands.front())), blocks.front());
      case Form::attempt:
        write_nested("try", blocks.front());
        return write_nested("except Exception", {});
      case Form::graph_break:
        return out_.add("torch._dynamo.graph_break()");
      case Form::python:
        return out_.add(style_.device.of_row(python_.statement(statement)));
    }
  }

  void write_binding(const Statement& statement, std::string_view value) {
    std::vector<std::string> targets;
    for (const Name& result : statement.results) targets.push_back(reference(result));
    out_.add(fmt::format("{}{}{}", fmt::join(targets, ", "), targets.empty() ? "" : " = ", value));
  }

  void write_application(const Statement& apply) {
    const bool is_read = read_.contains(apply.results.front());
    if (operator_of(apply)->statement) {
      out_.add(application(apply));
      if (is_read) write_binding(apply, "None");
    } else if (!is_read && is_write(apply)) {
      out_.add(application(apply));
    } else {
      write_binding(apply, application(apply));
    }
  }

  [[nodiscard]] std::string context(const SetKnob& setting) const {
    return names_autocast_object(setting) ? reference(setting.value) : python_context(setting, style_);
  }

  [[nodiscard]] std::vector<std::string> operands_of(const Statement& statement) const {
    std::vector<std::string> operands;
    for (const Operand& each : statement.operands) operands.push_back(operand(each));
    return operands;
  }

  [[nodiscard]] std::string application(const Statement& apply) const {
    return widen(python_operator(*operator_of(apply), apply.spelling, operands_of(apply), style_.device),
                 style_.precision);
  }

  [[nodiscard]] std::string direct_call(const Statement& call) const {
    return widen(python_direct_call(call, operands_of(call), style_.device), style_.precision);
  }

  [[nodiscard]] std::string invocation(const Statement& invoke) const {
    const Function& helper = *find_function(program_, helper_of(invoke));
    std::vector<std::string> operands;
    for (const Operand& each : invoke.operands | std::views::drop(1)) operands.push_back(operand(each));
    if (helper.kind == FunctionKind::checkpoint) {
      operands.insert(operands.begin(), helper.name);
      return fmt::format("checkpoint({}, use_reentrant=False)", fmt::join(operands, ", "));
    }
    return fmt::format("{}{}({})", defined_name(helper), helper.kind == FunctionKind::autograd_function ? ".apply" : "",
                       fmt::join(operands, ", "));
  }

  [[nodiscard]] std::string operand(Operand value) const {
    if (auto* dtype = std::get_if<DType>(&value)) *dtype = widen(*dtype, style_.precision);
    if (auto* ref = std::get_if<Ref>(&value)) ref->name = reference(ref->name);
    if (auto* refs = std::get_if<Refs>(&value)) {
      for (Ref& ref : *refs) ref.name = reference(ref.name);
    }
    return python_operand(value);
  }

  [[nodiscard]] std::string reference(const Name& name) const {
    const Slot* slot = find_slot(program_, name);
    return slot == nullptr ? name : python_slot(*slot, function_.kind == FunctionKind::module ? "self" : kModule);
  }

  const Program& program_;
  const Function& function_;
  Style style_;
  std::set<Name> read_;
  PythonWriter python_{program_, [this](const Operand& value) { return operand(value); }};
  Source out_;
};

}  // namespace

std::string python_slot(const Slot& slot, std::string_view module) {
  switch (slot.place) {
    case Place::global:
    case Place::closure:
      return slot.name;
    case Place::default_argument:
      return fmt::format("{}()", slot.name);
    case Place::class_attribute:
      return fmt::format("Settings.{}", slot.name);
    case Place::object_attribute:
      return fmt::format("config.{}", slot.name);
    case Place::list_item:
      return fmt::format("{}[0]", slot.name);
    case Place::dict_item:
      return fmt::format(R"({}["key"])", slot.name);
    default:
      return fmt::format("{}.{}", module, slot.name);
  }
}

std::string python_state(const Program& program, const Name& name) {
  const Slot* slot = find_slot(program, name);
  return slot != nullptr ? python_slot(*slot) : outer_python_writer(program).name(name);
}

std::string python_operator(const Operator& row, Spelling spelling, std::span<const std::string> operands,
                            const Device& device) {
  return fill(spelled(device.of_row(row.python), spelling, operands.size()), operands);
}

std::string defined_name(const Function& function) {
  if (function.kind == FunctionKind::module) return "Net";
  std::string name = function.name;
  if (function.kind == FunctionKind::autograd_function) name.front() = static_cast<char>(std::toupper(name.front()));
  return name;
}

std::string python_function(const Program& program, const Function& function, const Style& style) {
  // A transform is nudged as a whole. Some trace their helper, which then cannot enter a dispatch mode.
  const auto transforms_it = [&](const Statement* each) {
    return form_of(*each) == Form::transform && helper_of(*each) == function.name;
  };
  Style own = style;
  own.nudged = style.nudged && std::ranges::none_of(statements_of(program), transforms_it);
  return FunctionWriter(program, function, own).write();
}

}  // namespace stalemate
