// Breaks the long lines of a script where Python allows it, so that a reproducer can be read in an issue.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace stalemate {

inline constexpr std::size_t kReproducerColumns = 100;

// Only comments and docstrings may read otherwise afterwards. A string with a slash is never cut, since it may be a
// path that a draft must leave out whole, and its line may stay too long.
std::string wrapped_python(std::string_view script);

}  // namespace stalemate
