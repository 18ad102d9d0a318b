// From the result of a batch to the grades of its cells.
#pragma once

#include <optional>
#include <vector>

#include "fuzz/conformance/assembly.hpp"
#include "fuzz/run/case_run.hpp"

namespace stalemate::conformance {

// The abstention of a cell whose history is more than the path promises, and so need not run.
std::optional<GradedCell> grade_unpromised(const Cell& cell, Path path);

struct Grading {
  std::vector<GradedCell> graded;
  std::vector<Batch> again;  // The other cells, in smaller batches.
};

// The oracles judge each cell on its own paths, so a cell can pass beside one that is wrong. A cell fails only on a run
// without other examples. The result must hold its evidence.
Grading grade_batch(const Batch& cells, const Assembly& shared, CaseResult case_result);

}  // namespace stalemate::conformance
