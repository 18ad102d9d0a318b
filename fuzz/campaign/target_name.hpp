// How a campaign tells its own target from another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/target.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// The --import files, as a summary and a finding record them.
std::vector<std::string> import_names(const Target& target);

// Why a folder with this summary cannot hold the campaign `other`, if it cannot. The build is left out: a folder
// follows PyTorch and the imported files from one build to the next.
std::optional<std::string> target_difference(const Summary& folder, const Summary& other);

// Whether two campaigns ran on the same target and build, so that their corpora and findings can be pooled.
bool can_pool(const Summary& left, const Summary& right);

// The version, device and imports, fit to name a folder: "torch-2.14.1".
std::string target_name(const Summary& summary);

}  // namespace stalemate
