// The cells that a campaign goes through before it explores.
#include "fuzz/search/sweep.hpp"

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/generation/usage.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

std::vector<SweepGroup> groups_in(Sweep sweep) {
  std::vector<SweepGroup> groups;
  for (; !sweep.empty(); sweep.pop()) groups.push_back(sweep.front());
  return groups;
}

TEST(SweepOfCells, AppliesNearlyEveryRowOnceAndChangesEachKnobThatOftenMatters) {
  Rng rng{rc::Random(1)};
  std::map<Theme, std::set<const Operator*>> applied;
  std::set<std::string> knobs;
  for (const SweepGroup& group : groups_in(Sweep(backend_of("inductor"), Codegen::triton, rng))) {
    if (needs_catalogue(group.theme)) continue;
    const Case subject = case_of_group(group, "inductor", Usage(), rng).value();
    const Prediction prediction = predict(subject).value();
    for (const OperatorUse& use : prediction.front().live) applied[group.theme].insert(use.row);
    if (group.knob != nullptr) knobs.insert_range(knobs_in(subject));
    if (group.knob == nullptr) EXPECT_LE(subject.program.main.body.size(), group.rows.size());
  }
  for (const Theme theme : {Theme::floats, Theme::integers, Theme::gradients})
    EXPECT_GT(20 * applied[theme].size(), 19 * row_of(theme).rows().size()) << std::to_underlying(theme);
  for (const Knob& knob : all_knobs())
    EXPECT_TRUE(knob.weight < 1 || knobs.contains(std::string(knob.name))) << knob.name;
}

TEST(SweepOfCells, HalvesAGroupThatWasNotComparedAndThenGivesUp) {
  Rng rng{rc::Random(1)};
  const Rows rows(rows_of(Family::pointwise).begin(), rows_of(Family::pointwise).begin() + 21);
  Sweep sweep(backend_of("eager"), Codegen::cpp, rng);
  sweep.reopen({.theme = Theme::floats, .rows = rows});
  const std::vector<SweepGroup> halves = groups_in(sweep);
  ASSERT_EQ(halves.size(), 2U);
  EXPECT_EQ(halves[0].rows.size() + halves[1].rows.size(), rows.size());
  int tries = 0;
  for (; !sweep.empty(); ++tries) {
    const SweepGroup group = sweep.front();
    sweep.pop();
    sweep.reopen(group);
  }
  EXPECT_LT(tries, 12);
}

TEST(SweepOfCells, AWrongGradientIsSlicedToItsOwnOperator) {
  Rng rng{rc::Random(1)};
  const Rows rows = {find_operator("sin"), find_operator("exp"), find_operator("tanh")};
  Case subject = case_of_group({.theme = Theme::gradients, .rows = rows}, "inductor", Usage(), rng).value();
  subject.history = {subject.history.front(), Backward{.results = {0, 1, 2}}};
  const Case slice = slices_of({subject, {.kind = Kind::gradient, .step = 1, .path = "grad.args[1]"}}).front();
  ASSERT_EQ(slice.program.main.body.size(), 1U);
  EXPECT_EQ(slice.program.main.body.front().op, "exp");
}

}  // namespace
}  // namespace stalemate
