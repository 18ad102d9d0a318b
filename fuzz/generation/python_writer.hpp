// Adds general Python to a case: statements at the end of its main function, and the setup and the steps that go with
// them.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/python/row.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

class Usage;

class PythonStatementWriter {
 public:
  // The case must be valid and have a call. `outside` is the chance that a new value is made outside the function.
  PythonStatementWriter(Case& subject, Rng& rng, const Usage* usage, double outside);

  // Appends a statement to the main function, after any that make its operands, and returns what they compute.
  void write();
  // A `target` is its first operand. A row that stands only inside another is written with that other. False if nothing
  // could make its operands.
  bool write(const PythonRow& row, const std::optional<Name>& target = std::nullopt);

  // A row that only makes something outside is followed by one that uses it in the function.
  bool write_into_function(const PythonRow& row);

  // A step that changes something which the main function can reach. Empty if it reaches nothing.
  std::optional<Run> draw_change();

  // Another value for an argument: a number, or a variable of the setup that has the same sort.
  Argument vary(const Argument& argument);

 private:
  struct Variable {
    Name name;
    Sort sort = Sort::outcome;
    bool may_be_error = false;  // It may hold what a failed statement left, or another surprise.
    bool assignable = false;
    std::set<Name> reached;  // Itself, and all that it was made from.
  };
  using Scope = std::vector<Variable>;

  // The outermost block of a function, of the setup or of a step. New operands are made there.
  struct Home {
    Block* block = nullptr;
    Scope* scope = nullptr;
    bool compiled = false;
  };

  struct Context {
    Home home;
    Enclosure enclosure;
    Scope locals;
    bool guarded = false;  // An error here is caught further out.
    // A loop that grows the list it reads never ends, so these are kept apart from any other way to that list.
    std::set<Name> iterated;
    std::set<Name> used;
    std::set<Name> grown;
    int depth = 0;
  };

  void choose_families();
  void note(const Statement& statement, const Scope& visible, Scope& scope);
  void note_foreign_variables();
  [[nodiscard]] double weight_of(const PythonRow& row) const;
  template <class Weight>
  const PythonRow* draw_row(const Enclosure& enclosure, Weight weight);
  [[nodiscard]] Scope visible_in(const Context& context) const;
  [[nodiscard]] std::set<Name> lists_of(const Variable& variable) const;
  void note_use(const Name& name, Context& context) const;
  Name fresh_name(const Context& context, bool local);

  bool append(const PythonRow& row, const Context& context, const std::optional<Name>& target = std::nullopt);
  std::optional<Statement> draw_statement(const PythonRow& row, Context context, std::optional<Name> target);
  template <class Weight>
  void add_to(Block& block, Context& context, Weight weight);
  void add_members(Block& block, Context& context);
  [[nodiscard]] double weight_in_block(const PythonRow& row, int depth) const;
  Block draw_block(BlockKind kind, Context context);
  std::optional<Operand> draw_operand(const PythonRow& row, const OperandHole& hole, Context& context);
  std::optional<Operand> make_variable(const PythonRow& row, const OperandHole& hole, const Context& context);
  std::optional<Operand> draw_literal(Sorts accepted);
  Ref add_parameter(const Argument& argument, Variable variable);

  Case& subject_;
  Rng& rng_;
  const Usage* usage_;
  double outside_;
  const PythonRow* wanted_inside_ = nullptr;  // For the next block that admits it.
  std::set<std::string_view> families_;
  std::set<std::string_view> protocols_;
  std::set<Name> taken_;
  std::set<Name> growable_;
  Scope setup_;
  Scope main_;  // Without the setup's.
};

}  // namespace stalemate
