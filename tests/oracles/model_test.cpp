#include "oracles/reference/model.hpp"

#include <gtest/gtest.h>

#include "corpus/ir/form.hpp"
#include "tests/support/small_cases.hpp"

namespace stalemate {
namespace {

using small_cases::unary;

TensorSpec matrix(DType dtype = DType::float32) {
  return {.dtype = dtype, .shape = {2, 3}, .values = {std::int64_t{1}, std::int64_t{2}}};
}

TensorSpec trainable() {
  TensorSpec tensor = matrix();
  tensor.requires_grad = true;
  return tensor;
}

Case case_of(Block body, const Name& result, std::vector<Step> history) {
  const std::size_t count = std::get<Call>(*std::ranges::find(history, 0U, &Step::index)).arguments.size();
  std::vector<Name> parameters = {"x0", "x1"};
  parameters.resize(count);
  return {.program = {.main = {.name = "f", .parameters = parameters, .body = std::move(body), .results = {result}}},
          .history = std::move(history)};
}

std::vector<DType> result_dtypes(const Case& subject) {
  std::vector<DType> dtypes;
  for (const CallPrediction& call : predict(subject).value())
    dtypes.push_back(std::get<Tensor>(call.results.at(0)).dtype);
  return dtypes;
}

TEST(Model, FollowsKnobsUntilARestart) {
  const Call call{.arguments = {matrix(DType::int64)}};
  const Case subject =
      case_of({unary("v0", "sin", "x0")}, "v0", {call, SetKnob{"default_dtype", "float64"}, call, Restart{}, call});
  EXPECT_EQ(result_dtypes(subject), (std::vector{DType::float32, DType::float64, DType::float32}));
}

TEST(Model, KeepsWhatASetterInsideTheProgramDid) {
  const Call call{.arguments = {matrix(DType::int64)}};
  const Case subject =
      case_of({unary("v0", "sin", "x0"), set_knob_statement({"default_dtype", "float64"})}, "v0", {call, call});
  EXPECT_EQ(result_dtypes(subject), (std::vector{DType::float32, DType::float64}));
}

TEST(Model, EndsAContextWithItsCall) {
  const Case subject =
      case_of({unary("v0", "sin", "x0")}, "v0",
              {Call{.arguments = {trainable()}, .contexts = {{"grad_mode", "off"}}}, Call{.arguments = {trainable()}}});
  const Prediction prediction = predict(subject).value();
  EXPECT_FALSE(std::get<Tensor>(prediction[0].results[0]).requires_grad);
  EXPECT_TRUE(std::get<Tensor>(prediction[1].results[0]).requires_grad);
}

TEST(Model, CountsOnlyOperatorsWhoseEffectShows) {
  const Case subject =
      case_of({unary("v0", "sin", "x0"), unary("v1", "cos", "x0"), unary("v2", "neg", "x0", Spelling::in_place)}, "v0",
              {Call{.arguments = {matrix()}}});
  const Prediction prediction = predict(subject).value();
  std::vector<std::string_view> live;
  for (const OperatorUse& use : prediction[0].live) live.push_back(use.row->name);
  EXPECT_EQ(live, (std::vector<std::string_view>{"sin", "neg"}));
}

TEST(Model, TakesTheBranchThatEachCallTakes) {
  const Block body = {assign_statement("v0", Ref{"x0"}), if_statement({"x1"}, {unary("v0", "sin", "v0")})};
  const Case subject = case_of(
      body, "v0", {Call{.arguments = {matrix(DType::int32), true}}, Call{.arguments = {matrix(DType::int32), false}}});
  EXPECT_EQ(result_dtypes(subject), (std::vector{DType::float32, DType::int32}));
}

TEST(Model, RefusesAWriteFromMemoryThatItsDestinationShares) {
  const Block body = {
      Statement{.results = {"v0"}, .op = "mul", .operands = {Ref{"x0"}, Ref{"x1"}}, .spelling = Spelling::in_place}};
  EXPECT_TRUE(is_valid(case_of(body, "v0", {Call{.arguments = {matrix(), matrix()}}})));
  EXPECT_FALSE(is_valid(case_of(body, "v0", {Call{.arguments = {matrix(), Overlap{.start = 1, .rows = 2}}}})));
}

TEST(Model, RefusesBackwardAfterAWriteToWhatAutogradSaved) {
  const std::vector<Step> history = {Call{.arguments = {trainable()}}, Backward{.results = {0}}};
  EXPECT_TRUE(is_valid(case_of({unary("v0", "exp", "x0"), unary("v1", "neg", "v0")}, "v1", history)));
  EXPECT_FALSE(
      is_valid(case_of({unary("v0", "exp", "x0"), unary("v1", "neg", "v0", Spelling::in_place)}, "v1", history)));
}

TEST(Model, NamesTheStepAndTheCauseOfARefusal) {
  const Case subject = case_of({unary("v0", "sin", "v9")}, "v0", {Reset{}, Call{.arguments = {matrix()}}});
  EXPECT_EQ(predict(subject).error(), "step 1: v9 is not defined here");
}

TEST(Model, IsSurprisedByAnotherDTypeOrAnError) {
  const Prediction prediction =
      predict(case_of({unary("v0", "sin", "x0")}, "v0", {Call{.arguments = {matrix()}}})).value();
  const auto seen = [](const std::string& dtype) {
    return Observation{
        .steps = {{.values = {{"result", TensorData{.dtype = dtype, .shape = {2, 3}, .strides = {3, 1}}}}}},
        .ending = Finished{}};
  };
  EXPECT_EQ(find_surprise(prediction, seen("float32")), std::nullopt);
  EXPECT_EQ(find_surprise(prediction, seen("float64")), "step 0: result is float64, not float32");
  EXPECT_EQ(find_surprise(prediction, {.steps = {{.error = RaisedError{.type = "TypeError", .message = "no"}}},
                                       .ending = Finished{}}),
            "step 0: raised TypeError: no");
}

}  // namespace
}  // namespace stalemate
