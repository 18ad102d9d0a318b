// The conformance matrix, derived from the tables of operators and knobs and from the target's catalogue.
// For one PyTorch, it is the same on every run and machine.
#pragma once

#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/conformance/cell.hpp"

namespace stalemate::conformance {

// Each list holds names or shell patterns. An empty one selects everything.
struct Selection {
  std::vector<std::string> ops;  // Operators, or single rows such as "sort.values".
  std::vector<std::string> dtypes;
  std::vector<std::string> knobs;  // "none" leaves the knobs' cells out.
};

// A cell is the same whatever else is selected. Throws InputError for a name that matches nothing, or if no cell does.
std::vector<Cell> select_cells(const Selection& typed, const Catalogue& catalogue = {});

// The part of those checks that needs no target.
void require_dtypes_and_knobs(const Selection& selection);

}  // namespace stalemate::conformance
