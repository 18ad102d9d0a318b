#include "corpus/ir/form.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/direct_call.hpp"
#include "corpus/calls/transforms.hpp"
#include "corpus/operators/operator.hpp"
#include "corpus/python/row.hpp"
#include "corpus/tables/knobs.hpp"

namespace stalemate {
namespace {

constexpr auto kForms = std::to_array<FormRow>({
    {.form = Form::apply, .results = 1, .operands = std::nullopt},
    {.form = Form::assign, .op = "assign", .results = 1, .operands = 1},
    {.form = Form::invoke, .op = "invoke", .results = 1, .operands = std::nullopt, .names = 1},
    {.form = Form::set_knob, .op = "set_knob", .operands = 2, .names = 2, .has_setting = true},
    {.form = Form::with_knob, .op = "with_knob", .operands = 2, .names = 2, .blocks = 1, .has_setting = true},
    {.form = Form::branch, .op = "if", .operands = 1, .names = 1, .blocks = 2, .scoped = true},
    {.form = Form::for_range, .op = "for_range", .operands = 1, .blocks = 1, .scoped = true},
    {.form = Form::attempt, .op = "try", .blocks = 1, .scoped = true},
    {.form = Form::graph_break, .op = "graph_break"},
    {.form = Form::direct, .results = std::nullopt, .operands = std::nullopt},
    {.form = Form::transform, .results = 1, .operands = 3, .names = 3},
    {.form = Form::python, .operands = std::nullopt},
});
static_assert(std::ranges::equal(kForms, magic_enum::enum_values<Form>(), {}, &FormRow::form));

std::string op_of(Form form) { return std::string(kForms.at(std::to_underlying(form)).op); }

}  // namespace

const FormRow& form_row_of(const Statement& statement) {
  if (statement.op.starts_with(kPythonPrefix)) return kForms.back();
  if (statement.op.starts_with(kTransformPrefix)) return kForms[std::to_underlying(Form::transform)];
  if (names_function(statement.op)) return kForms[std::to_underlying(Form::direct)];
  const auto row = std::ranges::find(kForms, statement.op, &FormRow::op);
  return row == kForms.end() ? kForms.front() : *row;
}

const Operator* operator_of(const Statement& statement) {
  return form_of(statement) == Form::apply ? find_operator(statement.op) : nullptr;
}

SetKnob setting_of(const Statement& statement) {
  const Operand& value = statement.operands.at(1);
  const auto* object = std::get_if<Ref>(&value);
  return {.knob = std::get<Word>(statement.operands.front()).text,
          .value = object != nullptr ? object->name : std::get<Word>(value).text};
}

const Name& helper_of(const Statement& invoke) { return std::get<Ref>(invoke.operands.at(0)).name; }

Statement assign_statement(Name target, Operand value) {
  return {.results = {std::move(target)}, .op = op_of(Form::assign), .operands = {std::move(value)}};
}

Statement invoke_statement(Name result, Name helper, std::vector<Operand> arguments) {
  arguments.emplace(arguments.begin(), Ref{std::move(helper)});
  return {.results = {std::move(result)}, .op = op_of(Form::invoke), .operands = std::move(arguments)};
}

Statement set_knob_statement(const SetKnob& setting) {
  return {.op = op_of(Form::set_knob), .operands = {Word{setting.knob}, Word{setting.value}}};
}

Statement with_knob_statement(const SetKnob& setting, Block body) {
  const Operand value = names_autocast_object(setting) ? Operand(Ref{setting.value}) : Operand(Word{setting.value});
  return {.op = op_of(Form::with_knob), .operands = {Word{setting.knob}, value}, .blocks = {std::move(body)}};
}

Statement if_statement(Ref condition, Block body, Block otherwise) {
  return {
      .op = op_of(Form::branch), .operands = {std::move(condition)}, .blocks = {std::move(body), std::move(otherwise)}};
}

Statement for_range_statement(Operand count, Block body) {
  return {.op = op_of(Form::for_range), .operands = {std::move(count)}, .blocks = {std::move(body)}};
}

Statement try_statement(Block body) { return {.op = op_of(Form::attempt), .blocks = {std::move(body)}}; }

Statement graph_break_statement() { return {.op = op_of(Form::graph_break)}; }

}  // namespace stalemate
