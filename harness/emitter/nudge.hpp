// Monte Carlo arithmetic: the Python that makes an eager run round as another correct implementation might. The work
// is done by harness/worker/nudging.py, which leaves aliasing, autograd and the global generators as they are.
#pragma once

#include <optional>
#include <string>

#include "corpus/operators/operator.hpp"

namespace stalemate {

// The module-level statements that the contexts need. `pattern` fixes which way each element moves.
std::string nudge_definitions(int pattern);

// A context manager, inside which operators move their operands and results as far as `rounding` allows. A user's
// model has no rows, and so passes none.
std::string nudge_context(std::optional<Rounding> rounding);

}  // namespace stalemate
