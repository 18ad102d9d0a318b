#include "harness/emitter/nudge.hpp"

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

namespace stalemate {

std::string nudge_definitions(int pattern) {
  return fmt::format("from stalemate_worker.nudging import Noise, Nudging\n\nnoise = Noise({})", pattern);
}

std::string nudge_context(std::optional<Rounding> rounding) {
  return fmt::format(R"(Nudging(noise, "{}"))", rounding ? magic_enum::enum_name(*rounding) : "unknown");
}

}  // namespace stalemate
