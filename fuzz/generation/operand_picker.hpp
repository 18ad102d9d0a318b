// Answers a rule's requests from what a draft has in scope, and gives the draft new inputs where nothing fits.
#pragma once

#include <optional>

#include "corpus/chooser.hpp"
#include "fuzz/generation/draft.hpp"
#include "fuzz/generation/mix.hpp"

namespace stalemate {

class OperandPicker final : public Chooser {
 public:
  OperandPicker(Draft& draft, const Mix& mix, Dice& dice) : draft_(&draft), mix_(&mix), dice_(&dice) {}

  std::int64_t integer(std::int64_t low, std::int64_t high) override { return dice_->between(low, high); }
  bool chance(double probability) override { return dice_->chance(probability); }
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

 private:
  const Variable* pick_variable(const std::function<bool(const Value&)>& fits);
  TensorSpec make_tensor(const Wanted& wanted);
  Ints broadcastable_to(Ints shape, int min_rank);
  Ref add_input(const Argument& initial);

  Draft* draft_;
  const Mix* mix_;
  Dice* dice_;
  std::optional<Name> preferred_;
};

}  // namespace stalemate
