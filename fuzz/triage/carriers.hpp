// Tells the operators that a bug needs from those that only carry it, where any other would do.
#pragma once

#include "fuzz/triage/ingredients.hpp"
#include "fuzz/triage/laboratory.hpp"

namespace stalemate {

// An operator's name if no stand-in keeps the symptom, its family's phrase if only one of that family does, and
// nothing for a carrier.
Ingredients needed_operators(Laboratory& laboratory, const Specimen& specimen);

}  // namespace stalemate
