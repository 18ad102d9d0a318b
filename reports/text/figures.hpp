// Numbers as people read them on a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stalemate {

std::string grouped(std::int64_t number);                         // "12,345"
std::string counted(std::int64_t number, std::string_view noun);  // "1 case", "2 cases"
std::string duration(double seconds);                             // "45s", "3m05s", "2h07m"

}  // namespace stalemate
