// How a campaign tells its own target from another.
#pragma once

#include <string>
#include <vector>

#include "harness/target.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// The --import files, as a summary and a finding record them.
std::vector<std::string> import_names(const Target& target);

// Equal for campaigns whose corpora and findings can be pooled, and fit to name a folder: "torch-2.14.1".
std::string target_name(const Summary& summary);

}  // namespace stalemate
