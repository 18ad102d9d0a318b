// Runs a program's statements on metadata: the part of the reference model that the generator and the reducer can
// drive one statement at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "corpus/ir/case.hpp"
#include "oracles/reference/memory.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

// Eager would refuse this, PyTorch leaves its result open, or the model cannot tell.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Variable {
  Name name;
  Value value;
  int origin = kNoOperator;  // The entry of the call's trace that made it.
};

// What general Python may take a value for. Empty for what it must leave alone, such as a number that rounding can
// move.
std::optional<Sort> sort_of_value(const Value& value);

// The state of one process. A copy is a checkpoint. Any member may throw Invalid, which leaves the state unusable.
class Interpreter {
 public:
  // Declares the program's slots. The program must outlive the interpreter, and is read again at each `invoke`.
  explicit Interpreter(const Program& program);

  // Between calls.
  void use_program(const Program& program) { program_ = &program; }
  void declare(const Slot& slot);
  void set_knob(const SetKnob& setting);
  void set_slot(const SetSlot& step);
  void change_module(const ChangeModule& step);

  // A whole call.
  CallPrediction call(const Call& step);

  // A call in pieces. `run` returns false if the statement raises.
  void begin_call(const Call& step);
  void add_parameter(const Name& name, const Argument& argument);
  bool run(const Statement& statement);
  bool run(const Block& block);

  [[nodiscard]] Modes modes() const;
  [[nodiscard]] bool can_run_backward() const { return !memory_.spoilt(); }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<Variable>& slots() const { return slots_; }
  [[nodiscard]] const Variable* find(const Name& name) const;  // A variable in scope, or else a slot, or else null.
  [[nodiscard]] Value evaluate(const Operand& operand) const;

 private:
  struct TraceEntry {
    OperatorUse use;
    std::vector<int> inputs;
    bool has_effect = false;
  };

  bool run_apply(const Statement& apply);
  void run_assign(const Statement& assign);
  bool run_invoke(const Statement& invoke);
  bool run_with_knob(const Statement& with);
  bool run_branch(const Statement& branch);
  bool run_loop(const Statement& loop);

  void run_direct(const Statement& call);
  void run_python(const Statement& statement);
  bool run_unpredicted(const Statement& apply, const Operator& row, std::span<const Value> operands);
  void check_python_call(CallPrediction& prediction) const;
  bool run_scoped(const Block& block);
  void run_either(const Statement& branch);
  void restore(const SetKnob& context, const Modes& before);
  void note_saved(const Operator& row, const std::vector<const Tensor*>& operands, const Tensor* written,
                  const Tensor* result);
  void note_write(const Tensor& written, bool requires_grad, int writer);
  void bind(const Name& name, Value value, int origin);
  Value make(const Argument& argument, Owner owner);
  Variable& slot_named(const Name& name);
  [[nodiscard]] const Variable& lookup(const Name& name) const;
  [[nodiscard]] std::vector<int> inputs_of(const std::vector<Operand>& operands) const;
  [[nodiscard]] std::vector<OperatorUse> live_operators(std::vector<int> roots) const;

  const Program* program_;
  Modes knobs_;  // Here `grad` is grad mode alone.
  Memory memory_;
  std::vector<Variable> slots_;
  std::vector<Variable> setup_;
  std::vector<Variable> variables_;
  std::vector<Variable> callers_;  // The variables of the functions that are waiting for a helper.
  std::vector<TraceEntry> trace_;
  int effects_ = 0;  // Writes, assignments to slots and knob changes so far.
};

}  // namespace stalemate
