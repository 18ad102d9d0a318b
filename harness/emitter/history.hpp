// A case's steps as the statements of `def run(compile)`. The worker's scripts and the reproducers are both made of
// these pieces, and differ only in what they look at after a step.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/ir/walk.hpp"
#include "harness/emitter/literals.hpp"

namespace stalemate {

// The steps that one process runs: from `first` up to, and not including, `last`.
struct StepRange {
  std::size_t first = 0;
  std::size_t last = 0;
};

// The history, cut at each Restart.
std::vector<StepRange> processes_of(const Case& subject);

// The steps of a process that come before its first call.
std::span<const Step> opening_steps(const Case& subject, StepRange process);

// An expression that shows each generator's state, by the name that it has among the knobs of an observation.
inline constexpr std::string_view kTorchRngName = "torch_rng";
std::string python_rng_digest(const Device& device);
inline constexpr std::string_view kPythonRngName = "python_rng";
inline constexpr std::string_view kPythonRngDigest = "hash(random.getstate()[1])";

struct CallText {
  std::string setup;                   // Statements that come first, outside the contexts.
  std::vector<std::string> contexts;   // Context managers, the outermost first.
  std::vector<std::string> arguments;  // Expressions.
};

class HistoryEmitter {
 public:
  // The case must be well-formed, and must outlive the emitter.
  HistoryEmitter(const Case& subject, Style style);

  // What stands at module level, above `run`.
  [[nodiscard]] std::string definitions() const;

  // The first statements of `run` in a new process: it seeds those generators, makes the slots and binds `fn`.
  // `knob_resets` are statements to run before all that.
  std::string start(StepRange process, Generators seeded, std::string_view knob_resets = "");

  // With `named`, every argument that is an object gets a variable, so that it can be looked at afterwards.
  [[nodiscard]] CallText call(const Call& step, bool named) const;

  // The statements of a Backward, given that the variable `result` holds what the latest call returned.
  [[nodiscard]] std::string backward(const Backward& step) const;

  // The statements of any step but a Call, a Backward or a Restart.
  std::string change(const Step& step);

  // The main function or the module, not compiled.
  [[nodiscard]] std::string entry() const;

 private:
  [[nodiscard]] std::vector<std::string> globals() const;
  [[nodiscard]] bool is_nested(const Function& function) const;
  [[nodiscard]] std::string functions(bool nested) const;
  [[nodiscard]] std::string slot_value(const Slot& slot, const Argument& value) const;
  [[nodiscard]] std::string marks(const Argument& value, const std::string& tensor) const;
  [[nodiscard]] std::string create(const Slot& slot) const;
  [[nodiscard]] std::string set_slot(const SetSlot& step) const;
  [[nodiscard]] std::string change_module(const ChangeModule& step) const;
  std::string define_twin(const Redefine& step);

  const Case& subject_;
  Style style_;
  Program program_;                   // With the twins of the steps written so far.
  std::size_t twins_made_early_ = 0;  // How many of the coming Redefine steps `start` has taken care of.
  bool sets_autocast_;
};

}  // namespace stalemate
