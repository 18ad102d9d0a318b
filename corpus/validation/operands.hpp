// Checks the operands that are literals.
#pragma once

#include <string>
#include <vector>

#include "corpus/ir/program.hpp"
#include "corpus/validation/checks.hpp"

namespace stalemate::validation {

// Does nothing for a name.
void check_literal(const Operand& operand, const Trail& at);

// The names of the last of so many operands.
void check_keywords(const std::vector<std::string>& keywords, std::size_t operands, const Trail& at);

}  // namespace stalemate::validation
