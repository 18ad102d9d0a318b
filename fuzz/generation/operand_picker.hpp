// Answers a rule's requests from what a builder has in scope, and gives the builder new inputs where nothing fits.
#pragma once

#include <optional>
#include <set>

#include "corpus/operators/chooser.hpp"
#include "fuzz/generation/program_builder.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

class OperandPicker final : public Chooser {
 public:
  OperandPicker(ProgramBuilder& builder, const SwarmConfig& swarm, Rng& rng)
      : builder_(&builder), swarm_(&swarm), rng_(&rng) {}

  std::int64_t integer(std::int64_t low, std::int64_t high) override { return rng_->between(low, high); }
  bool chance(double probability) override { return rng_->chance(probability); }
  Chosen tensor(const Wanted& wanted) override;
  Operand scalar(DType like, Domain domain) override;
  Ref state(const std::function<bool(const Value&)>& fits, const Argument& initial) override;
  std::int64_t size() override;
  Ints shape(int min_rank, int max_rank) override;
  DType dtype(DTypeSet among) override;

  // The next tensor is this one, if it fits.
  void prefer(const Name& name) { preferred_ = name; }

  // A new slot, in a place that suits what it holds.
  Ref add_slot(const Argument& initial);

  // No result so far is an operand from now on, so that what follows is a chain of its own.
  void hide_results();

 private:
  const Variable* pick_variable(const std::function<bool(const Value&)>& fits);
  TensorSpec make_tensor(const Wanted& wanted);
  Ints broadcastable_to(Ints shape, int min_rank);
  Ref add_input(const Argument& initial);

  ProgramBuilder* builder_;
  const SwarmConfig* swarm_;
  Rng* rng_;
  std::optional<Name> preferred_;
  std::set<Name> hidden_;
};

}  // namespace stalemate
