// The cases that a command line names.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "corpus/storage/store.hpp"

namespace stalemate {

// Writes "stalemate: message" to standard error.
void complain(std::string_view message);

// Complains of each bad file. Throws InputError if the paths hold no file at all.
Collection gather_cases(std::span<const std::filesystem::path> paths);

// Complains of each bad file. Throws InputError if one of the paths gives no case at all.
std::vector<Case> load_cases(std::span<const std::filesystem::path> paths);

// From a case file or a finding's folder.
Case load_one_case(const std::filesystem::path& path);

// The user's own, from these paths, and then those that ship with Stalemate.
std::vector<Case> load_known_issues(std::span<const std::filesystem::path> paths);

}  // namespace stalemate
