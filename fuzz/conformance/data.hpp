// The elements of the matrix's tensors. They owe nothing to the generator, so that tuning it moves no baseline.
#pragma once

#include <cstddef>
#include <vector>

#include "fuzz/generation/data.hpp"

namespace stalemate::conformance {

// For the tensor that is a program's argument number `ordinal`. The lists of neighbouring arguments have different
// prime lengths, so most pairs of their values meet. DataStyle::edges holds every edge value that the domain allows.
std::vector<Number> fixed_values(const DataRequest& request, std::size_t ordinal);

}  // namespace stalemate::conformance
