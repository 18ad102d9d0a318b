// Grows programs of views, writes and reads of a little shared memory, from the operators that the target has.
#pragma once

#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/generation/rng.hpp"

namespace stalemate {

class AliasingPrograms {
 public:
  explicit AliasingPrograms(const Catalogue& catalogue);

  // A valid program that has been kept, or an empty one, with one more statement.
  CallSample draw(Rng& rng);

  // Keeps a valid program to build on. Returns whether it is worth compiling.
  bool accept(const CallSample& sample);

 private:
  Statement draw_call(const Callable& function, CallSample& sample, Rng& rng) const;

  const Catalogue* catalogue_;
  std::vector<const Callable*> views_;
  std::vector<const Callable*> metadata_writes_;
  std::vector<const Callable*> pointwise_writes_;
  std::vector<const Callable*> uniform_writes_;  // They take no tensor but their own, and are not pointwise.
  std::vector<const Callable*> list_writes_;
  std::vector<const Callable*> other_writes_;
  std::vector<CallSample> growing_;
};

}  // namespace stalemate
