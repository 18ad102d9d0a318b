// CPU builds of PyTorch from conda-forge, each in an environment of its own in the cache folder.
#pragma once

#include <filesystem>
#include <string_view>

namespace stalemate {

inline constexpr std::string_view kNewestTorch = "2.14.1";

// The interpreter of that version's environment, which is created on first use. Throws InputError for what is no
// version number, and TargetError if the environment cannot be made.
std::filesystem::path provision_torch(std::string_view wanted);

}  // namespace stalemate
