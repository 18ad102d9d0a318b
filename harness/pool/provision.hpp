// CPU builds of PyTorch from conda-forge, each in an environment of its own in the cache folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

inline constexpr std::string_view kNewestTorch = "2.14.1";

// The interpreter of that version's environment, which is created on first use. Throws InputError for what is no
// version number, and TargetError if the environment cannot be made.
std::filesystem::path provision_torch(std::string_view wanted, bool with_triton = false);

// Those that have torch.compile, the oldest first. Throws TargetError if conda-forge cannot be asked.
std::vector<std::string> installable_releases();

}  // namespace stalemate
