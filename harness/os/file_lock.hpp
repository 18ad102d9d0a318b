// A lock on a file. The kernel lets go of it however the process ends.
#pragma once

#include <filesystem>

#include "harness/os/descriptor.hpp"

namespace stalemate {

class FileLock {
 public:
  // Creates the file and its folder, and does not lock yet. Throws std::system_error.
  explicit FileLock(const std::filesystem::path& file);

  // False if another holds it. A file system that has no locks is no reason to refuse, so there both succeed.
  [[nodiscard]] bool try_lock();
  void lock();
  void lock_shared();  // Keeps out only those who want it for themselves.

  // A program that is given this holds the lock too, for as long as it lives.
  [[nodiscard]] int descriptor() const { return file_.number(); }

 private:
  Descriptor file_;
};

}  // namespace stalemate
