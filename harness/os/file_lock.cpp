#include "harness/os/file_lock.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace stalemate {

FileLock::FileLock(const std::filesystem::path& file) {
  if (file.has_parent_path()) std::filesystem::create_directories(file.parent_path());
  const int number = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (number < 0) throw std::system_error(errno, std::generic_category(), file);
  file_ = Descriptor(number);
}

// NOLINTBEGIN(readability-make-member-function-const): they change what this object holds.
bool FileLock::try_lock() { return flock(file_.number(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void FileLock::lock() {
  while (flock(file_.number(), LOCK_EX) != 0 && errno == EINTR) {
  }
}

void FileLock::lock_shared() {
  while (flock(file_.number(), LOCK_SH) != 0 && errno == EINTR) {
  }
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace stalemate
