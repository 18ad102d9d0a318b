// Checks on a program: its slots and functions, or the model that takes their place.
#pragma once

#include "corpus/ir/case.hpp"
#include "corpus/validation/checks.hpp"

namespace stalemate::validation {

void check_program(const Program& program, const Trail& at);

// A twin's replacement may read only what is bound before the statement that it replaces.
void check_twin(const Program& program, const Redefine& twin, const Trail& at);

}  // namespace stalemate::validation
