// Gross errors in places where an oracle could excuse too much, against real PyTorch.
#include <algorithm>
#include <set>
#include <string>

#include <gtest/gtest.h>

#include "fuzz/generation/generator.hpp"
#include "oracles/paths.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/models.hpp"
#include "tests/support/saboteur.hpp"

namespace stalemate {
namespace {

using Paths = std::set<std::string>;

Case model_case(std::string file, std::string name, std::string backend, std::vector<Step> history = {Call{}}) {
  return {.program = {.model = UserModel{.file = std::move(file), .name = std::move(name)}},
          .options = {.backend = std::move(backend)},
          .history = std::move(history)};
}

Judgement called(std::string file, std::string name, std::string backend) {
  return run_case(models_pool(kNewestTorch), model_case(std::move(file), std::move(name), std::move(backend)))
      .judgement;
}

std::string differentiated(std::string file, std::string name, std::string backend) {
  const Case subject = model_case(std::move(file), std::move(name), std::move(backend), {Call{}, Backward{}});
  return verdicts_of(run_case(models_pool(kNewestTorch), subject).judgement);
}

Paths diverging_paths(const Judgement& judgement) {
  Paths paths;
  for (const Divergence* divergence : all_divergences(judgement)) paths.insert(divergence->path);
  return paths;
}

bool is_right(const Judgement& judgement) {
  return main_divergence(judgement) == nullptr && std::ranges::all_of(judgement, was_compared);
}

TEST(WrongModels, GradientsThatAreAllNan) {
  EXPECT_EQ(differentiated("tanh_net.py", "Model", "nan_gradients"), "agree gradient");
}

TEST(WrongModels, GradientsThatAreHugeWhereNudgedRunsRaise) {
  EXPECT_EQ(differentiated("delicate.py", "Policy", "huge_gradients"), "agree gradient");
}

TEST(WrongModels, AGradientFromAMaskThatIsDrawnAgain) {
  EXPECT_EQ(differentiated("recomputed.py", "drops", "aot_eager"), "agree gradient");
}

TEST(WrongModels, ResultsInsideAnyObject) {
  EXPECT_EQ(verdicts_of(called("holders.py", "objects", "eager")), "agree");
  EXPECT_EQ(diverging_paths(called("holders.py", "objects", "doubled")),
            (Paths{R"(result["slots"].shown)", R"(result["slots"]._Slotted__hidden)", R"(result["deque"][0])",
                   R"(result["set"]<0>)", R"(result["set"]<1>)", R"(result["key"]<key 0>)",
                   R"(result["closure"].__closure__[0].cell_contents)", R"(result["numpy"]<tensor>)"}));
}

TEST(WrongModels, NestedSparseAndWrapperTensors) {
  EXPECT_EQ(verdicts_of(called("holders.py", "special_tensors", "eager")), "agree");
  EXPECT_EQ(diverging_paths(called("holders.py", "special_tensors", "doubled")),
            (Paths{R"(result["nested"]<.elements>)", R"(result["sparse"]<.elements>)", R"(result["wrapper"]<.a>)",
                   R"(result["wrapper"]<.b>)"}));
}

TEST(WrongModels, Float8UnsignedAndComplex32) {
  EXPECT_EQ(diverging_paths(called("holders.py", "rare_dtypes", "doubled")),
            (Paths{"result[0]", "result[1]", "result[2]", "result[3]"}));
}

TEST(WrongModels, StateInsideAnyObject) {
  EXPECT_EQ(diverging_paths(called("holders.py", "Remembers", "doubled")),
            (Paths{R"(state["model.recent[0]"])", R"(state["model.notes.last.shown"])"}));
}

TEST(WrongModels, WhatCannotBeOpenedNeverAgrees) {
  const Judgement judgement = called("holders.py", "with_generator", "eager");
  EXPECT_EQ(verdicts_of(judgement), "opaque");
  EXPECT_EQ(judgement.at(0).values.at(0).path, "result[1]");
  EXPECT_TRUE(was_compared(judgement.at(0)));
}

TEST(WrongModels, AResultThatFollowsADraw) {
  EXPECT_EQ(verdicts_of(called("delicate.py", "Autoencoder", "aot_eager")), "agree");
  EXPECT_EQ(diverging_paths(called("delicate.py", "Autoencoder", "widest_too_large")), Paths{"result[0]"});
}

TEST(WrongModels, AResultFarOutsideTheSpreadOfOtherDraws) {
  EXPECT_EQ(verdicts_of(called("delicate.py", "Autoencoder", "other_draws")), "other_draws");
  EXPECT_EQ(diverging_paths(called("delicate.py", "Autoencoder", "other_draws_too_large")), Paths{"result[0]"});
}

TEST(WrongModels, ThePartOfATensorThatOtherDrawsLeaveAlone) {
  EXPECT_EQ(verdicts_of(called("delicate.py", "partly_random", "other_draws")), "other_draws");
  EXPECT_EQ(verdicts_of(called("delicate.py", "partly_random", "other_draws_shifted")), "value");
}

TEST(WrongModels, SmallElementsBesideAHugeMask) {
  EXPECT_TRUE(is_right(called("delicate.py", "masked_logits", "other_order")));
  EXPECT_EQ(verdicts_of(called("delicate.py", "masked_logits", "wrong_where_unmasked")), "value");
}

TEST(WrongModels, ZerosInPlaceOfTinyElements) {
  EXPECT_TRUE(is_right(called("delicate.py", "wide_softmax", "other_order")));
  EXPECT_EQ(verdicts_of(called("delicate.py", "wide_softmax", "all_zeros")), "value");
  // Inductor's decomposition squares in float32, and eager in float64.
  EXPECT_EQ(verdicts_of(called("delicate.py", "tiny_deviation", "inductor")), "value");
}

TEST(WrongModels, AnOperatorThatADispatchModeChanges) {
  EXPECT_EQ(verdicts_of(called("delicate.py", "complex_inverse", "aot_eager")), "value");
}

TEST(WrongModels, AnUpdateThatIsTwoPercentWrong) {
  EXPECT_TRUE(is_right(called("delicate.py", "training_step", "other_order")));
  const Judgement judgement = called("delicate.py", "training_step", "high_roots");
  EXPECT_EQ(verdicts_of(judgement), "mutation");
  EXPECT_TRUE(diverging_paths(judgement).contains(R"(state["learner.0.weight"])"));
}

// `./stalemate bench sensitivity` is this at full size.
TEST(Sensitivity, SpoiltValuesDivergeAndNoneAgrees) {
  Pool& pool = models_pool(kNewestTorch);
  std::vector<Case> cases = {model_case("conv_net.py", "Model", "aot_eager", {Call{}, Backward{}})};
  for (std::uint64_t seed = 0; seed < 25; ++seed) cases.push_back(generate_case(seed, {.backend = "aot_eager"}));
  std::set<Spoiling> kinds;
  double spoilt = 0;
  double caught = 0;
  for (const Case& subject : cases) {
    for (const SpoiltStep& step : sabotage(pool, subject, run_case(pool, subject, {.keep_evidence = true}), 1)) {
      EXPECT_NE(step.outcome, "agrees") << step.path;
      if (!step.is_refereed || step.is_half_precision()) continue;
      kinds.insert(step.spoiling);
      ++spoilt;
      caught += static_cast<double>(step.outcome == "diverges");
    }
  }
  EXPECT_EQ(kinds.size(), 6);
  EXPECT_GT(spoilt, 60);
  EXPECT_GE(caught, 0.95 * spoilt);
}

}  // namespace
}  // namespace stalemate
