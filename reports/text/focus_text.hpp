// Which lines of a campaign's focus ran, for a terminal.
#pragma once

#include <string>

#include "reports/summary.hpp"

namespace stalemate {

// The key of a line in a summary's `focus_cases`.
std::string focus_key(const std::string& file, std::int64_t number);

// Empty for a campaign without a focus.
std::string focus_coverage_text(const Summary& summary);

}  // namespace stalemate
