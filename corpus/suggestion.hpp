// What a mistyped word was probably meant to be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stalemate {

// The choice that is a typo or two away, or else one that begins with the word.
std::optional<std::string> suggestion_for(std::string_view word, std::span<const std::string> choices);

}  // namespace stalemate
