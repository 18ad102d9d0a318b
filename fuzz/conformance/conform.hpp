// One run of the matrix in a folder: resumes it, and leaves the reports and the failing cases there.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "fuzz/conformance/baseline.hpp"
#include "fuzz/conformance/runner.hpp"

namespace stalemate::conformance {

struct ConformOptions {
  std::filesystem::path folder;
  Target target;  // The pool's.
  CellOptions run;
  std::optional<Baseline> baseline;
  Pool* base = nullptr;  // The cells that fail are graded there too, which then serves as their baseline.
};

// Nothing if `should_stop` ended it. It is asked a few times a second, with the number of cells that have a grade.
// Those are kept, also when this throws, for the next run of the same cells on the same target. A run that has
// finished leaves nothing to resume. The caller holds the folder's lock.
std::optional<Conformance> conform(Pool& pool, const std::vector<Cell>& cells, const ConformOptions& options,
                                   const std::function<bool(std::size_t graded)>& should_stop);

}  // namespace stalemate::conformance
