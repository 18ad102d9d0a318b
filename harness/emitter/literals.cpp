#include "harness/emitter/literals.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/operators/layers.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// Up to this many elements, a tensor is easier to read written out than as a repeated pattern.
constexpr std::int64_t kWrittenOut = 8;

using Elements = std::vector<std::string>;

template <class Integer>
constexpr std::pair<std::int64_t, std::int64_t> kRange = {std::numeric_limits<Integer>::min(),
                                                          std::numeric_limits<Integer>::max()};

std::pair<std::int64_t, std::int64_t> integer_range(DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return kRange<std::uint8_t>;
    case DType::int8:
      return kRange<std::int8_t>;
    case DType::int16:
      return kRange<std::int16_t>;
    case DType::int32:
      return kRange<std::int32_t>;
    default:
      return kRange<std::int64_t>;
  }
}

double as_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::int64_t nearest_integer(const Number& number, DType dtype) {
  const auto [low, high] = integer_range(dtype);
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return std::clamp(*integer, low, high);
  const double value = std::get<double>(number);
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(high)) return high;
  return value <= static_cast<double>(low) ? low : static_cast<std::int64_t>(value);
}

struct FloatLimits {
  double greatest;
  double overflow;  // From here on, a value rounds to infinity.
};

FloatLimits narrow_float_limits(DType dtype) {
  constexpr FloatLimits kFloat16 = {.greatest = 0x1.ffcp15, .overflow = 0x1.ffep15};
  constexpr FloatLimits kBfloat16 = {.greatest = 0x1.fep127, .overflow = 0x1.ffp127};
  constexpr FloatLimits kFloat32 = {.greatest = 0x1.fffffep127, .overflow = 0x1.ffffffp127};
  if (dtype == DType::float16) return kFloat16;
  return dtype == DType::bfloat16 ? kBfloat16 : kFloat32;
}

// A number with few digits that gives the same element as `value`, and that torch.full does not refuse as too large.
double nearest_float(double value, DType dtype) {
  if (dtype == DType::float64 || dtype == DType::complex128 || !std::isfinite(value)) return value;
  const auto [greatest, overflow] = narrow_float_limits(dtype);
  if (std::abs(value) >= overflow) return std::copysign(std::numeric_limits<double>::infinity(), value);
  value = std::clamp(value, -greatest, greatest);
  const std::string digits = fmt::format("{}", static_cast<float>(value));
  double shorter = value;
  std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), shorter);
  return static_cast<float>(shorter) == static_cast<float>(value) && std::abs(shorter) <= greatest ? shorter : value;
}

std::string python_element(const TensorSpec& spec, std::size_t index) {
  const Number& number = spec.values[index];
  if (spec.dtype == DType::boolean) return as_double(number) != 0 ? "True" : "False";
  if (kIntegers.contains(spec.dtype)) return fmt::format("{}", nearest_integer(number, spec.dtype));
  std::string real = python_float(nearest_float(as_double(number), spec.dtype));
  if (kFloats.contains(spec.dtype)) return real;
  const Number& next = spec.values[(index + 1) % spec.values.size()];
  return fmt::format("complex({}, {})", real, python_float(nearest_float(as_double(next), spec.dtype)));
}

// The pattern that, repeated, gives the first `count` elements.
Elements pattern_of(const TensorSpec& spec, std::int64_t count) {
  Elements pattern;
  for (std::size_t index = 0; index < spec.values.size() && std::cmp_less(index, count); ++index) {
    pattern.push_back(python_element(spec, index));
  }
  return pattern;
}

std::string nested_lists(const Elements& pattern, std::span<const std::int64_t> shape, std::size_t& next) {
  if (shape.empty()) return pattern[next++ % pattern.size()];
  Elements members;
  for (std::int64_t row = 0; row < shape.front(); ++row)
    members.push_back(nested_lists(pattern, shape.subspan(1), next));
  return fmt::format("[{}]", fmt::join(members, ", "));
}

std::string constant_tensor(const std::string& element, const Ints& shape, const std::string& dtype) {
  if (element == "0" || element == "0.0" || element == "False") {
    return fmt::format("torch.zeros({}, dtype={})", fmt::join(shape, ", "), dtype);
  }
  if (element == "1" || element == "1.0" || element == "True") {
    return fmt::format("torch.ones({}, dtype={})", fmt::join(shape, ", "), dtype);
  }
  return fmt::format("torch.full({}, {}, dtype={})", python_tuple(shape), element, dtype);
}

// Contiguous and no view, since the compiler treats an input with a base differently.
std::string dense_tensor(const Elements& pattern, const Ints& shape, DType element_type, const Device& device) {
  const std::string dtype = python_dtype(element_type) + device.keyword();
  const std::int64_t count = numel(shape);
  if (count == 0) return constant_tensor("0", shape, dtype);
  if (!shape.empty() && std::ranges::count(pattern, pattern.front()) == std::ssize(pattern)) {
    return constant_tensor(pattern.front(), shape, dtype);
  }
  const std::int64_t period = std::ssize(pattern);
  if (count <= std::max(period, kWrittenOut)) {
    std::size_t next = 0;
    return fmt::format("torch.tensor({}, dtype={})", nested_lists(pattern, shape, next), dtype);
  }
  const std::string flat = fmt::format("torch.tensor([{}], dtype={})", fmt::join(pattern, ", "), dtype);
  if (shape.back() % period == 0) {
    Ints repeats = shape;
    repeats.back() /= period;
    return fmt::format("{}.repeat({})", flat, fmt::join(repeats, ", "));
  }
  return fmt::format("{}.repeat({}).resize_({})", flat, (count + period - 1) / period, fmt::join(shape, ", "));
}

// The memory that the layout is made from.
std::string base_tensor(const TensorSpec& spec, const Device& device) {
  Ints shape = spec.shape;
  if (spec.layout == Layout::expanded) shape.front() = 1;
  Elements pattern = pattern_of(spec, std::max<std::int64_t>(numel(shape), 1));
  if (spec.layout == Layout::offset) {
    std::ranges::rotate(pattern, pattern.end() - 1);
    shape = {numel(shape) + 1};
  }
  return dense_tensor(pattern, shape, spec.dtype, device);
}

std::string layout_suffix(const TensorSpec& spec) {
  switch (spec.layout) {
    case Layout::contiguous:
      return "";
    case Layout::transposed:
      return ".mT.contiguous().mT";
    case Layout::sliced:
      return ".repeat_interleave(2, -1)[..., ::2]";
    case Layout::expanded:
      return fmt::format(".expand({})", fmt::join(spec.shape, ", "));
    case Layout::offset:
      return spec.shape.size() == 1 ? "[1:]" : fmt::format("[1:].view({})", python_tuple(spec.shape));
    case Layout::channels_last:
      return ".contiguous(memory_format=torch.channels_last)";
    case Layout::conjugate:
      return ".conj_physical().conj()";
  }
  std::unreachable();
}

std::string_view marking_function(MarkKind kind) {
  switch (kind) {
    case MarkKind::dynamic:
      return "mark_dynamic";
    case MarkKind::maybe_dynamic:
      return "maybe_mark_dynamic";
    case MarkKind::unbacked:
      return "decorators.mark_unbacked";
    case MarkKind::is_static:
      return "mark_static";
  }
  std::unreachable();
}

std::string python_container(const Container& container) {
  if (container.kind == ContainerKind::list) return fmt::format("[{}]", fmt::join(container.items, ", "));
  if (container.kind == ContainerKind::deque) {
    return fmt::format("collections.deque([{}])", fmt::join(container.items, ", "));
  }
  Elements entries;
  for (const std::int64_t item : container.items) entries.push_back(fmt::format("k{}={}", entries.size(), item));
  return fmt::format("{}({})", container.kind == ContainerKind::dict ? "dict" : "collections.OrderedDict",
                     fmt::join(entries, ", "));
}

// Autocast can only narrow, so a widened run has it off.
const KnobValue& value_at(const Knob& knob, const SetKnob& setting, Precision precision) {
  if (precision != Precision::as_written && knob.name == "autocast") return knob.values.front();
  return *find_value(knob, setting.value);
}

}  // namespace

std::string python_float(double value) {
  if (std::isnan(value)) return "torch.nan";
  if (std::isinf(value)) return value > 0 ? "torch.inf" : "-torch.inf";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string python_text(std::string_view text) {
  return fmt::format(R"("{}")", replace_all(replace_all(std::string(text), "\\", "\\\\"), "\"", "\\\""));
}

std::string python_tuple(const Ints& items) {
  return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

std::string python_dtype(DType dtype) { return fmt::format("torch.{}", name_of(dtype)); }

DType widen(DType dtype, Precision precision) {
  if (precision == Precision::float32 && kHalves.contains(dtype)) return DType::float32;
  if (precision == Precision::float64 && kFloats.contains(dtype)) return DType::float64;
  if (precision == Precision::float64 && kComplex.contains(dtype)) return DType::complex128;
  return dtype;
}

std::string widen(std::string python, Precision precision) {
  constexpr auto kCastMethods = std::to_array<std::pair<DType, std::string_view>>({{DType::float16, ".half()"},
                                                                                   {DType::bfloat16, ".bfloat16()"},
                                                                                   {DType::float32, ".float()"},
                                                                                   {DType::complex64, ".cfloat()"}});
  for (const auto& [dtype, method] : kCastMethods) {
    const DType wide = widen(dtype, precision);
    if (wide == dtype) continue;
    python = replace_all(std::move(python), python_dtype(dtype), python_dtype(wide));
    python = replace_all(std::move(python), method, fmt::format(".to({})", python_dtype(wide)));
  }
  return python;
}

std::string python_tensor(const TensorSpec& spec, const Style& style) {
  TensorSpec source = spec;  // These dtypes have too few operators to be built in.
  if (kFloat8.contains(spec.dtype)) source.dtype = DType::float32;
  if (kWideUnsigned.contains(spec.dtype)) source.dtype = DType::int64;
  std::string tensor = base_tensor(source, style.device);
  if (const DType wide = widen(spec.dtype, style.precision); wide != source.dtype) {
    tensor += fmt::format(".to({})", python_dtype(wide));
  }
  return fmt::format("{}{}{}", tensor, layout_suffix(spec), spec.requires_grad ? ".requires_grad_()" : "");
}

std::string python_marks(const TensorSpec& spec, const std::string& tensor) {
  std::string lines;
  for (const Mark& mark : spec.marks) {
    lines += fmt::format("torch._dynamo.{}({}, {})\n", marking_function(mark.kind), tensor, mark.dim);
  }
  return lines;
}

std::string python_argument(const Argument& argument, const Style& style) {
  return std::visit(
      Overloaded{
          [](bool value) -> std::string { return value ? "True" : "False"; },
          [](std::int64_t value) { return fmt::format("{}", value); },
          [](double value) { return python_float(value); },
          [&](const TensorSpec& spec) { return python_tensor(spec, style); },
          [](const Container& container) { return python_container(container); },
          [&](const Layer& layer) {
            if (!names_module_class(layer.type))
              return fill(style.device.of_row(find_layer_type(layer.type)->python), fmt::to_string(layer.size));
            const auto operands = layer.operands | std::views::transform(python_operand) | std::ranges::to<Elements>();
            return python_call(layer.type, operands, layer.keywords) + style.device.conversion();
          },
          [&](const AutocastObject& object) {
            return fmt::format("torch.autocast({}, dtype={}{})", style.device.type(), python_dtype(object.dtype),
                               style.precision == Precision::as_written ? "" : ", enabled=False");
          },
          [](const auto&) -> std::string { return "None"; },
      },
      argument);
}

std::string python_operand(const Operand& operand) {
  return std::visit(Overloaded{
                        [](DType dtype) { return python_dtype(dtype); },
                        [](const Word& word) { return python_text(word.text); },
                        [](const Ints& items) { return python_tuple(items); },
                        [](const Complex& number) {
                          return fmt::format("complex({}, {})", python_float(number.real), python_float(number.imag));
                        },
                        [](const Floats& tuple) {
                          return fmt::format("({}{})",
                                             fmt::join(tuple.items | std::views::transform(python_float), ", "),
                                             tuple.items.size() == 1 ? "," : "");
                        },
                        [](const Constant& constant) { return "torch." + constant.name; },
                        [](const Ref& ref) { return ref.name; },
                        [](const Refs& refs) {
                          return fmt::format("[{}]", fmt::join(refs | std::views::transform(&Ref::name), ", "));
                        },
                        [](const auto& scalar) { return python_argument(scalar, {}); },
                    },
                    operand);
}

std::string python_call(std::string_view callee, std::vector<std::string> operands,
                        const std::vector<std::string>& keywords) {
  for (auto&& [operand, keyword] : std::views::zip(operands | std::views::reverse, keywords | std::views::reverse))
    operand.insert(0, keyword + "=");
  return fmt::format("{}({})", callee, fmt::join(operands, ", "));
}

std::string python_setter(const SetKnob& setting, const Style& style) {
  const Knob& knob = *find_knob(setting.knob);
  const KnobValue& value = value_at(knob, setting, style.precision);
  return widen(style.device.of_row(fill(value.setter.empty() ? knob.setter : value.setter, value.python)),
               style.precision);
}

std::string python_context(const SetKnob& setting, const Style& style) {
  const Knob& knob = *find_knob(setting.knob);
  const KnobValue& value = value_at(knob, setting, style.precision);
  return style.device.of_row(fill(value.context.empty() ? knob.context : value.context, value.python));
}

std::string python_scalar(const Scalar& value) {
  return std::visit([](auto number) { return python_argument(Argument(number), {}); }, value);
}

}  // namespace stalemate
