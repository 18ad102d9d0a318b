#include "oracles/elements.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include <fmt/format.h>

namespace stalemate {
namespace {

template <class Number>
Number load(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

float load_bfloat16(std::string_view bytes) {
  return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(bytes)} << 16U);
}

template <class Part>
Element load_complex(std::string_view bytes) {
  return {load<Part>(bytes), load<Part>(bytes.substr(sizeof(Part)))};
}

bool is_finite(Element element) { return std::isfinite(element.real()) && std::isfinite(element.imag()); }

Real modulus(Element element) { return element.imag() == 0 ? std::abs(element.real()) : std::abs(element); }

template <class Number>
std::optional<TensorData> parse_scalar(DType dtype, std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  if (error != std::errc{} || end != std::to_address(text.end())) return std::nullopt;
  TensorData tensor{.dtype = std::string(name_of(dtype)), .bytes = std::string(sizeof number, '\0')};
  std::memcpy(tensor.bytes.data(), &number, sizeof number);
  return tensor;
}

}  // namespace

std::optional<Elements> Elements::of(const TensorData& tensor) {
  return dtype_named(tensor.dtype).transform([&](DType dtype) { return Elements(dtype, tensor.bytes); });
}

Element Elements::at(std::size_t index) const {
  const std::string_view bytes = bytes_at(index);
  switch (dtype_) {
    case DType::boolean:
      return load<std::uint8_t>(bytes) == 0 ? 0 : 1;
    case DType::uint8:
      return load<std::uint8_t>(bytes);
    case DType::int8:
      return load<std::int8_t>(bytes);
    case DType::int16:
      return load<std::int16_t>(bytes);
    case DType::int32:
      return load<std::int32_t>(bytes);
    case DType::int64:
      return static_cast<Real>(load<std::int64_t>(bytes));
    case DType::float16:
      return static_cast<float>(load<_Float16>(bytes));
    case DType::bfloat16:
      return load_bfloat16(bytes);
    case DType::float32:
      return load<float>(bytes);
    case DType::float64:
      return load<double>(bytes);
    case DType::complex64:
      return load_complex<float>(bytes);
    case DType::complex128:
      return load_complex<double>(bytes);
  }
  std::unreachable();
}

std::string Elements::print(std::size_t index) const {
  const Element element = at(index);
  if (dtype_ == DType::boolean) return element.real() == 0 ? "False" : "True";
  if (kIntegers.contains(dtype_)) return fmt::to_string(static_cast<std::int64_t>(element.real()));
  const auto print_part = [&](Real part) {
    if (std::isnan(part)) return std::string("nan");
    const bool wide = dtype_ == DType::float64 || dtype_ == DType::complex128;
    return wide ? fmt::to_string(static_cast<double>(part)) : fmt::to_string(static_cast<float>(part));
  };
  if (!kComplex.contains(dtype_)) return print_part(element.real());
  return fmt::format("({}{}{}j)", print_part(element.real()), element.imag() < 0 ? '-' : '+',
                     print_part(std::abs(element.imag())));
}

Real magnitude(Element element) { return is_finite(element) ? modulus(element) : 0; }

Real distance(Element left, Element right, DType dtype) {
  if (is_finite(left) && is_finite(right)) return modulus(left - right);
  const bool alike =
      kComplex.contains(dtype) ? is_finite(left) == is_finite(right) : left == right || (is_nan(left) && is_nan(right));
  return alike ? 0 : std::numeric_limits<Real>::infinity();
}

bool is_nan(Element element) { return std::isnan(element.real()) || std::isnan(element.imag()); }

std::optional<TensorData> as_scalar_tensor(const PythonData& value) {
  if (value.type == "bool") return parse_scalar<std::uint8_t>(DType::boolean, value.repr == "True" ? "1" : "0");
  if (value.type == "int") return parse_scalar<std::int64_t>(DType::int64, value.repr);
  if (value.type == "float") return parse_scalar<double>(DType::float64, value.repr);
  return std::nullopt;
}

}  // namespace stalemate
