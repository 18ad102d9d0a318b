// Progress on standard error: one live line on a terminal, and a plain line now and then anywhere else.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "reports/summary.hpp"

namespace stalemate {

class Status {
 public:
  explicit Status(std::FILE* stream = stderr);
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status();  // Clears the live line.

  // Call it as often as is convenient: it limits its own rate, by the summary's `elapsed_s`.
  void update(const Summary& summary, std::optional<double> seconds_left);

  // A line that stays, above the live one.
  void say(std::string_view message);

 private:
  std::FILE* stream_;
  bool live_;
  std::string line_;
  std::optional<double> shown_at_s_;
};

}  // namespace stalemate
