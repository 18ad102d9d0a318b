// Reading and writing whole files. Failures throw InputError, with the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stalemate {

std::string read_file(const std::filesystem::path& file);

// The file appears whole or not at all. Missing folders are created.
void write_file(const std::filesystem::path& file, std::string_view text);

// Where environments and warm compiler caches live: $STALEMATE_CACHE, or else "stalemate" in the user's cache folder.
std::filesystem::path cache_folder();

}  // namespace stalemate
