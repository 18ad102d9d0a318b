#include "corpus/operators/operands.hpp"

#include <algorithm>

#include "corpus/operators/layers.hpp"

namespace stalemate::operators {
namespace {

// Above any size that a tensor may have, and a product of three still fits in 64 bits.
constexpr std::int64_t kLargestInteger = 1 << 20;

bool is_small(std::int64_t value) { return -kLargestInteger <= value && value <= kLargestInteger; }

bool requires_grad(const Value& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return tensor->requires_grad;
  if (const auto* list = std::get_if<Tensors>(&value)) return std::ranges::any_of(*list, &Tensor::requires_grad);
  if (const auto* state = std::get_if<LayerState>(&value)) {
    const LayerType* type = find_layer_type(state->layer.type);
    return state->requires_grad && type != nullptr && type->has_parameters;
  }
  return false;
}

}  // namespace

void refuse() { throw Refusal{}; }

std::size_t wrap_dim(std::int64_t dim, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(-count <= dim && dim < count);
  return static_cast<std::size_t>(dim < 0 ? dim + count : dim);
}

std::optional<double> number_in(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? 1 : 0;
  return std::nullopt;
}

std::optional<DType> scalar_kind(const Value& value) {
  if (std::holds_alternative<double>(value)) return DType::float64;
  if (std::holds_alternative<std::int64_t>(value)) return DType::int64;
  if (std::holds_alternative<bool>(value)) return DType::boolean;
  if (const auto* unknown = std::get_if<Unknown>(&value)) return unknown->dtype;
  return std::nullopt;
}

const Value& Operands::operator[](std::size_t index) const {
  require(index < values_.size());
  return values_[index];
}

bool Operands::absent(std::size_t index) const {
  return index >= values_.size() || std::holds_alternative<None>(values_[index]);
}

std::int64_t Operands::size(std::int64_t dim, std::size_t index) const {
  return shape(index)[wrap_dim(dim, rank(index))];
}

std::int64_t Operands::integer(std::size_t index) const {
  const std::int64_t value = get<std::int64_t>(index);
  require(is_small(value));
  return value;
}

std::int64_t Operands::integer_or(std::size_t index, std::int64_t fallback) const {
  return absent(index) ? fallback : integer(index);
}

const Ints& Operands::integers(std::size_t index) const {
  const Ints& values = get<Ints>(index);
  require(std::ranges::all_of(values, is_small));
  return values;
}

double Operands::number(std::size_t index) const {
  const std::optional<double> value = number_in((*this)[index]);
  if (!value) refuse();
  return *value;
}

std::string_view Operands::word(std::size_t index) const {
  return absent(index) ? std::string_view{} : get<Word>(index).text;
}

DType Operands::dtype_or(std::size_t index, DType fallback) const {
  return absent(index) ? fallback : get<DType>(index);
}

bool Operands::recorded() const { return modes_.grad && std::ranges::any_of(values_, requires_grad); }

}  // namespace stalemate::operators
