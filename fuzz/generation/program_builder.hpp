// A program under construction, kept in step with the reference model so that it is valid after every statement.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <vector>

#include "corpus/ir/case.hpp"
#include "oracles/reference/interpreter.hpp"

namespace stalemate {

class ProgramBuilder {
 public:
  // Carries on from the end of the main function, as `call` runs it after `knobs` are set. It must be valid so far,
  // or this throws Invalid. New names avoid those in `taken`.
  ProgramBuilder(Program program, Call call, std::vector<SetKnob> knobs, std::set<Name> taken = {});
  ProgramBuilder(const ProgramBuilder&) = delete;
  ProgramBuilder& operator=(const ProgramBuilder&) = delete;
  ~ProgramBuilder() = default;

  // From now on, a statement must also be valid for the call that this makes of the builder's.
  void rehearse(std::function<void(Call&)> change) { rehearsed_change_ = std::move(change); }

  // False, with nothing changed, if the model refuses the statement, if it raises when it should not, or if it
  // overwrites what the backward pass needs.
  bool append(Statement statement, bool may_raise = false);

  // Takes back the statements after the first `kept`, so that the caller can wrap them. Inputs and slots stay.
  Block take_back(std::size_t kept);

  Name fresh_name(char letter);
  Ref add_argument(const Argument& argument);
  Ref add_slot(Place place, const Argument& initial);
  void add_helper(Function helper) { program_.helpers.push_back(std::move(helper)); }

  // Whether any statement so far reads this name.
  [[nodiscard]] bool is_read(const Name& name) const { return read_.contains(name); }

  [[nodiscard]] std::size_t size() const { return program_.main.body.size(); }
  [[nodiscard]] bool has_raised() const { return raised_; }
  [[nodiscard]] const Interpreter& state() const { return interpreter_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Call& call() const { return call_; }

 private:
  [[nodiscard]] Interpreter begin(const Call& call) const;
  [[nodiscard]] bool passes_rehearsal(const Statement& statement) const;
  void replay();
  void note_reads(const Statement& statement);

  Program program_;
  Call call_;
  std::vector<SetKnob> knobs_;
  std::function<void(Call&)> rehearsed_change_;
  std::set<Name> taken_;
  std::set<Name> read_;
  Interpreter interpreter_;
  bool raised_ = false;
};

// Every name that a program defines or uses.
std::set<Name> names_in(const Program& program);

// Removes the helpers, slots and parameters that nothing refers to, and the steps and arguments that go with them.
void drop_unused(Case& subject);

}  // namespace stalemate
