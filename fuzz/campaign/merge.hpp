// Gathers campaigns and shards into one folder for each target.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fuzz/campaign/campaign.hpp"

namespace stalemate {

struct Merged {
  std::vector<CampaignResult> targets;  // New findings are those that the folder did not have.
  std::vector<std::string> problems;  // Sources and findings that could not be read, and campaigns that tested nothing.
};

// A source brings its shards along. Sources are only read, and may be running. `out` keeps what it holds, and takes the
// campaigns on its own target, or on the only one. The others go to out/targets/NAME/. Repeating a merge changes
// nothing. Throws InputError if a source holds no campaign, or a campaign is running in `out`.
Merged merge_campaigns(std::span<const std::filesystem::path> sources, const std::filesystem::path& out);

}  // namespace stalemate
