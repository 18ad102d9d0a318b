// The forms that a statement takes: an operator's application, or a piece of the Python around the operators.
//
// Work that is the same for all goes over a statement's results, operands and blocks. Work that differs is a switch on
// Form with no default, so that the compiler points at each place that a new form needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "corpus/ir/program.hpp"

namespace stalemate {

struct Operator;

enum class Form : std::uint8_t {
  apply,        // result = op(operands). The result may name an existing variable, but not a slot.
  assign,       // result = operand, where the result is a variable or a slot
  invoke,       // result = helper(operands), where the first operand is a Ref to the helper
  set_knob,     // A knob's setter. The operands are Words: the knob and its value.
  with_knob,    // The block, in a knob's context manager. As above, but an autocast object is a Ref to its slot.
  branch,       // if operand: the first block, else: the second
  for_range,    // for _ in range(operand): the block
  attempt,      // try: the block, except Exception: pass
  graph_break,  // torch._dynamo.graph_break()
  direct,       // results = function(operands), for any function of PyTorch's: see corpus/calls/direct_call.hpp.
  transform,    // result = transform(helper, x, y): see corpus/calls/transforms.hpp.
  python,       // A row of corpus/python/row.hpp, which says all the rest.
};

struct FormRow {
  Form form = Form::apply;
  std::string_view op;                      // Empty where `op` names a row of a table, or a function.
  std::optional<std::size_t> results = 0;   // Empty where the function decides.
  std::optional<std::size_t> operands = 0;  // Empty where the operator or the helper decides.
  std::size_t names = 0;  // So many of the first operands name something, and no literal can take their place.
  std::size_t blocks = 0;
  bool scoped = false;       // A variable that a block introduces ends with that block.
  bool has_setting = false;  // The operands are a knob and its value.
};

// An `op` that is no form's is taken for an operator's.
const FormRow& form_row_of(const Statement& statement);
inline Form form_of(const Statement& statement) { return form_row_of(statement).form; }

// Null for any form but `apply`.
const Operator* operator_of(const Statement& statement);

// Of a well-formed `set_knob` or `with_knob`, and of a well-formed `invoke` or `transform`.
SetKnob setting_of(const Statement& statement);
const Name& helper_of(const Statement& invoke);

Statement assign_statement(Name target, Operand value);
Statement invoke_statement(Name result, Name helper, std::vector<Operand> arguments);
Statement set_knob_statement(const SetKnob& setting);
Statement with_knob_statement(const SetKnob& setting, Block body);
Statement if_statement(Ref condition, Block body, Block otherwise = {});
Statement for_range_statement(Operand count, Block body);
Statement try_statement(Block body);
Statement graph_break_statement();

}  // namespace stalemate
