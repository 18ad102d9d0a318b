// Decides which histories `check` runs, and refuses what cannot be checked.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/check/check.hpp"
#include "fuzz/check/histories.hpp"

namespace stalemate {

struct CheckPlan {
  std::vector<std::vector<History>> sections;  // One for each dtype on each path.
  std::vector<std::string> notes;
  std::int64_t footprint = 0;  // The greatest of the surveys.
  std::string checksums;       // Of all the surveys.
};

// Throws InputError if the model runs in none of the dtypes or is too large, or if an option names nothing.
CheckPlan plan_check(Pool& pool, const CheckOptions& options);

}  // namespace stalemate
