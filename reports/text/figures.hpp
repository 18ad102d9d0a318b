// Numbers as people read them on a terminal.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stalemate {

std::string grouped(std::int64_t number);                         // "12,345"
std::string counted(std::int64_t number, std::string_view noun);  // "1 case", "2 cases"
std::string duration(double seconds);                             // "45s", "3m05s", "2h07m"

// The number that the whole text spells, if it does.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace stalemate
