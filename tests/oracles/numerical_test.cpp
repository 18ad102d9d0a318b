#include "oracles/numerical.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <vector>

#include <gtest/gtest.h>

#include "tests/oracles/observations.hpp"

namespace stalemate {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();

struct Runs {
  TensorData eager;
  TensorData compiled;
  std::optional<TensorData> referee;
  std::vector<TensorData> nudged;
  std::vector<TensorData> reseeded;
  NumericalOptions options;
};

auto compare(const Runs& runs) {
  References references{.referee = runs.referee ? &*runs.referee : nullptr};
  for (const TensorData& nudged : runs.nudged) references.nudged.push_back(&nudged);
  for (const TensorData& reseeded : runs.reseeded) references.reseeded.push_back(&reseeded);
  return compare_elements(runs.eager, runs.compiled, references, runs.options).outcome;
}

ElementReport report_of(const Runs& runs) { return std::get<ElementReport>(compare(runs)); }
Reason reason_of(const Runs& runs) { return std::get<Abstain>(compare(runs)).reason; }

TEST(Numerical, PassesRoundingWithinTheDefaultTolerance) {
  EXPECT_TRUE(is_close(floats({1000, 0, kNan, kInf}), floats({1000.001F, -0.0F, -kNan, kInf})));
  EXPECT_TRUE(is_close(halves({1}), halves({1.001})));
  EXPECT_TRUE(is_close(brain_floats({1}), brain_floats({1.01F})));
  EXPECT_FALSE(is_close(floats({1000}), floats({1000.01F})));
  EXPECT_FALSE(is_close(floats({kInf}), floats({-kInf})));
  EXPECT_FALSE(is_close(doubles({1}), doubles({1.00005})));
  EXPECT_FALSE(is_close(floats({1e-30F}), floats({0})));
}

TEST(Numerical, ExcusesAnInfinityOnlyWhereEagerDividesByARoundingError) {
  const auto runs = [](float eager, double referee, float compiled) {
    return Runs{.eager = floats({eager}), .compiled = floats({compiled}), .referee = doubles({referee})};
  };
  EXPECT_EQ(reason_of(runs(-9e7F, -2e16, kInf)), Reason::ill_conditioned);
  EXPECT_EQ(report_of(runs(-9e7F, -2e16, kNan)).differing, 1);
  EXPECT_EQ(report_of(runs(-9e7F, -2e9, kInf)).differing, 1);
  EXPECT_EQ(report_of(runs(0, 1e-9, kInf)).differing, 1);
}

TEST(Numerical, ComparesIntegersExactlyEvenWhereADoubleCannot) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  const ElementReport report = report_of({.eager = integers({-4, kLargest}), .compiled = integers({-3, kLargest - 1})});
  EXPECT_EQ(report.differing, 2);
  EXPECT_EQ(report.tolerance.atol, 0);
  EXPECT_EQ(report.tolerance.rtol, 0);
  EXPECT_EQ(report.worst.at(1).compiled, "9223372036854775806");
}

TEST(Numerical, ComparesComplexNumbersByModulusAndLeavesTheirInfinitiesOpen) {
  const auto complex = [](std::complex<float> value) { return vector_of("complex64", std::vector{value}); };
  EXPECT_TRUE(is_close(complex({1000, 0}), complex({1000, 0.001F})));
  EXPECT_EQ(reason_of({.eager = complex({kInf, 0}), .compiled = complex({kNan, 0})}), Reason::unspecified);
  EXPECT_EQ(report_of({.eager = complex({kInf, 0}), .compiled = complex({1, 0})}).differing, 1);
  EXPECT_EQ(report_of({.eager = complex({1, 2}), .compiled = complex({1, -2})}).worst.at(0).compiled, "(1-2j)");
}

TEST(Numerical, CatchesOnePercentAndSaysHowFarEachSideIsFromTheReferee) {
  const ElementReport report = report_of({.eager = floats({0.5, 2}),
                                          .compiled = floats({0.505F, 2.02F}),
                                          .referee = doubles({0.50000001, 2.0000001}),
                                          .nudged = {floats({0.5000002F, 1.999999F})}});
  EXPECT_EQ(report.differing, 2);
  EXPECT_EQ(report.worst.at(0).index, Ints{1});
  EXPECT_EQ(report.worst.at(0).referee, "2.0000001");
  EXPECT_NEAR(report.eager_error.value_or(1), 1e-7, 1e-9);
  EXPECT_NEAR(report.compiled_error.value_or(1), 0.02, 1e-6);
}

TEST(Numerical, CatchesOneWrongLaneAmongRoundingErrorsWithAToleranceBetweenThem) {
  std::vector<float> compiled(18, 100.002F);
  compiled.back() = 101;
  Runs runs{.eager = floats(std::vector<float>(18, 100)),
            .compiled = floats(compiled),
            .nudged = {floats(std::vector<float>(18, 99.999F))}};
  runs.eager.shape = {2, 9};
  const ElementReport report = report_of(runs);
  EXPECT_EQ(report.differing, 1);
  EXPECT_EQ(report.worst.at(0).index, (Ints{1, 8}));
  const double allowed = report.tolerance.atol + (report.tolerance.rtol * 100);
  EXPECT_GT(allowed, 0.002);
  EXPECT_LT(allowed, 1);
}

TEST(Numerical, CatchesADroppedNan) {
  const TensorData eager = floats({kNan, 1});
  const ElementReport report = report_of({.eager = eager, .compiled = floats({0, 1}), .nudged = {eager}});
  EXPECT_EQ(report.worst.at(0).eager, "nan");
}

TEST(Numerical, AcceptsAResultThatIsMoreAccurateThanEager) {
  EXPECT_EQ(reason_of({.eager = halves({2048}), .compiled = halves({3000}), .referee = doubles({3001})}),
            Reason::closer_to_float64);
  EXPECT_EQ(reason_of({.eager = floats({kNan}), .compiled = floats({1}), .referee = doubles({1})}),
            Reason::closer_to_float64);
}

TEST(Numerical, AcceptsAnErrorOfTheSizeOfEagersOwn) {
  Runs runs{.eager = floats({1.01F}), .compiled = floats({0.98F}), .referee = doubles({1})};
  EXPECT_EQ(reason_of(runs), Reason::rounding);
  const RoundingError nearest = std::get<Abstain>(compare(runs)).nearest.value_or(RoundingError{});
  EXPECT_NEAR(nearest.error, 0.03, 1e-5);
  EXPECT_NEAR(nearest.allowance, 0.04, 1e-5);
  runs.compiled = floats({0.8F});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, AcceptsAFlipOnlyInTheElementThatANudgeFlips) {
  Runs runs{.eager = integers({3, 7}), .compiled = integers({90, 7}), .nudged = {integers({2, 7})}};
  EXPECT_EQ(reason_of(runs), Reason::ill_conditioned);
  runs.compiled = integers({3, 6});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, LetsNoElementBorrowTheFlipsOfOthers) {
  EXPECT_EQ(report_of({.eager = floats({1, 1, 1, 1, 1, 1}),
                       .compiled = floats({1, 1, 1, 1, 1, 0}),
                       .nudged = {floats({0, 0, 0, 0, 0, 1})}})
                .differing,
            1);
}

TEST(Numerical, PoolsTheNoiseOfAModelOnlyAmongElementsOfLikeMagnitude) {
  Runs runs{.eager = floats({-1e9F, 1, 1.5F}),
            .compiled = floats({-1e9F, 1, 1.501F}),
            .nudged = {floats({-1.000001e9F, 1.001F, 1.5F})},
            .options = {.pools_noise = true}};
  EXPECT_EQ(reason_of(runs), Reason::rounding);
  runs.compiled = floats({-1e9F, 1, 1.6F});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, HoldsAWrittenTensorAgainstItsChange) {
  TensorData written = floats({1.0001F});
  const TensorData compiled = floats({1.000101F});
  EXPECT_TRUE(is_close(written, compiled));
  written.before = floats({1}).bytes;
  EXPECT_EQ(report_of({.eager = written, .compiled = compiled}).differing, 1);

  written = floats({1.0000001F});
  written.before = floats({1}).bytes;
  EXPECT_FALSE(is_close(written, floats({1})));
}

TEST(Numerical, LetsANanInSomeRunsExcuseNoFiniteError) {
  Runs runs{.eager = floats({0.001F}), .compiled = floats({kNan}), .nudged = {floats({kNan}), floats({0.0011F})}};
  EXPECT_EQ(reason_of(runs), Reason::ill_conditioned);
  runs.compiled = floats({5});
  EXPECT_EQ(report_of(runs).differing, 1);
  EXPECT_EQ(report_of({.eager = floats({1}), .compiled = floats({kNan}), .nudged = {floats({2})}}).differing, 1);
}

TEST(Numerical, HoldsOtherDrawsToTheirSpread) {
  Runs runs{.eager = floats({0.5, 7}), .compiled = floats({-1, 7}), .reseeded = {floats({1, 7}), floats({-0.5, 7})}};
  EXPECT_EQ(reason_of(runs), Reason::other_draws);
  runs.compiled = floats({100, 7});
  EXPECT_EQ(report_of(runs).worst.at(0).index, Ints{0});
  runs.compiled = floats({-1, 7.1F});
  EXPECT_EQ(report_of(runs).worst.at(0).index, Ints{1});
}

TEST(Numerical, ChecksOneElementAloneIfNoToleranceSetsItApart) {
  const ElementReport report =
      report_of({.eager = floats({1, 1}), .compiled = floats({3, 1.1F}), .nudged = {floats({2, 1})}});
  EXPECT_TRUE(report.isolated);
  EXPECT_EQ(report.worst.at(0).index, Ints{1});
  EXPECT_LT(report.tolerance.atol, 0.1);
}

TEST(Numerical, SeesAFlushedDenormalWithAToleranceBelowIt) {
  Runs runs{.eager = floats({1e-40F}), .compiled = floats({0}), .referee = doubles({1e-40})};
  EXPECT_LT(report_of(runs).tolerance.atol, 1e-40);
  runs.referee = doubles({1e-50});
  EXPECT_EQ(reason_of(runs), Reason::closer_to_float64);
}

TEST(Numerical, ReadsEveryDtype) {
  const auto shown = [](const char* dtype, const auto& bits) {
    const TensorData tensor = vector_of(dtype, std::vector{bits});
    TensorData zero = tensor;
    std::ranges::fill(zero.bytes, '\0');
    return report_of({.eager = zero, .compiled = tensor}).worst.at(0).compiled;
  };
  EXPECT_EQ(shown("float8_e4m3fn", std::uint8_t{0xFE}), "-448");
  EXPECT_EQ(shown("float8_e4m3fn", std::uint8_t{0x7F}), "nan");
  EXPECT_EQ(shown("float8_e4m3fnuz", std::uint8_t{0x7F}), "240");
  EXPECT_EQ(shown("float8_e5m2", std::uint8_t{0x7C}), "inf");
  EXPECT_EQ(shown("float8_e5m2fnuz", std::uint8_t{0x80}), "nan");
  EXPECT_EQ(shown("float8_e8m0fnu", std::uint8_t{130}), "8");
  EXPECT_EQ(shown("uint64", ~std::uint64_t{0}), "18446744073709551615");
  EXPECT_EQ(shown("complex32", std::uint32_t{0xC0003C00}), "(1-2j)");
  EXPECT_EQ(shown("bits16", std::uint16_t{513}), "513");
}

}  // namespace
}  // namespace stalemate
