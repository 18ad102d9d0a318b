// Compares two observations of the same script.
#pragma once

#include <string>

#include "harness/observation.hpp"

namespace stalemate {

// Where the two first differ, or nothing if they are identical. Every bit of every tensor counts, and so do errors,
// whether compiled code ran, and the counters of graphs and graph caches. The wording of messages and guards does not:
// it holds addresses and temporary paths.
std::string first_difference(const Observation& left, const Observation& right);

}  // namespace stalemate
