// The numerical oracle: tells a wrong element from one that rounding explains.
#pragma once

#include <variant>

#include "oracles/allowance.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

struct NumericalOptions {
  // Rounding may move an element as far as it moves another of like magnitude. After many layers each element depends
  // on every rounding before it, and among thousands a few always go beyond their own runs.
  bool pools_noise = false;
  // Too few nudged runs got through, so only an error far beyond any rounding is wrong.
  bool gross_only = false;
  // Rounding changes this tensor's shape, so its elements may have changed places. They are at most this large.
  Real displaced = 0;
};

// Whether every element agrees, so that no further run is needed. The tensors have one dtype and shape, here and below.
bool is_close(const TensorData& eager, const TensorData& compiled);

struct NumericalVerdict {
  // A report lists the elements that these references do not explain. More references can only explain more.
  std::variant<Agree, Abstain, ElementReport> outcome;
  bool bounded = true;     // At least one element was held to a bound.
  bool wrong_nan = false;  // One of the wrong elements is a NaN.
};

NumericalVerdict compare_elements(const TensorData& eager, const TensorData& compiled, const References& references,
                                  const NumericalOptions& options = {});

// The reason that speaks for two values, or two elements, together. Not being compared goes before rounding.
Abstain weaker_of(const Abstain& one, const Abstain& other);

}  // namespace stalemate
