// Replays cases on each PyTorch that a command line names.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fuzz/cli/target_options.hpp"
#include "fuzz/versions/version_matrix.hpp"

namespace stalemate {

ReplayOptions replay_options(const TargetOptions& options);

// One column for each of the options' versions, or for their one target. All targets are started first, so that an
// unusable one is known before any case has run. `report` hears of each result as it comes.
std::vector<VersionColumn> replay_on_each(const TargetOptions& options, std::span<const StoredCase> cases,
                                          const std::function<void(const Replayed&)>& report = {});

}  // namespace stalemate
