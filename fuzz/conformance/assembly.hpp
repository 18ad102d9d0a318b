// Makes one ordinary case of many cells, and takes what that case showed apart again.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/conformance/cell.hpp"
#include "harness/observation.hpp"

namespace stalemate::conformance {

struct Assembly {
  Case subject;
  // The index of each observed step, by a label that the same step has in every assembly.
  std::map<std::string, std::size_t> steps;
  std::size_t first_change = 0;  // The steps before it come before any episode.
  // For each example, its paths in an observation of this case, and what they are called when it runs alone.
  std::map<const Example*, std::vector<std::pair<std::string, std::string>>> paths;
};

// The program holds each example once, and the history each episode once. A backward pass follows each call
// that allows one. Nothing if the reference model refuses the case.
std::optional<Assembly> assemble(const Batch& cells);

// What `whole`, an observation of `shared`, shows of one cell, in the steps and paths of that cell's `own` case.
// `whole` is left as it was.
Observation project(Observation& whole, const Assembly& shared, const Cell& cell, const Assembly& own);

}  // namespace stalemate::conformance
