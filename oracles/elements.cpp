#include "oracles/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

namespace stalemate {
namespace {

using Category = ElementFormat::Category;

constexpr Real kNotANumber = std::numeric_limits<Real>::quiet_NaN();

template <class Number>
Number load(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

template <class Number>
Element load_real(std::string_view bytes) {
  return static_cast<Real>(load<Number>(bytes));
}

Element load_bool(std::string_view bytes) { return bytes.front() == 0 ? 0 : 1; }

Element load_float16(std::string_view bytes) { return static_cast<float>(load<_Float16>(bytes)); }

Element load_bfloat16(std::string_view bytes) {
  return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(bytes)} << 16U);
}

template <auto LoadPart>
Element load_complex(std::string_view bytes) {
  return {LoadPart(bytes).real(), LoadPart(bytes.substr(bytes.size() / 2)).real()};
}

// A signed float8 without infinities. `NanBits` is its NaN, which has either sign unless it takes the place of -0.
template <unsigned FractionBits, int Bias, unsigned NanBits>
Element load_float8(std::string_view bytes) {
  const unsigned bits = load<std::uint8_t>(bytes);
  const unsigned unsigned_bits = bits & 0x7FU;
  if (bits == NanBits || unsigned_bits == NanBits) return kNotANumber;
  const unsigned exponent = unsigned_bits >> FractionBits;
  const unsigned fraction = unsigned_bits & ((1U << FractionBits) - 1);
  const Real size = std::ldexp(static_cast<Real>(exponent == 0 ? fraction : fraction | (1U << FractionBits)),
                               static_cast<int>(std::max(exponent, 1U) - FractionBits) - Bias);
  return bits == unsigned_bits ? size : -size;
}

// It is the upper half of a float16.
Element load_float8_e5m2(std::string_view bytes) { return load_float16(std::string{'\0', bytes.front()}); }

Element load_float8_e8m0(std::string_view bytes) {
  const int exponent = load<std::uint8_t>(bytes);
  return exponent == 0xFF ? kNotANumber : std::ldexp(Real{1}, exponent - 127);
}

// The unsigned integers come first, so that a dtype without a row finds them by its width.
constexpr auto kFormats = std::to_array<ElementFormat>({
    {"uint8", 1, load_real<std::uint8_t>},
    {"uint16", 2, load_real<std::uint16_t>},
    {"uint32", 4, load_real<std::uint32_t>},
    {"uint64", 8, load_real<std::uint64_t>},
    {"int8", 1, load_real<std::int8_t>},
    {"int16", 2, load_real<std::int16_t>},
    {"int32", 4, load_real<std::int32_t>},
    {"int64", 8, load_real<std::int64_t>},
    {"bool", 1, load_bool, Category::boolean},
    {"float8_e4m3fn", 1, load_float8<3, 7, 0x7F>, Category::real},
    {"float8_e4m3fnuz", 1, load_float8<3, 8, 0x80>, Category::real},
    {"float8_e5m2fnuz", 1, load_float8<2, 16, 0x80>, Category::real},
    {"float8_e5m2", 1, load_float8_e5m2, Category::real},
    {"float8_e8m0fnu", 1, load_float8_e8m0, Category::real},
    {"float16", 2, load_float16, Category::real, 1e-3, 0x1p-10, 0x1p-24},
    {"bfloat16", 2, load_bfloat16, Category::real, 1.6e-2, 0x1p-7, 0x1p-133},
    {"float32", 4, load_real<float>, Category::real, 1.3e-6, 0x1p-23, 0x1p-149},
    {"float64", 8, load_real<double>, Category::real, 1e-7, 0x1p-52, 0x1p-1074},
    {"complex32", 4, load_complex<load_float16>, Category::complex, 1e-3, 0x1p-10, 0x1p-24},
    {"bcomplex32", 4, load_complex<load_bfloat16>, Category::complex, 1.6e-2, 0x1p-7, 0x1p-133},
    {"complex64", 8, load_complex<load_real<float>>, Category::complex, 1.3e-6, 0x1p-23, 0x1p-149},
    {"complex128", 16, load_complex<load_real<double>>, Category::complex, 1e-7, 0x1p-52, 0x1p-1074},
});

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
  const auto* format = std::ranges::find(kFormats, tensor.dtype, &ElementFormat::dtype);
  if (format != kFormats.end()) return Elements(*format, tensor.bytes);
  std::size_t width = tensor.bytes.size();
  for (const std::int64_t size : tensor.sample > 0 ? Ints{tensor.sample} : tensor.shape) {
    width /= static_cast<std::size_t>(std::max<std::int64_t>(size, 1));
  }
  format = std::ranges::find(kFormats, width, &ElementFormat::width);
  if (format == kFormats.end() || format->category != Category::integer) return std::nullopt;
  return Elements(*format, tensor.bytes);
}

std::string Elements::print(std::size_t index) const {
  const Element element = at(index);
  if (format_->category == Category::boolean) return element.real() == 0 ? "False" : "True";
  if (format_->category == Category::integer) return fmt::format("{:.0f}", element.real());
  const auto print_part = [&](Real part) {
    if (std::isnan(part)) return std::string("nan");
    const bool wide = format_->eps == std::numeric_limits<double>::epsilon();
    return wide ? fmt::to_string(static_cast<double>(part)) : fmt::to_string(static_cast<float>(part));
  };
  if (format_->category == Category::real) return print_part(element.real());
  return fmt::format("({}{}{}j)", print_part(element.real()), element.imag() < 0 ? '-' : '+',
                     print_part(std::abs(element.imag())));
}

bool is_finite(Element element) { return std::isfinite(element.real()) && std::isfinite(element.imag()); }

bool is_nan(Element element) { return std::isnan(element.real()) || std::isnan(element.imag()); }

Real magnitude(Element element) { return is_finite(element) ? modulus(element) : 0; }

Real distance(Element left, Element right) {
  if (is_finite(left) && is_finite(right)) return modulus(left - right);
  const auto same = [](Real one, Real other) { return one == other || (std::isnan(one) && std::isnan(other)); };
  return same(left.real(), right.real()) && same(left.imag(), right.imag()) ? 0 : std::numeric_limits<Real>::infinity();
}

std::optional<TensorData> as_scalar_tensor(const PythonData& value) {
  if (value.type == "bool") return parse_scalar<std::uint8_t>(DType::boolean, value.repr == "True" ? "1" : "0");
  if (value.type == "int") return parse_scalar<std::int64_t>(DType::int64, value.repr);
  if (value.type == "float") return parse_scalar<double>(DType::float64, value.repr);
  return std::nullopt;
}

}  // namespace stalemate
