// Builds observations by hand, for tests of the oracles.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "harness/observation.hpp"

namespace stalemate {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <class Number>
TensorData vector_of(std::string dtype, const std::vector<Number>& values, int storage = 0) {
  const auto* bytes = reinterpret_cast<const char*>(values.data());  // NOLINT(*-reinterpret-cast)
  return {.dtype = std::move(dtype),
          .device = "cpu",
          .shape = {static_cast<std::int64_t>(values.size())},
          .strides = {1},
          .storage = storage,
          .bytes = std::string(bytes, values.size() * sizeof(Number))};
}

inline TensorData floats(const std::vector<float>& values, int storage = 0) {
  return vector_of("float32", values, storage);
}

inline TensorData doubles(const std::vector<double>& values) { return vector_of("float64", values); }

inline TensorData integers(const std::vector<std::int64_t>& values) { return vector_of("int64", values); }

inline TensorData halves(const std::vector<_Float16>& values) { return vector_of("float16", values); }

// Cuts each value down to bfloat16.
inline TensorData brain_floats(const std::vector<float>& values) {
  std::vector<std::uint16_t> bits;
  bits.reserve(values.size());
  for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value) >> 16U);
  return vector_of("bfloat16", bits);
}

}  // namespace stalemate
