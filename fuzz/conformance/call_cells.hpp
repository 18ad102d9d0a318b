// The cells of direct calls and of transforms.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "fuzz/conformance/cell.hpp"

namespace stalemate::conformance {

// What cells are made of: an ATen operator, a module, an optimizer, a pattern or a transform.
struct CallRow {
  std::string op;      // As the names of its cells begin: "aten.add.Tensor", "nn.Conv2d", "transform.vmap".
  std::string family;  // The part before the first dot.
  std::string bare;    // The operator that it is a form of: "add", "conv2d", "vmap".
  std::function<std::vector<CallSample>()> samples;
};

// The names alone, for any function of the catalogue or any transform.
CallRow call_row_of(const std::string& function);

// Empty for an empty catalogue. The rows refer to it.
std::vector<CallRow> call_rows(const Catalogue& catalogue);

std::vector<Cell> cells_of(const CallRow& row);

}  // namespace stalemate::conformance
