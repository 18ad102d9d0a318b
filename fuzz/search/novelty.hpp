// Judges a case before it runs: how much it would try that the campaign has not, for what it would cost.
#pragma once

#include <unordered_map>
#include <vector>

#include "fuzz/search/features.hpp"

namespace stalemate {

class Novelty {
 public:
  // The worth of the traits, each divided by how well it has been tried.
  [[nodiscard]] double of(const std::vector<Trait>& traits) const;

  void add(const std::vector<Trait>& traits);

 private:
  std::unordered_map<Feature, int> counts_;
};

// In units of what one pointwise operator adds to a compile. It is only good for comparing cases on one backend.
double expected_cost(const Case& subject, const Prediction& prediction);

}  // namespace stalemate
