// Describes the wrong elements of a tensor, and chooses the tolerance that a reproducer asserts.
#pragma once

#include <cstddef>
#include <span>

#include "oracles/allowance.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// `wrong` has the flat indices of the elements that nothing explains, in order, and is not empty.
ElementReport report_elements(const TensorData& eager, const Elements& compiled, const Allowances& allowances,
                              std::span<const std::size_t> wrong);

}  // namespace stalemate
