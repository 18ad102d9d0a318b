#include "reports/storage/folder_lock.hpp"

#include <system_error>

#include <fmt/format.h>

#include "corpus/errors.hpp"

namespace stalemate {

FileLock lock_folder(const std::filesystem::path& folder) {
  try {
    FileLock lock(folder / ".lock");
    if (lock.try_lock()) return lock;
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("cannot use {} as the output folder: {}", folder.string(), error.code().message()));
  }
  throw InputError(fmt::format("another campaign is running in {}: stop it, or choose another --out", folder.string()));
}

void refuse_campaign_folder(const std::filesystem::path& folder) {
  if (std::error_code ignored; std::filesystem::exists(folder / "summary.json", ignored)) {
    throw InputError(
        fmt::format("{} holds a campaign, whose report would be lost: choose another --out", folder.string()));
  }
}

}  // namespace stalemate
