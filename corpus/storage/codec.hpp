// Cases as versioned JSON, and as files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"

namespace stalemate {

inline constexpr int kCaseFormat = 2;

std::string print_case(const Case& subject);

// Both throw InputError, with the place and the cause, unless the case is well-formed (see
// corpus/validation/validation.hpp). Both read the earlier formats too.
Case parse_case(std::string_view text);
Case load_case(const std::filesystem::path& file);

// Equal for cases that are alike in every field, with floats taken bit by bit. The same in every run.
std::uint64_t fingerprint(const Case& subject);

}  // namespace stalemate
