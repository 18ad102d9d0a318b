#include "oracles/numerical.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <vector>

#include <gtest/gtest.h>

#include "tests/oracles/observations.hpp"

namespace stalemate {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

struct Runs {
  TensorData eager;
  TensorData compiled;
  std::optional<TensorData> referee;
  std::vector<TensorData> nudged;
  NumericalOptions options;
};

NumericalVerdict compare(const Runs& runs) {
  Witnesses witnesses{.referee = runs.referee ? &*runs.referee : nullptr};
  for (const TensorData& nudged : runs.nudged) witnesses.nudged.push_back(&nudged);
  return compare_elements(runs.eager, runs.compiled, witnesses, runs.options);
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
  EXPECT_TRUE(is_close(complex({kInf, kNan}), complex({kNan, kNan})));
  EXPECT_TRUE(is_close(complex({kInf, 0}), complex({kNan, 0})));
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
  EXPECT_EQ(reason_of(runs), Reason::ill_conditioned);
  runs.compiled = floats({0.8F});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, AcceptsAFlipOnlyInTheElementThatANudgeFlips) {
  Runs runs{.eager = integers({3, 7}), .compiled = integers({90, 7}), .nudged = {integers({2, 7})}};
  EXPECT_EQ(reason_of(runs), Reason::ill_conditioned);
  runs.compiled = integers({3, 6});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, TakesAMissAmongManyFlipsForSamplingErrorUnlessItIsLargerThanThey) {
  Runs runs{.eager = floats({1, 1, 1, 1, 1, 1}),
            .compiled = floats({1, 1, 1, 1, 1, 0}),
            .nudged = {floats({0, 0, 0, 0, 0, 1})}};
  EXPECT_EQ(reason_of(runs), Reason::ill_conditioned);
  runs.compiled = floats({1, 1, 1, 1, 1, 50});
  EXPECT_EQ(report_of(runs).differing, 1);
}

TEST(Numerical, SeesAFlushedDenormalOnlyWhenAsked) {
  Runs runs{.eager = floats({1e-10F}), .compiled = floats({0}), .referee = doubles({1e-10})};
  EXPECT_TRUE(std::holds_alternative<Agree>(compare(runs)));
  runs.options.watch_underflow = true;
  EXPECT_LT(report_of(runs).tolerance.atol, 1e-10);
  runs.referee = doubles({1e-19});
  EXPECT_EQ(reason_of(runs), Reason::closer_to_float64);
}

TEST(Numerical, DoesNotJudgeADtypeThatItCannotRead) {
  const auto tiny = [](char bits) { return vector_of("float8_e5m2", std::vector{bits}); };
  EXPECT_TRUE(is_close(tiny(1), tiny(1)));
  EXPECT_EQ(reason_of({.eager = tiny(1), .compiled = tiny(2)}), Reason::no_evidence);
}

}  // namespace
}  // namespace stalemate
