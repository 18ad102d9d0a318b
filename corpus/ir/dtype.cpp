#include "corpus/ir/dtype.hpp"

namespace stalemate {
namespace {

struct Row {
  std::string_view name;
  std::size_t bytes;
};

// In the order of the enumeration.
constexpr std::array<Row, kDTypes.size()> kRows = {{{"bool", 1},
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
                                                    {"complex128", 16}}};

}  // namespace

std::string_view name_of(DType dtype) { return kRows.at(static_cast<std::size_t>(dtype)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType dtype : kDTypes) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

std::size_t bytes_of(DType dtype) { return kRows.at(static_cast<std::size_t>(dtype)).bytes; }

}  // namespace stalemate
