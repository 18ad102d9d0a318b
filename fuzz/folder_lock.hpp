// Keeps a second campaign out of a folder. The kernel lets go of it however the process ends.
#pragma once

#include <filesystem>

namespace stalemate {

class FolderLock {
 public:
  // Creates the folder. Throws InputError if that fails or another campaign holds it.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_ = -1;
};

}  // namespace stalemate
