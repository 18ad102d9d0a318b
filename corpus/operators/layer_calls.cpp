// Calls of submodules. The first operand is the layer, and the second its input.
#include <algorithm>
#include <string>

#include "corpus/operators/aliases.hpp"
#include "corpus/operators/table.hpp"

namespace stalemate::operators {
namespace {

// Keeps a square weight small.
constexpr std::int64_t kWidestLayer = 64;

// What a type of layer takes.
struct Input {
  Ranks ranks;
  std::optional<std::int64_t> sized_dim;  // The dimension that must have the layer's size.
};

const LayerState& state_of(const Operands& in) { return in.get<LayerState>(0); }

Ref draw_layer(Chooser& choose, std::string_view type, std::optional<std::int64_t> size) {
  const auto fits = [=](const Value& value) {
    const auto* state = std::get_if<LayerState>(&value);
    return state != nullptr && state->layer.type == type && state->layer.size == size.value_or(state->layer.size);
  };
  return choose.state(fits, Layer{std::string(type), size.value_or(1)});
}

// The input is chosen first, so that a layer can be made to fit a tensor that the program already has.
std::vector<Operand> propose_call(Chooser& choose, std::string_view type, const Input& input) {
  Wanted wanted = {
      .dtypes = {DType::float32}, .min_rank = input.ranks.low, .max_rank = input.ranks.high, .nonempty = true};
  Chosen chosen = choose.tensor(wanted);
  if (!input.sized_dim) return {draw_layer(choose, type, std::nullopt), chosen.ref};
  const std::size_t dim = *input.sized_dim < 0 ? chosen.tensor.shape.size() - 1 : 1;
  if (chosen.tensor.shape.at(dim) > kWidestLayer) {
    wanted.shape = with_size(chosen.tensor.shape, dim, choose.integer(1, 8));
    chosen = choose.tensor(wanted);
  }
  return {draw_layer(choose, type, chosen.tensor.shape.at(dim)), chosen.ref};
}

Parameter layer(std::string_view type) {
  return {.accepts = [=](const Value& value, const Operands&) {
    const auto* state = std::get_if<LayerState>(&value);
    return state != nullptr && state->layer.type == type;
  }};
}

Rule call(std::string_view type, const Input& input, Value (*result)(const Operands&)) {
  Rule made = rule({layer(type), nonempty(kFloats, input.ranks)}, [=](const Operands& in) {
    require(!input.sized_dim || in.size(*input.sized_dim, 1) == state_of(in).layer.size);
    return result(in);
  });
  made.propose = [=](Chooser& choose) { return propose_call(choose, type, input); };
  return made;
}

Value any_dtype(const Operands& in) { return fresh(in.dtype(1), in.shape(1)); }

Value own_dtype(const Operands& in) {
  require(in.dtype(1) == state_of(in).dtype);
  return any_dtype(in);
}

Value autocast_dtype(const Operands& in) {
  const DType dtype = lowered(in.dtype(1), in.modes());
  require(dtype == lowered(state_of(in).dtype, in.modes()));
  limit_work(in.shape(1), state_of(in).layer.size);
  return fresh(dtype, in.shape(1));
}

// A normalisation with float32 weights also takes half-precision input.
bool normalizes(const Operands& in, DType dtype) {
  return dtype == state_of(in).dtype || (state_of(in).dtype == DType::float32 && kHalves.contains(dtype));
}

Value normalized(const Operands& in) {
  require(normalizes(in, in.dtype(1)));
  return any_dtype(in);
}

void require_batch(const Operands& in) { require(numel(in.shape(1)) > in.size(1, 1)); }

Value batch_normalized(const Operands& in) {
  require_batch(in);
  return normalized(in);
}

Value group_normalized(const Operands& in) {
  require(numel(in.shape(1)) > 1 && can_group_normalize(in, 1));
  return own_dtype(in);
}

Value convolved_and_normalized(const Operands& in) {
  require_batch(in);
  require(normalizes(in, lowered(in.dtype(1), in.modes())));
  return autocast_dtype(in);
}

// Its two heads share the features. Under autocast, its dtype depends on whether it takes its fast path.
Value encoded(const Operands& in) {
  require(state_of(in).layer.size % 2 == 0 && !in.modes().autocast && !kHalves.contains(in.dtype(1)));
  limit_work(in.shape(1), in.size(1, 1));
  return own_dtype(in);
}

// Outside training it returns its input, unless a hook replaces the result.
Value after_dropout_layer(const Operands& in) {
  if (state_of(in).training) return any_dtype(in);
  Tensor result = view_or_copy(in.tensor(1), in.shape(1), in.modes());
  result.bounds = {};
  return result;
}

Rule embedding() {
  const auto size = [](const Operands& in) { return state_of(in).layer.size; };
  const Parameter tokens = dependent([=](const Operands& in) {
    return Wanted{.dtypes = kIndexDTypes, .max_rank = 3, .domain = Domain::index, .bound = size(in)};
  });
  Rule made = rule({layer("embedding"), tokens},
                   [=](const Operands& in) { return fresh(state_of(in).dtype, joined(in.shape(1), {size(in)})); });
  made.propose = [](Chooser& choose) -> std::vector<Operand> {
    const std::int64_t rows = std::min(choose.size(), kWidestLayer);
    const Chosen chosen =
        choose.tensor({.dtypes = kIndexDTypes, .max_rank = 3, .domain = Domain::index, .bound = rows});
    return {draw_layer(choose, "embedding", rows), chosen.ref};
  };
  return made;
}

}  // namespace

void add_layer_calls(Table& table) {
  const Input features = {{1, 4}, -1};
  const Input images = {{4, 4}, 1};
  add(table, {Family::layer, Rounding::approximate},
      {
          {"nn_linear", "{0}({1})", call("linear", features, autocast_dtype)},
          {"nn_mlp", "{0}({1})", call("mlp", features, autocast_dtype)},
          {"nn_layer_norm", "{0}({1})", call("layer_norm", features, normalized)},
          {"nn_rms_norm", "{0}({1})", call("rms_norm", features, own_dtype)},
          {"nn_group_norm", "{0}({1})", call("group_norm", {{2, 4}, 1}, group_normalized)},
          {"nn_batch_norm1d", "{0}({1})", call("batch_norm1d", {{2, 3}, 1}, batch_normalized)},
          {"nn_batch_norm2d", "{0}({1})", call("batch_norm2d", images, batch_normalized)},
          {"nn_conv1d", "{0}({1})", call("conv1d", {{3, 3}, 1}, autocast_dtype)},
          {"nn_conv2d", "{0}({1})", call("conv2d", images, autocast_dtype)},
          {"nn_conv_block", "{0}({1})", call("conv_block", images, convolved_and_normalized)},
          {"nn_encoder", "{0}({1})", call("encoder", {{3, 3}, -1}, encoded)},
          {"nn_prelu", "{0}({1})", call("prelu", {}, autocast_dtype)},
          {"nn_dropout", "{0}({1})", call("dropout", {}, after_dropout_layer)},
      });
  add(table, {Family::layer, Rounding::none},
      {
          {"nn_relu", "{0}({1})", call("relu", {}, any_dtype)},
          {"nn_embedding", "{0}({1})", embedding()},
      });
}

}  // namespace stalemate::operators
