// From the result of a batch to the grades of its cells.
#pragma once

#include <optional>
#include <vector>

#include "fuzz/conformance/assembly.hpp"
#include "fuzz/run/case_run.hpp"

namespace stalemate::conformance {

// The abstention of a cell whose history is more than the path promises, and so need not run.
std::optional<GradedCell> grade_unpromised(const Cell& cell, Path path);

GradedCell abstention_of(const Cell& cell, Reason reason);

struct Grading {
  std::vector<GradedCell> graded;
  std::vector<Batch> again;       // The other cells, in smaller batches.
  std::vector<GradedCell> wrong;  // Those of them that failed in this batch.
};

// The oracles judge each cell on its own paths, so a cell can pass beside one that is wrong. One that is wrong runs
// again with fewer others. The result must hold its evidence.
Grading grade_batch(const Batch& cells, const Assembly& shared, CaseResult case_result);

// For when the grades of the smaller batches have joined `graded`. Fails each cell that was wrong in this batch for a
// cause that no failure there accounts for, and returns those cells.
std::vector<GradedCell*> fail_together(const Batch& cells, Grading& grading);

}  // namespace stalemate::conformance
