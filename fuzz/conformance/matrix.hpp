// The conformance matrix, derived from the tables of operators and knobs and from the target's catalogue.
// For one PyTorch, it is the same on every run and machine.
#pragma once

#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/conformance/cell.hpp"
#include "fuzz/conformance/selection.hpp"

namespace stalemate::conformance {

// A cell is the same whatever else is selected. Throws InputError for a name that matches nothing, or if no cell does.
std::vector<Cell> select_cells(const Selection& typed, const Catalogue& catalogue = {});

}  // namespace stalemate::conformance
