// Which backends a target has.
#pragma once

#include <string>
#include <string_view>

#include "harness/target.hpp"

namespace stalemate {

// The oldest release that the tests run. Earlier ones lack some of the knobs.
inline constexpr std::string_view kOldestTorch = "2.10";

bool has_backend(const TargetInfo& target, const std::string& backend);

// Throws TargetError, with the list of those that it has, unless the target has this one.
void require_backend(const TargetInfo& target, const std::string& backend);

}  // namespace stalemate
