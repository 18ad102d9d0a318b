#include "reports/text/figures.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

namespace stalemate {

std::string grouped(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string duration(double seconds) {
  const std::chrono::hh_mm_ss time(std::chrono::seconds(std::llround(std::max(0.0, seconds))));
  if (time.hours().count() > 0) return fmt::format("{}h{:02}m", time.hours().count(), time.minutes().count());
  if (time.minutes().count() > 0) return fmt::format("{}m{:02}s", time.minutes().count(), time.seconds().count());
  return fmt::format("{}s", time.seconds().count());
}

}  // namespace stalemate
