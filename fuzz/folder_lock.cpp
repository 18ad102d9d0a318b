#include "fuzz/folder_lock.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "corpus/errors.hpp"

namespace stalemate {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) {
    descriptor_ = open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor_ < 0) error.assign(errno, std::generic_category());
  }
  if (error) throw InputError(fmt::format("cannot use {} as the output folder: {}", folder.string(), error.message()));
  // A file system that has no locks fails in another way, and is no reason to refuse.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    throw InputError(
        fmt::format("another campaign is running in {}: stop it, or choose another --out", folder.string()));
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace stalemate
