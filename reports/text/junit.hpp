// Results as JUnit XML, which CI services display.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

struct JUnitCase {
  enum class Result : std::uint8_t { passed, failed, error, skipped };
  using enum Result;

  std::string name;
  Result result = Result::passed;
  std::string message;  // Any bytes.
  double seconds = 0;
};

// A whole document, with one suite.
std::string write_junit(std::string_view suite, const std::vector<JUnitCase>& cases);

}  // namespace stalemate
