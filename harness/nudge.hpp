// Monte Carlo arithmetic: the Python that moves an eager run's numbers as far as another correct implementation might.
// It leaves aliasing, autograd, non-finite values, zeros and the global generators as they are.
#pragma once

#include <string>

#include "corpus/operator.hpp"

namespace stalemate {

// The module-level definitions that the expressions below call. `pattern` fixes which way each element moves.
std::string nudge_definitions(int pattern);

// Each takes a Python expression of any type, and gives one with the same value, moved as far as the row allows.
std::string nudge_input(const std::string& tensor);
std::string nudge_operand(const Operator& row, const std::string& operand, bool written);
std::string nudge_result(const Operator& row, const std::string& result);

}  // namespace stalemate
