// Replays cases on each PyTorch that a command line names.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "fuzz/cli/target_options.hpp"
#include "fuzz/versions/version_matrix.hpp"

namespace stalemate {

// One --python, or one --torch.
struct Version {
  std::filesystem::path python;
  std::string torch;
};

ReplayOptions replay_options(const TargetOptions& options);

// One column for each of `versions`, or for the target of `options` if there are none. All targets are started first,
// so that an unusable one is known before any case has run. `report` hears of each result as it comes.
std::vector<VersionColumn> replay_on_each(std::span<const Version> versions, const TargetOptions& options,
                                          std::span<const StoredCase> cases,
                                          const std::function<void(const Replayed&)>& report = {});

}  // namespace stalemate
