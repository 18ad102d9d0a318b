// Which cells share a case.
#pragma once

#include <cstddef>
#include <vector>

#include "fuzz/conformance/cell.hpp"

namespace stalemate::conformance {

// Every cell is in one batch, among cells that go through the same history.
std::vector<Batch> plan_batches(const Batch& cells);

// At most so many parts of about equal size. The cells of one example stay together.
std::vector<Batch> split_batch(const Batch& cells, std::size_t parts);

std::size_t count_examples(const Batch& cells);

}  // namespace stalemate::conformance
