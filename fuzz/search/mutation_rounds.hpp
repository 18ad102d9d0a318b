// Keeps track of the mutants of the parent that libFuzzer has chosen, so that it is told of those and of no other case.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "fuzz/search/parent_picker.hpp"

namespace stalemate {

class MutationRounds {
 public:
  // The chosen parent, unless its round has all its mutants under way.
  std::optional<CaseId> open_parent();

  void begin_mutant() { ++begun_; }

  // `fresh` is how many of its features the corpus lacked. It is 0 for a case that is no fit parent.
  void finish_mutant(CaseId id, std::span<const Feature> features, std::size_t fresh);

  // Gives up on a parent that cannot be mutated.
  void skip_parent();

 private:
  struct Mutant {
    CaseId id = 0;
    std::vector<Feature> features;
    std::size_t fresh = 0;
  };

  std::size_t begun_ = 0;
  std::vector<Mutant> finished_;
};

}  // namespace stalemate
