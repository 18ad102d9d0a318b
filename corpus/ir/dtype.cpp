#include "corpus/ir/dtype.hpp"

#include <magic_enum/magic_enum.hpp>

namespace stalemate {
namespace {

struct Row {
  std::string_view name;
  std::size_t bytes;
};

// In the order of the enumeration.
constexpr auto kRows = std::to_array<Row>({{"bool", 1},
                                           {"uint8", 1},
                                           {"int8", 1},
                                           {"int16", 2},
                                           {"int32", 4},
                                           {"int64", 8},
                                           {"float16", 2},
                                           {"bfloat16", 2},
                                           {"float32", 4},
                                           {"float64", 8},
                                           {"complex64", 8},
                                           {"complex128", 16},
                                           {"uint16", 2},
                                           {"uint32", 4},
                                           {"uint64", 8},
                                           {"float8_e4m3fn", 1},
                                           {"float8_e5m2", 1}});
static_assert(kRows.size() == magic_enum::enum_count<DType>());

}  // namespace

std::string_view name_of(DType dtype) { return kRows.at(static_cast<std::size_t>(dtype)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType dtype : magic_enum::enum_values<DType>()) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

std::size_t bytes_of(DType dtype) { return kRows.at(static_cast<std::size_t>(dtype)).bytes; }

}  // namespace stalemate
