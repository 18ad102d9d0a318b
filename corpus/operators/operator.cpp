#include "corpus/operators/operator.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "corpus/operators/table.hpp"

namespace stalemate {
namespace {

using namespace operators;

Table make_table() {
  Table table;
  add_pointwise(table);
  add_comparisons(table);
  add_special_functions(table);
  add_reductions(table);
  add_sorting(table);
  add_views(table);
  add_casts(table);
  add_shaping(table);
  add_indexing(table);
  add_linear_algebra(table);
  add_convolutions(table);
  add_normalizations(table);
  add_losses(table);
  add_factories(table);
  add_idioms(table);
  add_raising(table);
  add_layer_calls(table);
  add_python_values(table);
  return table;
}

std::size_t count_placeholders(std::string_view python) {
  std::size_t count = 0;
  for (std::size_t open = python.find('{'); open != std::string_view::npos; open = python.find('{', open + 1)) {
    count = std::max(count, static_cast<std::size_t>(python[open + 1] - '0') + 1);
  }
  return count;
}

// Every tensor among the operands, those in lists included.
template <class Operand>
auto tensors_in(std::span<Operand> operands) {
  std::vector<decltype(std::get_if<Tensor>(operands.data()))> tensors;
  for (Operand& operand : operands) {
    if (auto* tensor = std::get_if<Tensor>(&operand)) tensors.push_back(tensor);
    if (auto* list = std::get_if<Tensors>(&operand)) {
      for (auto& member : *list) tensors.push_back(&member);
    }
  }
  return tensors;
}

std::optional<Value> infer_under_autocast(const Operator& row, std::span<const Value> operands, const Modes& modes) {
  if (!modes.autocast || row.autocast == Autocast::none) return row.rule.infer(operands, modes);
  std::vector<Value> cast(operands.begin(), operands.end());
  const std::vector<Tensor*> tensors = tensors_in(std::span(cast));
  DType target = row.autocast == Autocast::float32 ? DType::float32 : *modes.autocast;
  if (row.autocast == Autocast::promote) {
    for (const Tensor* tensor : tensors) {
      // PyTorch cannot rank one half-precision dtype against the other, and raises.
      if (kHalves.contains(tensor->dtype) && tensor->dtype != modes.autocast) return std::nullopt;
      if (tensor->dtype == DType::float32) target = DType::float32;
    }
  }
  for (Tensor* tensor : tensors) {
    const DType dtype = autocast_to(target, tensor->dtype, modes);
    if (dtype == tensor->dtype) continue;
    tensor->dtype = dtype;
    tensor->strides.reset();
    tensor->bounds = stored_as(dtype, tensor->bounds);
  }
  return row.rule.infer(cast, modes);
}

bool is_safe_write(std::span<const Value> operands, std::size_t index) {
  const auto* destination = std::get_if<Tensor>(&operands[index]);
  if (destination == nullptr) return std::holds_alternative<Items>(operands[index]);
  if (!destination->writable) return false;
  return std::ranges::none_of(tensors_in(operands), [&](const Tensor* tensor) {
    return tensor != destination && tensor->storage != kNewStorage && tensor->storage == destination->storage;
  });
}

// In place, an elementwise operator may narrow its result within its kind, and a comparison may store it as numbers.
bool can_store(const Operator& row, DType result, DType destination) {
  if (row.family == Family::comparison) return kReal.contains(destination);
  const auto both_in = [&](DTypeSet kind) { return kind.contains(result) && kind.contains(destination); };
  return result == destination || (row.family == Family::pointwise && (both_in(kFloats) || both_in(kIntegers)));
}

std::optional<Effect> infer_write(const Operator& row, Spelling spelling, std::span<const Value> operands,
                                  const Modes& modes) {
  const bool out = spelling == Spelling::out;
  const std::size_t index = out ? operands.size() - 1 : 0;
  if (!is_safe_write(operands, index)) return std::nullopt;
  const bool recorded = Operands(operands, modes).recorded();
  if (recorded && (out || !row.differentiable)) return std::nullopt;
  // Autocast leaves writes alone, but not the operators that some of them are made of.
  if (modes.autocast && row.autocast != Autocast::none) return std::nullopt;

  std::optional<Value> value = row.rule.infer(out ? operands.first(index) : operands, modes);
  if (!value) return std::nullopt;
  const auto* destination = std::get_if<Tensor>(&operands[index]);
  const auto* computed = std::get_if<Tensor>(&*value);
  if (row.statement) return Effect{None{}, index};
  if (destination == nullptr || computed == nullptr) {
    return row.writes ? std::optional(Effect{std::move(*value), index}) : std::nullopt;
  }

  const bool same_dtype = computed->dtype == destination->dtype;
  if (computed->shape != destination->shape || (out && (!is_sized(computed->shape) || destination->conjugate))) {
    return std::nullopt;
  }
  if (!same_dtype && (out || !can_store(row, computed->dtype, destination->dtype))) return std::nullopt;
  Tensor result = *destination;
  result.requires_grad = result.requires_grad || (recorded && kInexact.contains(result.dtype));
  result.bounds = same_dtype ? computed->bounds : Bounds{};
  return Effect{std::move(result), index};
}

}  // namespace

std::span<const Operator> all_operators() {
  static const Table table = make_table();
  return table;
}

const Operator* find_operator(std::string_view row_name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> rows;
    for (const Operator& row : all_operators()) rows.emplace(row.name, &row);
    return rows;
  }();
  const auto found = by_name.find(row_name);
  return found == by_name.end() ? nullptr : found->second;
}

std::optional<std::size_t> arity(const Operator& row, Spelling spelling) {
  const bool has_spelling = spelling == Spelling::function || (spelling == Spelling::method && row.spellings.method) ||
                            (spelling == Spelling::in_place && row.spellings.in_place) ||
                            (spelling == Spelling::out && row.spellings.out);
  if (!has_spelling) return std::nullopt;
  return count_placeholders(row.python) + (spelling == Spelling::out ? 1 : 0);
}

std::optional<Effect> infer(const Operator& row, Spelling spelling, std::span<const Value> operands,
                            const Modes& modes) {
  if (arity(row, spelling) != operands.size()) return std::nullopt;
  if (row.writes || spelling == Spelling::in_place || spelling == Spelling::out) {
    return infer_write(row, spelling, operands, modes);
  }
  std::optional<Value> value = infer_under_autocast(row, operands, modes);
  if (!value) return std::nullopt;
  if (auto* result = std::get_if<Tensor>(&*value)) {
    if (!is_affordable(result->shape)) return std::nullopt;
    // An operand that is returned as it is keeps requiring grad, even where nothing is recorded.
    result->requires_grad = row.differentiable && kInexact.contains(result->dtype) &&
                            (result->requires_grad || Operands(operands, modes).recorded());
  }
  return Effect{std::move(*value), std::nullopt};
}

}  // namespace stalemate
