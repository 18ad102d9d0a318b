// A campaign's folder as a whole: who may write in it, and where its shards are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "harness/os/file_lock.hpp"

namespace stalemate {

// Creates the folder, keeps every other campaign out of it, and clears up after a run that was killed. Throws
// InputError if it cannot be used, or another holds it.
[[nodiscard]] FileLock claim_folder(const std::filesystem::path& folder);

// Each shard is a campaign of its own, in DIR/shards/I/.
std::filesystem::path shard_folder(const std::filesystem::path& shared, std::int64_t shard);
std::vector<std::filesystem::path> shard_folders(const std::filesystem::path& shared);

// A shard is pending from when it is submitted or started until its set-up is over, so that a merge can name those that
// never ran.
void set_pending(const std::filesystem::path& shard, bool pending);
bool is_pending(const std::filesystem::path& shard);

}  // namespace stalemate
