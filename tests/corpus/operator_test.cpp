#include "corpus/operators/operator.hpp"

#include <cmath>
#include <limits>
#include <random>
#include <regex>
#include <set>
#include <string>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/operators/layers.hpp"
#include "corpus/operators/tensors.hpp"

namespace stalemate {
namespace {

Tensor input(DType dtype, const Ints& shape, std::vector<Number> values = {1}, Layout layout = Layout::contiguous) {
  static int storages = 0;
  Tensor tensor = tensor_of({.dtype = dtype, .shape = shape, .values = std::move(values), .layout = layout});
  tensor.storage = ++storages;
  return tensor;
}

std::optional<Effect> effect_of(std::string_view name, const std::vector<Value>& operands, const Modes& modes = {},
                                Spelling spelling = Spelling::function) {
  return infer(*find_operator(name), spelling, operands, modes);
}

Tensor result_of(std::string_view name, const std::vector<Value>& operands, const Modes& modes = {}) {
  return std::get<Tensor>(effect_of(name, operands, modes).value().result);
}

TEST(OperatorTable, HasUniqueRowsForEnoughOperators) {
  std::set<std::string_view> operators;
  for (const Operator& row : all_operators()) {
    EXPECT_EQ(find_operator(row.name), &row) << row.name;
    if (is_tensor_operator(row)) operators.insert(operator_of_row(row.name));
  }
  fmt::print("{} rows, {} tensor operators\n", all_operators().size(), operators.size());
  EXPECT_GE(operators.size(), 330);
  EXPECT_EQ(find_operator("no_such_row"), nullptr);
}

TEST(OperatorTable, RowsWithMethodsHaveTheFormThatMethodsAreDerivedFrom) {
  const std::regex form(R"(torch\.\w+\(\{0\}(, .*)?\))");
  for (const Operator& row : all_operators()) {
    if (!row.spellings.method && !row.spellings.in_place) continue;
    EXPECT_TRUE(std::regex_match(std::string(row.python), form)) << row.name;
  }
}

TEST(OperatorTable, RowsThatCallPythonsRandomSaySo) {
  const std::regex call(R"((^|[^.\w])random\.)");
  for (const Operator& row : all_operators())
    EXPECT_EQ(row.python_random, std::regex_search(std::string(row.python), call)) << row.name;
}

TEST(OperatorTable, EveryLayerHasARow) {
  for (const LayerType& type : all_layer_types())
    EXPECT_NE(find_operator(fmt::format("nn_{}", type.name)), nullptr) << type.name;
}

TEST(OperatorRules, NumbersAndTensorsWithoutDimensionsPromoteOnlyAcrossKinds) {
  const Tensor bytes = input(DType::int8, {3});
  EXPECT_EQ(result_of("mul", {bytes, input(DType::int64, {})}).dtype, DType::int8);
  EXPECT_EQ(result_of("mul", {bytes, input(DType::float64, {})}).dtype, DType::float64);
  EXPECT_EQ(result_of("mul", {bytes, input(DType::uint8, {3})}).dtype, DType::int16);
  EXPECT_EQ(result_of("mul.number", {bytes, 0.5}, {.default_dtype = DType::float64}).dtype, DType::float64);
  EXPECT_EQ(
      result_of("mm", {input(DType::float32, {2, 3}), input(DType::float16, {3, 4})}, {.autocast = DType::bfloat16})
          .dtype,
      DType::bfloat16);
}

TEST(OperatorRules, RefuseWhatPyTorchLeavesOpen) {
  const Tensor data = input(DType::float32, {3});
  const Tensor lowest = input(DType::int8, {1}, {-128});
  EXPECT_TRUE(effect_of("gather", {data, 0, input(DType::int64, {2}, {0, 2})}));
  EXPECT_FALSE(effect_of("gather", {data, 0, input(DType::int64, {2}, {0, 3})}));
  EXPECT_TRUE(effect_of("scatter", {data, 0, input(DType::int64, {3}, {0, 2, 1}), data}));
  EXPECT_FALSE(effect_of("scatter", {data, 0, input(DType::int64, {3}, {0, 2}), data}));
  EXPECT_TRUE(effect_of("scatter_add", {data, 0, input(DType::int64, {3}, {0, 2}), data}));
  EXPECT_TRUE(effect_of("floor_divide.number", {lowest, -2}));
  EXPECT_FALSE(effect_of("floor_divide.number", {lowest, -1}));
  EXPECT_FALSE(effect_of("floor_divide", {lowest, input(DType::int8, {2}, {1, 0})}));
  EXPECT_FALSE(effect_of("bitwise_left_shift.number", {lowest, 8}));
  EXPECT_TRUE(effect_of("to.int", {data}));
  EXPECT_FALSE(effect_of("to.int", {input(DType::float32, {1}, {1e10})}));
  EXPECT_FALSE(effect_of("to.int", {input(DType::float32, {1}, {std::nan("")})}));
  EXPECT_FALSE(effect_of("topk.indices", {data, 0, 1, None{}}));
  EXPECT_TRUE(effect_of("as_strided", {data, Ints{2}, Ints{2}}));
  EXPECT_FALSE(effect_of("as_strided", {data, Ints{2}, Ints{3}}));
  EXPECT_FALSE(effect_of("zeros", {Ints{1000, 1000}, None{}}));
}

TEST(OperatorRules, AViewKeepsItsStorageAndIsAcceptedOnlyWhereItWorks) {
  const Tensor matrix = input(DType::float32, {4, 6}, {1}, Layout::transposed);
  EXPECT_EQ(result_of("view", {matrix, Ints{2, 2, 6}}).strides, (Ints{2, 1, 4}));
  EXPECT_EQ(result_of("view", {matrix, Ints{2, 2, 6}}).storage, matrix.storage);
  EXPECT_FALSE(effect_of("view", {matrix, Ints{-1}}));
  EXPECT_EQ(result_of("reshape", {matrix, Ints{-1}}).storage, kNewStorage);
}

TEST(OperatorRules, AWriteNeedsADestinationThatOverlapsNothing) {
  const Tensor matrix = input(DType::float32, {2, 2});
  const auto multiplies = [](const Tensor& destination, const Tensor& factor) {
    return effect_of("mul", {destination, factor}, {}, Spelling::in_place).has_value();
  };
  EXPECT_TRUE(multiplies(matrix, input(DType::float64, {2})));
  EXPECT_FALSE(multiplies(matrix, result_of("t", {matrix})));
  EXPECT_FALSE(multiplies(input(DType::float32, {2, 2}, {1}, Layout::expanded), matrix));
  EXPECT_FALSE(multiplies(input(DType::int32, {2, 2}), matrix));
}

// Operands as a damaged case file might hold them.
class ArbitraryValues {
 public:
  Value next(bool first) {
    switch (below(first ? 6 : 14)) {
      case 0:
        return below(2) == 0
                   ? Value(Items{})
                   : LayerState{{std::string(all_layer_types()[below(all_layer_types().size())].name), integer()}};
      case 6:
        return None{};
      case 7:
      case 8:
      case 9:
        return integer();
      case 10:
        return below(2) == 0 ? Value(true) : std::array{0.5, -1e300, std::nan("")}.at(below(3));
      case 11:
        return integers();
      case 12:
        return below(2) == 0 ? Value(dtype()) : Word{"floor"};
      case 13:
        return below(2) == 0 ? Value(Unknown{}) : Tensors(below(3), tensor());
      default:
        return tensor();
    }
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  DType dtype() { return below(2) == 0 ? DType::float32 : kDTypes.at(below(kDTypes.size())); }

  std::int64_t integer() {
    using Limits = std::numeric_limits<std::int64_t>;
    return std::array<std::int64_t, 10>{0, 0, 1, 1, 2, -1, -2, 1 << 20, Limits::min(), Limits::max()}.at(below(10));
  }

  Ints integers() {
    Ints values(below(5));
    for (std::int64_t& value : values) value = integer();
    return values;
  }

  Tensor tensor() {
    Ints shape(below(6));
    for (std::int64_t& size : shape) size = static_cast<std::int64_t>(below(4));
    Tensor made = input(dtype(), shape, {0, 1}, static_cast<Layout>(below(6)));
    if (shape.empty() || below(8) != 0) return made;
    made.shape.front() = kUnknownSize;
    made.strides.reset();
    return made;
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure should repeat.
};

TEST(OperatorRules, CopeWithArbitraryOperands) {
  ArbitraryValues values;
  int accepted = 0;
  for (const Operator& row : all_operators()) {
    for (int attempt = 0; attempt < 200; ++attempt) {
      const auto spelling = static_cast<Spelling>(attempt % 2 == 0 ? 0 : attempt / 2 % 4);
      std::vector<Value> operands;
      while (operands.size() < arity(row, spelling).value_or(0)) operands.push_back(values.next(operands.empty()));
      const std::optional<Effect> effect = infer(row, spelling, operands, {});
      const Tensor* result = effect ? std::get_if<Tensor>(&effect->result) : nullptr;
      if (result == nullptr) continue;
      ++accepted;
      ASSERT_TRUE(operators::is_affordable(result->shape)) << row.name;
      ASSERT_EQ(result->strides.value_or(result->shape).size(), result->shape.size()) << row.name;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace stalemate
