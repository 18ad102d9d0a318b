// Element types, and sets of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace stalemate {

enum class DType : std::uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  // The rest are for direct calls. No rule of the operator table knows them.
  uint16,
  uint32,
  uint64,
  float8_e4m3fn,
  float8_e5m2,
};

// Those of the operator table.
inline constexpr std::array kDTypes = {DType::boolean, DType::uint8,   DType::int8,      DType::int16,
                                       DType::int32,   DType::int64,   DType::float16,   DType::bfloat16,
                                       DType::float32, DType::float64, DType::complex64, DType::complex128};

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> members) {
    for (const DType member : members) bits_ |= bit(member);
  }

  [[nodiscard]] constexpr bool contains(DType dtype) const { return (bits_ & bit(dtype)) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  constexpr DTypeSet operator|(DTypeSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr DTypeSet operator&(DTypeSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr DTypeSet operator-(DTypeSet other) const { return from_bits(bits_ & ~other.bits_); }

 private:
  static constexpr unsigned bit(DType dtype) { return 1U << static_cast<unsigned>(dtype); }
  static constexpr DTypeSet from_bits(unsigned bits) {
    DTypeSet set;
    set.bits_ = bits;
    return set;
  }

  unsigned bits_ = 0;
};

inline constexpr DTypeSet kBool = {DType::boolean};
inline constexpr DTypeSet kIntegers = {DType::uint8, DType::int8, DType::int16, DType::int32, DType::int64};
inline constexpr DTypeSet kHalves = {DType::float16, DType::bfloat16};
inline constexpr DTypeSet kFloats = kHalves | DTypeSet{DType::float32, DType::float64};
inline constexpr DTypeSet kComplex = {DType::complex64, DType::complex128};
inline constexpr DTypeSet kReal = kBool | kIntegers | kFloats;
inline constexpr DTypeSet kAnyDType = kReal | kComplex;
inline constexpr DTypeSet kWideUnsigned = {DType::uint16, DType::uint32, DType::uint64};
inline constexpr DTypeSet kFloat8 = {DType::float8_e4m3fn, DType::float8_e5m2};

// PyTorch's name, without the "torch." prefix: "bool", "float32".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

std::size_t bytes_of(DType dtype);

}  // namespace stalemate
