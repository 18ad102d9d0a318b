// The rules that all elementwise operators share: broadcasting, promotion and the layout of the result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "corpus/operators/parameters.hpp"

namespace stalemate::operators {

// The dtype of the result, given the common dtype of the operands.
enum class Output : std::uint8_t {
  common,
  floating,  // An integer or bool becomes the default dtype.
  real,      // A complex number becomes a float.
  boolean,
};

// The result of an operator on its first `count` operands, whose common dtype must be a supported one.
Tensor elementwise(const Operands& in, std::size_t count, DTypeSet supported, Output output = Output::common);

Rule unary(DTypeSet dtypes, Output output = Output::common, Parameters options = {});
Rule binary(DTypeSet dtypes, Output output = Output::common);
Rule with_scalar(DTypeSet dtypes, Output output = Output::common);

// Both operands have the same dtype.
Rule unpromoted(DTypeSet dtypes);

// A function of one tensor that turns integers into floats.
Rule analytic(DTypeSet dtypes);

// The same as `base`, with the knowledge that finite operands give results from `low` to `high`.
Rule ranged(Rule base, double low, double high);

}  // namespace stalemate::operators
