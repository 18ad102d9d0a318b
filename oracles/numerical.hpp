// The numerical oracle: tells a wrong element from one that rounding explains.
#pragma once

#include <variant>
#include <vector>

#include "harness/observation.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// One tensor as other correct runs computed it. Each has eager's shape; any may be missing.
struct Witnesses {
  const TensorData* referee = nullptr;    // In float64.
  const TensorData* widened = nullptr;    // With half precision widened to float32.
  std::vector<const TensorData*> nudged;  // See EagerVariant.
};

struct NumericalOptions {
  // A zero in place of a tiny number counts, although the absolute tolerance would cover it.
  bool watch_underflow = false;
  // A NaN in the compiled tensor alone is one that PyTorch accepts.
  bool excuse_nan = false;
  // Rounding may move any element as far as it moves some element. After many layers each depends on every rounding
  // before it, and among thousands a few are always beyond the witnesses of their own.
  bool pools_noise = false;
};

// Those of torch.testing.assert_close. Zero for integers and booleans.
Tolerance default_tolerance(DType dtype);

// Whether every element is within the default tolerance, so that no witness is needed. The tensors have one dtype and
// shape, here and below.
bool is_close(const TensorData& eager, const TensorData& compiled, const NumericalOptions& options = {});

// A report lists the elements that these witnesses do not explain. More witnesses can only explain more.
using NumericalVerdict = std::variant<Agree, Abstain, ElementReport>;
NumericalVerdict compare_elements(const TensorData& eager, const TensorData& compiled, const Witnesses& witnesses,
                                  const NumericalOptions& options = {});

}  // namespace stalemate
