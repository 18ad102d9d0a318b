// Records in stored cases how they go wrong, and in known issues what the bug needs.
#pragma once

#include <span>

#include "fuzz/cli/versions.hpp"

namespace stalemate {

// `columns` holds a replay of these cases. Each that diverged as its expectations say is run again on that version, and
// gets its `seen` and, if it is a known issue, its `causes` anew.
void derive(std::span<StoredCase> cases, std::span<const VersionColumn> columns, const TargetOptions& options);

}  // namespace stalemate
