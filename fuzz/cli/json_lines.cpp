#include "fuzz/cli/json_lines.hpp"

#include <fmt/format.h>

#include "reports/storage/json_text.hpp"

namespace stalemate {
namespace {

void print_on_one_line(const Json& json) { fmt::println("{}", json_on_one_line(json)); }

}  // namespace

void print_json(const CheckLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ReplayLine& line) { print_on_one_line(to_json(line)); }
void print_json(const PromoteLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ExportLine& line) { print_on_one_line(to_json(line)); }
void print_json(const ReduceLine& line) { print_on_one_line(to_json(line)); }
void print_json(const DoctorLine& line) { print_on_one_line(to_json(line)); }

}  // namespace stalemate
