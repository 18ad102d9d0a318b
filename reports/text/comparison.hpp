// Two results of `conform`, side by side.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "reports/text/conformance.hpp"

namespace stalemate {

struct Comparison {
  std::array<std::string, 2> labels;
  std::int64_t shared = 0;  // Cells that both have.
  // Those of them with another grade or another kind of failure, the ones that got worse first.
  std::vector<std::pair<GradedCell, GradedCell>> differing;
};

// The second of each pair gets its `change`.
Comparison compare_results(const Conformance& first, const Conformance& second);

std::string comparison_text(const Conformance& first, const Conformance& second, const Comparison& comparison);

}  // namespace stalemate
