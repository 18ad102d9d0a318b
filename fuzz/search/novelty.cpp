#include "fuzz/search/novelty.hpp"

#include <cmath>

#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/usage.hpp"

namespace stalemate {
namespace {

constexpr double kEmptyGraph = 12;
constexpr double kPythonStatement = 0.5;
// A gradient is traced, partitioned and compiled as well.
constexpr double kDifferentiated = 2;
constexpr double kAllSymbolic = 1.5;

}  // namespace

// By the square, because nearly all that a trait adds to coverage comes with its first case.
double Novelty::of(const std::vector<Trait>& traits) const {
  double sum = 0;
  for (const Trait& trait : traits) {
    const auto count = counts_.find(trait.id);
    sum += trait.worth / std::pow(count == counts_.end() ? 1 : 1 + count->second, 2);
  }
  return sum;
}

void Novelty::add(const std::vector<Trait>& traits) {
  for (const Trait& trait : traits) ++counts_[trait.id];
}

double expected_cost(const Case& subject, const Prediction& prediction) {
  double graph = kEmptyGraph;
  if (!prediction.empty()) {
    for (const OperatorUse& use : prediction.front().live)
      graph += cost_of(use.row->family) * (use.requires_grad ? kDifferentiated : 1);
  }
  graph += kPythonStatement * static_cast<double>(python_statements(subject).size());
  if (subject.options.dynamic.value_or(false)) graph *= kAllSymbolic;
  // A change costs up to a whole compile. Charged in full, it would make the search shun the histories that it is for.
  return graph * std::sqrt(1.0 + changed_calls(subject));
}

}  // namespace stalemate
