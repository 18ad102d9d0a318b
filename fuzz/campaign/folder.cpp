#include "fuzz/campaign/folder.hpp"

#include <cerrno>
#include <csignal>
#include <regex>
#include <string>

#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/folder_lock.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPendingMarker = ".stalemate-pending";

// A draft has its writer's process id in its name. The writer may be alive, as `reduce` and `report` take no lock.
bool is_abandoned_draft(const fs::path& path) {
  static const std::regex draft_name(R"(\.(?:stalemate-draft|draft-finding)-(\d{1,7})-\d+)");
  const std::string name = path.filename();
  std::smatch match;
  if (!name.starts_with('.') || !std::regex_match(name, match, draft_name)) return false;
  const int writer = std::stoi(match[1]);
  return writer == getpid() || (kill(writer, 0) != 0 && errno == ESRCH);
}

// Puts a finding in place that was written whole just before its writer was killed.
void rescue_finding(const fs::path& campaign, const fs::path& draft) {
  fs::path place;
  try {
    place = finding_folder(campaign, load_finding(draft).finding);
  } catch (const InputError&) {
    return;
  }
  fs::create_directories(place.parent_path());
  if (!is_there(place)) fs::rename(draft, place);
}

void sweep_drafts(const fs::path& campaign) {
  std::vector<fs::path> folders = entries_of(campaign / "findings");
  folders.insert(folders.end(), {campaign, campaign / "corpus", campaign / "waiting"});
  for (const fs::path& folder : folders) {
    for (const fs::path& path : entries_of(folder)) {
      if (!is_abandoned_draft(path)) continue;
      rescue_finding(campaign, path);
      discard(path);
    }
  }
}

}  // namespace

FileLock claim_folder(const fs::path& folder) {
  FileLock lock = lock_folder(folder);
  sweep_drafts(folder);
  return lock;
}

fs::path shard_folder(const fs::path& shared, std::int64_t shard) { return shared / "shards" / std::to_string(shard); }

std::vector<fs::path> shard_folders(const fs::path& shared) { return entries_of(shared / "shards"); }

void set_pending(const fs::path& shard, bool pending) {
  if (pending) return write_file(shard / kPendingMarker, "");
  discard(shard / kPendingMarker);
}

bool is_pending(const fs::path& shard) { return is_there(shard / kPendingMarker); }

}  // namespace stalemate
