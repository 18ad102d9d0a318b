#include "fuzz/generation/usage.hpp"

#include <algorithm>

namespace stalemate {
namespace {

// Keeps a row from looking neglected for ever on a dtype that it does not accept.
constexpr double kWearOfAnyUse = 0.3;

std::size_t kind_of(DType dtype) {
  constexpr std::array kKinds = {kBool, kIntegers, kHalves, kFloats, kComplex};
  return std::ranges::find_if(kKinds, [&](DTypeSet kind) { return kind.contains(dtype); }) - kKinds.begin();
}

// About what one more operator adds to a compile. One that fuses with its neighbours adds little, one that needs a loop
// of its own adds more, and resampling and padding have the longest index expressions.
double cost_of(Family family) {
  using enum Family;
  if (family <= cast || family == view) return 1;
  return family == pooling || family == padding ? 6 : 3;
}

}  // namespace

void Usage::add(Theme theme, const Knob* knob, const Prediction& prediction) {
  ++cases_;
  ++knobs_[knob];
  if (prediction.empty()) return;
  for (const OperatorUse& use : prediction.front().live) {
    Counts& counts = counts_[{theme, use.row}];
    ++counts.total;
    counts.differentiated += static_cast<int>(use.requires_grad && prediction.front().can_run_backward);
    if (use.dtype) ++counts.by_kind.at(kind_of(*use.dtype));
  }
}

int Usage::cases_around(const Knob& knob) const {
  const auto found = knobs_.find(&knob);
  return found == knobs_.end() ? 0 : found->second;
}

double Usage::wear(Theme theme, const Operator& row, DType dtype, bool requires_grad) const {
  const auto found = counts_.find({theme, &row});
  const Counts counts = found == counts_.end() ? Counts{} : found->second;
  const int alike = requires_grad && row.differentiable ? counts.differentiated : counts.by_kind.at(kind_of(dtype));
  return cost_of(row.family) * (1 + alike + (kWearOfAnyUse * counts.total));
}

}  // namespace stalemate
