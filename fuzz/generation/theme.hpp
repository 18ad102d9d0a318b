// What a case is built around. A bug of history needs a program that depends on something and a history that changes
// that very thing, which independent draws seldom bring together.
#pragma once

#include <cstdint>

namespace stalemate {

enum class Theme : std::uint8_t {
  none,            // Whatever the swarm gives.
  knob,            // Operators that one knob affects, and changes of that knob.
  numbers,         // Operators that read Python numbers, each of which then changes.
  sizes,           // Arithmetic on sizes and indices, in a program that stays valid when a size changes.
  layouts,         // Inputs whose strides change.
  aliasing,        // Arguments that share memory in one call and not, or otherwise, in the next.
  writes,          // Views, copies and writes that must keep their order.
  python_state,    // Containers and `random`, changed by the program call after call.
  contexts,        // Contexts and setters inside the program.
  errors,          // An operator that raises, often inside a context.
  twins,           // A function that is defined again, slightly changed, behind the same caches.
  module,          // A module that is switched, cast, frozen or updated.
  draws,           // Several draws from PyTorch's generator, some of them unused.
  floats,          // Operators side by side, each on inputs of its own, so that none hides another.
  gradients,       // The same for differentiable operators, with backward passes.
  integers,        // The same for operators on signed integers, whose code is not that for floats.
  python_values,   // General Python, on values that the function makes.
  python_objects,  // General Python, on objects from outside that the history changes.
  // The rest are drawn from the target's catalogue: see fuzz/calls/.
  operators,   // Valid direct calls side by side.
  suspects,    // One direct call that its screening says will go wrong.
  views,       // Writes through any view, and writes that change metadata.
  patterns,    // What one of Inductor's patterns matches, or nearly does.
  transforms,  // Control flow, torch.func and tensor subclasses around any operator, and around each other.
  modules,     // Any module of torch.nn, while training and then not.
  optimizers,  // Two steps of any optimizer.
};

inline bool needs_catalogue(Theme theme) { return theme >= Theme::operators; }

}  // namespace stalemate
