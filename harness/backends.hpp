// Which backends a target has.
#pragma once

#include <string>

#include "harness/target.hpp"

namespace stalemate {

bool has_backend(const TargetInfo& target, const std::string& backend);

// Throws TargetError, with the list of those that it has, unless the target has this one.
void require_backend(const TargetInfo& target, const std::string& backend);

}  // namespace stalemate
