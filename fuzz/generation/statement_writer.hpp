// Adds random statements to a builder.
//
// A nested construct is first written flat, where the model checks each statement as usual, and is then taken back
// and wrapped.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/operand_picker.hpp"

namespace stalemate {

class StatementWriter {
 public:
  StatementWriter(ProgramBuilder& builder, const SwarmConfig& swarm, Rng& rng)
      : builder_(&builder), swarm_(&swarm), rng_(&rng), picker_(builder, swarm, rng) {}

  // Writes statements with about this many operators in all.
  void write(int operators);

  // The same for a whole program, which is made to depend on the swarm's theme.
  void write_theme(int operators);

  // The openings in the table of themes.
  void open_on_sizes(int operators);
  void open_on_shared_memory(int operators);
  void open_on_tensor(int operators);
  void open_on_contexts(int operators);
  void open_on_helper(int operators);

  // Applies this row, in any of its spellings. False if no operands were found for it.
  bool write_row(const Operator& row);

  // Applies an operator that this knob can affect.
  void write_affected_by(const Knob& knob);

  // Ends the program, or a `try`, with an operator that raises, often inside a context that must then be unwound.
  void write_raising();

  // What the function should return so that nearly all of its work shows. It may sum some results first.
  std::vector<Name> choose_results();

 private:
  struct Proposal {
    Statement apply;
    Effect effect;
  };

  const Operator& pick_row(Family family) { return *rng_->pick(rows_of(family)); }
  std::optional<Proposal> propose(const Operator& row);
  bool append(const Operator& row, Proposal proposal);
  bool write_chosen();
  bool write_least_tried(const std::function<const Operator*()>& next_row, int proposals);
  [[nodiscard]] bool suits_aim(const Operator& row, const Proposal& proposal) const;
  void respell(const Operator& row, Proposal& proposal);
  [[nodiscard]] std::optional<Effect> effect_of(const Operator& row, const Statement& apply) const;
  bool write_update(const Name& variable);
  Block write_updates(const Name& variable);
  Name copy_of_tensor();
  const Knob& choose_knob(std::string_view Knob::* form);
  SetKnob choose_context();

  void write_construct();
  void write_context();
  void write_setter();
  void write_branch();
  void write_branch_on(const Ref& condition);
  void write_loop();
  void write_helper();
  void write_opaque_helper();
  void write_state_change();
  void write_copy_back();
  Name write_loss(const Name& variable);

  TensorSpec twin_input();
  void write_branch_on_size(const Name& input);
  void write_copy_to(const Name& variable);
  void write_in_place(const Name& variable);

  ProgramBuilder* builder_;
  const SwarmConfig* swarm_;
  Rng* rng_;
  OperandPicker picker_;
  Rows tried_;
  std::multiset<std::string> forms_;  // Of the chosen operators that this program has.
  int written_ = 0;
  int depth_ = 0;
  int chosen_in_chain_ = 0;
};

}  // namespace stalemate
