// The oracles and their evidence together, against real PyTorch.
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/ir/form.hpp"
#include "fuzz/run/case_run.hpp"
#include "oracles/refusals.hpp"
#include "tests/support/models.hpp"

namespace stalemate {
namespace {

constexpr double kDoubleNan = std::numeric_limits<double>::quiet_NaN();

TensorSpec input(std::vector<Number> values, DType dtype = DType::float32) {
  const auto size = static_cast<std::int64_t>(values.size());
  return {.dtype = dtype, .shape = {size}, .values = std::move(values)};
}

// `count` numbers with long significands, from `first` in steps of 0.37.
TensorSpec ramp(int count, double first, DType dtype = DType::float32) {
  std::vector<Number> values;
  values.reserve(count);
  for (int index = 0; index < count; ++index) values.emplace_back(first + (0.37 * index));
  return input(std::move(values), dtype);
}

struct Line {
  std::string op;
  std::vector<Operand> operands;
};

// One call of a program whose parameters are x0, x1..., whose lines bind v0, v1..., and which returns the last of them.
Case program(const std::string& backend, const std::vector<Line>& lines, std::vector<Argument> arguments) {
  Function main{.name = Name(kMainFunction), .results = {fmt::format("v{}", lines.size() - 1)}};
  while (main.parameters.size() < arguments.size())
    main.parameters.push_back(fmt::format("x{}", main.parameters.size()));
  for (const Line& line : lines) {
    main.body.emplace_back(
        Statement{.results = {fmt::format("v{}", main.body.size())}, .op = line.op, .operands = line.operands});
  }
  return {.program = {.main = std::move(main)},
          .options = {.backend = backend},
          .history = {Call{.arguments = std::move(arguments)}}};
}

Verdict last_verdict(const Case& subject) {
  return run_case(models_pool(kNewestTorch), subject).judgement.back().verdict;
}

ElementReport wrong_elements(const Case& subject, Kind kind = Kind::value) {
  const auto divergence = std::get<Divergence>(last_verdict(subject));
  EXPECT_EQ(divergence.kind, kind);
  return divergence.elements.value_or(ElementReport{});
}

Reason abstention(const Case& subject) { return std::get<Abstain>(last_verdict(subject)).reason; }

const Ref kX{"x0"};
const Ref kY{"x1"};
const Ref kFirst{"v0"};
const Ref kSecond{"v1"};

TEST(Evidence, AgreesWithACorrectBackend) {
  const Case subject = program("other_order", {{"tanh", {kX}}, {"sum.all", {kFirst, None{}}}}, {ramp(9, 0.1)});
  EXPECT_TRUE(std::holds_alternative<Agree>(last_verdict(subject)));
}

TEST(Evidence, CatchesAGradientThatIsOnePercentHigh) {
  TensorSpec tracked = ramp(8, -1.2);
  tracked.requires_grad = true;
  Case subject = program("high_gradient", {{"sin", {kX}}, {"tanh", {kFirst}}, {"exp", {kSecond}}}, {tracked});
  subject.history.emplace_back(Backward{.results = {0}});
  const ElementReport report = wrong_elements(subject, Kind::gradient);
  EXPECT_EQ(report.differing, 8);
  EXPECT_LT(report.tolerance.rtol, 0.01);
}

TEST(Evidence, CatchesOneWrongLaneEvenInHalfPrecision) {
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    const ElementReport report = wrong_elements(program("wrong_last_lane", {{"exp", {kX}}}, {ramp(17, -5.5, dtype)}));
    EXPECT_EQ(report.differing, 1);
    EXPECT_EQ(report.worst.at(0).index, Ints{16});
  }
}

TEST(Evidence, CatchesADroppedNan) {
  const Case subject = program("dropped_nan", {{"log", {kX}}, {"maximum", {kFirst, kX}}}, {input({-1.0, 2.0})});
  EXPECT_EQ(wrong_elements(subject).worst.at(0).eager, "nan");
}

TEST(Evidence, CatchesAnIntegerQuotientThatIsOffByOne) {
  const Case subject = program("truncated_quotient", {{"floor_divide", {kX, kY}}},
                               {input({-7, 7}, DType::int64), input({2, 2}, DType::int64)});
  EXPECT_EQ(wrong_elements(subject).worst.at(0).compiled, "-3");
}

TEST(Evidence, CatchesABiasedVarianceOfManyElements) {
  EXPECT_EQ(wrong_elements(program("biased_variance", {{"var.all", {kX, None{}}}}, {ramp(256, -40)})).differing, 1);
}

TEST(Evidence, JudgesAnEdgeExactlyWhenTheArithmeticBeforeItIsExact) {
  const Case subject =
      program("halves_rounded_up", {{"mul.number", {kX, 0.5}}, {"round", {kFirst}}}, {input({1.0, 3.0})});
  EXPECT_EQ(wrong_elements(subject).differing, 1);
}

TEST(Evidence, CatchesADenormalFlushedBeforeAHugeFactor) {
  const Case subject = program("flushed_denormals", {{"mul", {kX, kY}}}, {input({1e-40}), input({1e38})});
  EXPECT_EQ(wrong_elements(subject).worst.at(0).compiled, "0");
}

TEST(Evidence, AbstainsWhenRoundingFlipsAFloor) {
  // 41 times its reciprocal is just below 1 in float32, while eager and the referee both divide exactly.
  const Case subject = program("other_order", {{"div", {kX, kY}}, {"floor", {kFirst}}}, {input({41.0}), input({41.0})});
  EXPECT_EQ(abstention(subject), Reason::rounding);
}

TEST(Evidence, ExcusesAnExactOperatorOnlyInTheFormsThatCompute) {
  // Inductor's decomposition multiplies 3000 by 0.001, which is one step above 3.
  const Line decimals{"round.decimals", {kX, std::int64_t{3}}};
  const Line fraction{"frac", {kFirst}};
  EXPECT_EQ(abstention(program("aot_eager_decomp_partition", {decimals, fraction}, {input({3.0})})), Reason::rounding);
  EXPECT_EQ(wrong_elements(program("doubled", {decimals, fraction}, {input({3.0126})})).differing, 1);

  const std::vector<Line> modulus{{"complex", {kX, kY}}, {"abs.complex", {kFirst}}, {"frac", {kSecond}}};
  EXPECT_EQ(abstention(program("modulus_one_step_high", modulus, {input({3.0}), input({4.0})})), Reason::rounding);
  EXPECT_EQ(wrong_elements(program("doubled", modulus, {input({3.0}), input({4.5})})).differing, 1);
  EXPECT_EQ(wrong_elements(program("modulus_one_step_high", {{"abs", {kX}}, fraction}, {input({-5.0})})).differing, 1);
}

TEST(Evidence, AbstainsWhenRoundingMakesTwoNumbersEqual) {
  const double just_below_one = 1 - 0x1p-24;
  const Case subject =
      program("other_order", {{"div", {kX, kX}}, {"eq", {kFirst, kY}}}, {input({41.0}), input({just_below_one})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsWhenRoundingChangesAShape) {
  const Case subject = program("other_order", {{"div", {kX, kY}}, {"floor", {kFirst}}, {"nonzero", {kSecond}}},
                               {input({41.0}), input({41.0})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnAFloat64ResultOfFloat32Intermediates) {
  const Case subject = program("other_order", {{"div", {kX, kY}}, {"to.double", {kFirst}}, {"exp", {kSecond}}},
                               {input({41.0 * 64}), input({41.0})});
  EXPECT_EQ(abstention(subject), Reason::rounding);
}

TEST(Evidence, AbstainsWhenOnlyEagersNarrowIntermediateOverflows) {
  const Case subject =
      program("other_order", {{"mul", {kX, kX}}, {"sqrt", {kFirst}}}, {input({300.0}, DType::float16)});
  EXPECT_EQ(abstention(subject), Reason::closer_to_float64);
}

TEST(Evidence, AbstainsWhenTheOrderOfFactorsDecidesAnOverflow) {
  // The referee does not help: its nan_to_num gives the limit of float64, which overflows just the same.
  const Case subject =
      program("eager", {{"nan_to_num", {kX, None{}, None{}, None{}}}, {"addcdiv", {kX, kFirst, kX, 5.25}}},
              {input({std::numeric_limits<double>::infinity()})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnAnEqualityAfterBlendingThatANanMayOrMayNotReach) {
  const TensorSpec image{
      .dtype = DType::bfloat16, .shape = {1, 2, 2, 2}, .values = {kDoubleNan, 0.0, 0.0, 0.0, 2.5, -1.0, -1.0, -3.5}};
  const Case subject = program(
      "aot_eager", {{"upsample_bicubic2d", {kX, std::int64_t{7}, true}}, {"ne.number", {kFirst, 2.0}}}, {image});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsWhenTheForwardPassRaisesWhatEagersBackwardWould) {
  TensorSpec tracked = ramp(3, 1);
  tracked.requires_grad = true;
  Case subject = program("aot_eager", {{"mul", {kX, kY}}, {"neg", {kX}}}, {ramp(3, 2), tracked});
  subject.program.main.body.back().spelling = Spelling::in_place;
  subject.program.main.results = {"v0"};
  EXPECT_EQ(abstention(subject), Reason::refused);
}

TEST(Evidence, AbstainsWhenTermsInsideAnOperatorMayCancelExactly) {
  // Eager fuses the multiplication and the subtraction, which leaves a residue. Its decomposition does not.
  const Case subject = program("aot_eager_decomp_partition", {{"cross", {kX, kX}}, {"xlogy", {kFirst, kY}}},
                               {input({0.296, 0.296, 0.296}, DType::float64), input({-1.0}, DType::float64)});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnTheSignOfARectifiedZero) {
  const Case subject = program("negative_zeros", {{"relu", {kX}}, {"reciprocal", {kFirst}}}, {input({-0.0, 2.0})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsWhereEagerIsTheOneToDepartFromTheMathematics) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(abstention(program("general_power", {{"pow.scalar", {kX, -0.5}}}, {input({-0.0, 4.0})})),
            Reason::ill_conditioned);
  const Line mean{"var_mean.mean", {kX, std::int64_t{0}, None{}, None{}}};
  EXPECT_EQ(abstention(program("plain_mean", {mean}, {input({-infinity, -infinity})})), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnAllThatFollowsANanInABackwardPass) {
  TensorSpec tracked = input({0.25});
  tracked.requires_grad = true;
  Case subject = program("masks_by_product", {{"softshrink", {kX, None{}}}, {"logaddexp", {kFirst, kY}}},
                         {tracked, input({kDoubleNan})});
  subject.history.emplace_back(Backward{.results = {0}});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnTheIndexOfANan) {
  const Case subject = program("nan_is_least", {{"argmax.all", {kX}}}, {input({1.0, kDoubleNan, 3.0})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsWhenRoundingMovesADenormal) {
  const Case subject = program("one_step_high", {{"tanh", {kX}}, {"eq", {kFirst, kX}}}, {input({1e-39})});
  EXPECT_EQ(abstention(subject), Reason::ill_conditioned);
}

TEST(Evidence, AbstainsOnTheSignOfANan) {
  const Case subject = program("nan_of_other_sign", {{"log", {kX}}, {"copysign", {kX, kFirst}}}, {input({-1.0, 2.0})});
  EXPECT_EQ(abstention(subject), Reason::rounding);
}

TEST(Evidence, AbstainsOnTheGradientAtANanAndStillJudgesItsNeighbours) {
  TensorSpec tracked = input({1.0, kDoubleNan, -3.0});
  tracked.requires_grad = true;
  const auto differentiated = [&](const std::string& backend, const std::string& op) {
    Case subject = program(backend, {{op, {kX}}}, {tracked});
    subject.history.emplace_back(Backward{.results = {0}});
    return subject;
  };
  EXPECT_EQ(abstention(differentiated("nan_is_inactive", "relu")), Reason::rounding);
  EXPECT_EQ(wrong_elements(differentiated("high_gradient", "tanh"), Kind::gradient).differing, 2);
}

TEST(Evidence, CatchesAWrongElementBesideOneThatIsOpen) {
  const double infinity = std::numeric_limits<double>::infinity();
  const TensorSpec planes{.shape = {1, 2, 1, 2}, .values = {infinity, 1.0, 2.5, -1.0}};
  EXPECT_EQ(
      wrong_elements(program("doubled", {{"upsample_bicubic2d", {kX, std::int64_t{3}, true}}}, {planes})).differing, 9);
}

TEST(Evidence, CatchesAWrongVarianceBesideOneThatOverflows) {
  const TensorSpec rows{.shape = {2, 2}, .values = {1e30, -3e30, 1.0, 4.0}};
  const Line norms{"var", {kX, std::int64_t{1}, None{}, None{}}};
  EXPECT_EQ(wrong_elements(program("doubled", {norms}, {rows})).worst.at(0).index, Ints{1});
}

TEST(Evidence, CatchesAWrongProductOfAHugeFactorThatCannotOverflow) {
  const Line product{"addcmul", {kY, kX, kY, 2.0}};
  EXPECT_EQ(wrong_elements(program("doubled", {product}, {input({1e25}), input({3.0})})).differing, 1);
}

TEST(Evidence, LeavesOpenOnlyTheRowOfASoftmaxWhoseMaximumIsHuge) {
  const std::vector<Line> lines = {{"mul", {kX, kY}}, {"softmax", {kFirst, std::int64_t{1}, None{}}}};
  const TensorSpec rows{.shape = {2, 2}, .values = {1e30, 1e30, -1e9, 4.0}};
  EXPECT_EQ(abstention(program("other_order", lines, {rows, input({0.625})})), Reason::ill_conditioned);
  EXPECT_EQ(wrong_elements(program("doubled", lines, {rows, input({0.625})})).worst.at(0).index, (Ints{1, 1}));
}

TEST(Evidence, HoldsAnInterpolationToTheRoundingOfItsPositions) {
  const TensorSpec line{.dtype = DType::float64, .shape = {1, 1, 3}, .values = {-3.0, 0.0, 2.0}};
  const Line upsample{"upsample_linear1d", {kX, std::int64_t{147}, None{}}};
  EXPECT_FALSE(std::holds_alternative<Divergence>(last_verdict(program("aot_eager", {upsample}, {line}))));
  EXPECT_GE(wrong_elements(program("doubled", {upsample}, {line})).differing, 146);
}

TEST(Evidence, KeepsItsExcusesBesideAnOperatorThatRefusesANudgedOperand) {
  const TensorSpec line{.dtype = DType::float64, .shape = {1, 1, 3}, .values = {-3.0, 0.0, 2.0}};
  const std::vector<Line> lines = {{"binary_cross_entropy", {kY, None{}, kY}},
                                   {"upsample_linear1d", {kX, std::int64_t{147}, None{}}}};
  const std::vector<Argument> arguments = {line, input(std::vector<Number>(16, 1.0))};
  EXPECT_EQ(abstention(program("aot_eager", lines, arguments)), Reason::rounding);
  EXPECT_GE(wrong_elements(program("doubled", lines, arguments)).differing, 146);
}

TEST(Evidence, HoldsAWindowToTheRoundingOfItsCosine) {
  const Line window{"hann_window", {std::int64_t{31}, false, None{}}};
  EXPECT_FALSE(std::holds_alternative<Divergence>(last_verdict(program("other_order", {window}, {}))));
  EXPECT_EQ(wrong_elements(program("doubled", {window}, {})).differing, 29);
}

TEST(Evidence, SurvivesAVarianceThatOverflowsIntoAnOutArgument) {
  const TensorSpec rows{.shape = {2, 2}, .values = {1e30, -3e30, 1.0, 4.0}};
  Case subject = program("doubled", {{"var", {kX, std::int64_t{1}, None{}, None{}, kY}}}, {rows, input({0.0, 0.0})});
  subject.program.main.body.front().spelling = Spelling::out;
  const CaseResult result = run_case(models_pool(kNewestTorch), subject, {.keep_evidence = true});
  ASSERT_FALSE(result.evidence.nudged.empty());
  for (const Observation& run : result.evidence.nudged) EXPECT_FALSE(run.steps.at(0).error);
}

TEST(Evidence, HoldsAnOperatorWhoseTermsCancelToTheRoundingOfThoseTerms) {
  EXPECT_EQ(abstention(program("elu_by_exp", {{"selu", {kX}}}, {input({-1e-4})})), Reason::rounding);
  EXPECT_EQ(wrong_elements(program("doubled", {{"selu", {kX}}}, {input({-1e-4})})).differing, 1);
}

TEST(Evidence, TakesAGraphBreakUnderFullgraphForARefusal) {
  Case subject = program("eager", {{"sin", {kX}}}, {input({1.0})});
  subject.program.main.body.emplace_back(graph_break_statement());
  subject.options.fullgraph = true;
  EXPECT_EQ(abstention(subject), Reason::refused);
}

TEST(Evidence, TakesALoopThatWritesToWhatItCarriesForARefusalOnlyIfItWrites) {
  Case subject = program("aot_eager", {{"transform.while_loop", {Ref{"h0"}, kX, kY}}}, {input({1.0}), input({2.0})});
  Function body = program("", {{"Tensor.add_", {kX, kY}}}, {input({1.0}), input({2.0})}).program.main;
  body.name = "h0";
  subject.program.helpers = {body};
  subject.history.insert(subject.history.begin(), SetKnob{.knob = "grad_mode", .value = "off"});
  EXPECT_EQ(abstention(subject), Reason::refused);

  subject.program.helpers.front().body.front().op = "Tensor.add";
  EXPECT_FALSE(is_refusal({.type = "RuntimeError", .message = "body_fn might be modifying the input!"}, subject, 1));
}

}  // namespace
}  // namespace stalemate
