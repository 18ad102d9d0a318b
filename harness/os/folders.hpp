// For folders that other processes change at any moment, so that a failure is no error.
#pragma once

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <vector>

namespace stalemate {

// In the order of their names. None if it is missing or no folder.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    entries.push_back(entry->path());
  std::ranges::sort(entries);
  return entries;
}

inline bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Removes a file, or a folder with all that it holds.
inline void discard(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace stalemate
