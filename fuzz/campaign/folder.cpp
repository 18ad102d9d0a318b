#include "fuzz/campaign/folder.hpp"

#include <cerrno>
#include <charconv>
#include <csignal>
#include <string>

#include <unistd.h>

#include "corpus/errors.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/storage/folder_lock.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// A draft has its writer's process id in its name. `reduce` and `report` write without the lock.
bool is_abandoned_draft(const fs::path& path) {
  const std::string name = path.filename();
  const std::size_t digits = name.find_first_of("0123456789");
  if (!name.starts_with(".draft-") || digits == std::string::npos) return false;
  int writer = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), writer);
  return writer == getpid() || (kill(writer, 0) != 0 && errno == ESRCH);
}

// The kill came after a finding was written, and before it was in place.
void rescue_finding(const fs::path& campaign, const fs::path& draft) {
  FindingReport report;
  try {
    report = load_finding(draft);
  } catch (const InputError&) {
    return;
  }
  if (!is_there(finding_folder(campaign, report.finding))) save_finding(campaign, report);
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

}  // namespace stalemate
