// Many of Inductor's kernels as one translation unit.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/pool/protocol.hpp"

namespace stalemate {

// Each kernel's text is unchanged, in a namespace of its own. The library exports `entry_symbol(i)` for each, and
//
//   const char* call_kernel(entry, const void* words)
//
// which takes eight bytes for each argument, and returns the message of an exception or null.
std::string batch_source(std::span<const protocol::Kernel* const> kernels);
std::string entry_symbol(std::size_t index);

// The kernel's own command, for these two files.
std::vector<std::string> batch_command(const protocol::Kernel& kernel, const std::filesystem::path& source,
                                       const std::filesystem::path& library);

// The indices of the kernels to which a compiler's output traces an error.
std::set<std::size_t> blamed_kernels(std::string_view compiler_output);

}  // namespace stalemate
