#pragma once

#include <optional>
#include <string_view>

namespace stalemate {

// The seconds in "90s", "5m", "1.5h", "1h30m" or "2d". A number alone is seconds. Nothing unless it is more than zero.
std::optional<double> parse_duration(std::string_view text);

}  // namespace stalemate
