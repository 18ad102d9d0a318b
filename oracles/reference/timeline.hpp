// Takes the reference model through a history, one step at a time.
#pragma once

#include <cstddef>
#include <memory>

#include "oracles/reference/interpreter.hpp"

namespace stalemate {

// A copy is a checkpoint, from which another continuation can be tried.
class Timeline {
 public:
  // The program must outlive the timeline.
  explicit Timeline(const Program& program);

  // Throws Invalid, which leaves the timeline unusable.
  void take(const Step& step);

  // The call that a Backward would now belong to, or null.
  [[nodiscard]] const CallPrediction* open_call() const { return open_call_.get(); }

  // The latest definitions of the functions, and the state in which the next call would start.
  [[nodiscard]] const Program& program() const { return redefined_ ? *redefined_ : *original_; }
  [[nodiscard]] const Interpreter& interpreter() const { return interpreter_; }

 private:
  void check_backward(const Backward& step) const;
  void take_redefinition(const Redefine& step);

  const Program* original_;
  std::shared_ptr<const Program> redefined_;
  Interpreter interpreter_;
  std::shared_ptr<const CallPrediction> open_call_;
  std::size_t steps_ = 0;
};

}  // namespace stalemate
