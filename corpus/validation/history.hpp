// Checks on the steps of a history.
#pragma once

#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/validation/checks.hpp"

namespace stalemate::validation {

// The program must have passed its own checks.
void check_history(const Program& program, const std::vector<Step>& history, const Trail& at);

}  // namespace stalemate::validation
