// Keeps a second campaign, or run of `conform`, out of a folder.
#pragma once

#include <filesystem>

#include "harness/os/file_lock.hpp"

namespace stalemate {

// Creates the folder. Throws InputError if that fails or another campaign holds it.
[[nodiscard]] FileLock lock_folder(const std::filesystem::path& folder);

// For a command that writes a report.html of its own. Throws InputError if the folder holds a campaign.
void refuse_campaign_folder(const std::filesystem::path& folder);

}  // namespace stalemate
