#include "fuzz/cli/json_lines.hpp"

#include <fmt/format.h>

#include "reports/storage/json_text.hpp"

namespace stalemate {

void print_json(const JsonLine& line) {
  fmt::println("{}", json_on_one_line(std::visit([](const auto& fields) { return to_json(fields); }, line)));
}

}  // namespace stalemate
