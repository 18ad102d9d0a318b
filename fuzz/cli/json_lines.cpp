#include "fuzz/cli/json_lines.hpp"

#include <fmt/format.h>

#include "corpus/json.hpp"

namespace stalemate {
namespace {

// A file's name or a target's message need not be UTF-8.
void print_on_one_line(const Json& json) {
  fmt::println("{}", json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void print_json(const CheckLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ReplayLine& line) { print_on_one_line(to_json(line)); }
void print_json(const PromoteLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ExportLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ReduceLine& line) { print_on_one_line(to_json(line)); }
void print_json(const DoctorLine& line) { print_on_one_line(to_json(line)); }

}  // namespace stalemate
