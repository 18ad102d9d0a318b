// Reading and writing whole files. Failures throw InputError, with the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stalemate {

std::string read_file(const std::filesystem::path& file);

// The file appears whole or not at all: it is first written beside its place, as .stalemate-draft-PID-N. Missing
// folders are created. Whatever was there is lost, so see reports/storage/own_files.hpp for a user's folders.
void write_file(const std::filesystem::path& file, std::string_view text);

// Where environments and warm compiler caches live: $STALEMATE_CACHE, or else "stalemate" in the user's cache folder.
std::filesystem::path cache_folder();

}  // namespace stalemate
