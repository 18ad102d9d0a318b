#include "oracles/reference/timeline.hpp"

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"

namespace stalemate {

Timeline::Timeline(const Program& program) : original_(&program), interpreter_(program) {}

void Timeline::take(const Step& step) {
  std::visit(Overloaded{
                 [&](const Call& call) {
                   CallPrediction prediction = interpreter_.call(call);
                   prediction.step = steps_;
                   open_call_ = std::make_shared<const CallPrediction>(std::move(prediction));
                 },
                 [&](const Backward& backward) { check_backward(backward); },
                 [&](const SetKnob& setting) { interpreter_.set_knob(setting); },
                 [&](const SetSlot& change) { interpreter_.set_slot(change); },
                 [&](const ChangeModule& change) { interpreter_.change_module(change); },
                 [&](const Redefine& twin) { take_redefinition(twin); },
                 [&](const Restart&) {
                   interpreter_ = Interpreter(*original_);
                   redefined_.reset();
                 },
                 [](const Reset&) {},
                 [](const ReloadArtifacts&) {},
                 [](const Run&) {},
             },
             step);
  // Only knobs may change between a call and its backward pass.
  if (!std::holds_alternative<Call>(step) && !std::holds_alternative<SetKnob>(step)) open_call_.reset();
  ++steps_;
}

void Timeline::check_backward(const Backward& step) const {
  if (!open_call_ || !open_call_->can_run_backward || step.results.empty() || !interpreter_.modes().grad) {
    throw Invalid("no backward pass can run here");
  }
  // PyTorch advises against it, and the emitter tells the compiler that it never happens.
  if (interpreter_.modes().autocast) throw Invalid("a backward pass runs under autocast");
  for (const std::size_t index : step.results) {
    if (has_direct_calls(program())) continue;
    const Tensor* result =
        index < open_call_->results.size() ? std::get_if<Tensor>(&open_call_->results[index]) : nullptr;
    if (result == nullptr || !result->requires_grad || !kFloats.contains(result->dtype)) {
      throw Invalid("a backward pass starts from a result that has no real gradient");
    }
  }
}

void Timeline::take_redefinition(const Redefine& step) {
  auto twin = std::make_shared<Program>(program());
  if (!redefine(*twin, step)) throw Invalid("a twin replaces a statement that does not exist");
  interpreter_.use_program(*twin);
  redefined_ = std::move(twin);
}

}  // namespace stalemate
