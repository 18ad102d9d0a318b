#include "fuzz/cli/duration.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace stalemate {
namespace {

constexpr std::array<std::pair<char, double>, 4> kUnits = {{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

std::optional<double> parse_amount(std::string_view text) {
  double amount = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
  if (error != std::errc() || rest != end || !std::isfinite(amount) || amount < 0) return std::nullopt;
  return amount;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  if (const auto bare = parse_amount(text)) return *bare > 0 ? bare : std::nullopt;
  double seconds = 0;
  for (const auto& [letter, length] : kUnits) {
    const std::size_t position = text.find(letter);
    if (position == std::string_view::npos) continue;
    const auto amount = parse_amount(text.substr(0, position));
    if (!amount) return std::nullopt;
    seconds += *amount * length;
    text.remove_prefix(position + 1);
  }
  return text.empty() && seconds > 0 ? std::optional(seconds) : std::nullopt;
}

}  // namespace stalemate
