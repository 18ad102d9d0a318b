// Runs cells on a target until each has its grade.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "corpus/tables/delivery.hpp"
#include "fuzz/conformance/cell.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate::conformance {

struct CellOptions {
  std::optional<Path> path;
  std::optional<std::string> backend;
  Executor executor = Executor::fast;
  std::optional<Codegen> codegen;
  // Stores the case of cells that fail only together, and returns their `case_file`.
  std::function<std::string(const Case&)> save_shared_case;

  [[nodiscard]] CompileOptions applied_to(CompileOptions options) const {
    return with_codegen(overridden(std::move(options), path, backend), codegen);
  }
};

// It is called on the thread of `run_cells`, a few times a second, with the cells that have been settled since.
// It returns false to stop, which leaves the cases in flight to the pool.
using TakeGrades = std::function<bool(std::vector<GradedCell>)>;

void run_cells(Pool& pool, const Batch& cells, const CellOptions& options, const TakeGrades& take);

}  // namespace stalemate::conformance
