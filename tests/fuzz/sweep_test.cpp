// The cells that a campaign goes through before it explores.
#include "fuzz/search/sweep.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/python_cases.hpp"
#include "fuzz/generation/themes.hpp"
#include "fuzz/generation/usage.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/slice.hpp"
#include "fuzz/run/case_run.hpp"
#include "oracles/reference/model.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;

std::vector<SweepGroup> groups_in(Sweep sweep) {
  std::vector<SweepGroup> groups;
  while (!sweep.empty()) groups.push_back(sweep.take());
  return groups;
}

std::vector<SweepGroup> groups_for(std::string_view backend, Rng& rng, const Catalogue& catalogue = {}) {
  return groups_in(Sweep(backend_of(backend), Codegen::triton, catalogue, rng));
}

Pool& pool_without_keys_and_guards() {
  static Pool pool(options_with_import("tests/fuzz/faults/keys_and_guards.py"));
  return pool;
}

bool diverges_on(Pool& pool, const Case& subject) {
  return main_divergence(run_case(pool, subject).judgement) != nullptr;
}

TEST(SweepOfCells, AppliesNearlyEveryRowOnceAndChangesEachKnobThatOftenMatters) {
  Rng rng{rc::Random(1)};
  std::map<Theme, std::set<const Operator*>> applied;
  std::set<std::string> knobs;
  for (const std::string backend : {"inductor", "aot_eager_decomp_partition"}) {
    for (const SweepGroup& group : groups_for(backend, rng)) {
      const Case subject = case_of_group(group, backend, Usage(), rng).value();
      const Prediction prediction = predict(subject).value();
      for (const OperatorUse& use : prediction.front().live) applied[group.theme].insert(use.row);
      if (group.knob != nullptr) knobs.insert_range(knobs_in(subject));
      if (group.knob == nullptr && !group.rows.empty()) EXPECT_LE(subject.program.main.body.size(), group.rows.size());
    }
  }
  for (const Theme theme : {Theme::floats, Theme::integers, Theme::gradients})
    EXPECT_GT(20 * applied[theme].size(), 19 * row_of(theme).rows().size()) << std::to_underlying(theme);
  for (const Knob& knob : all_knobs())
    EXPECT_TRUE(knob.weight < 1 || knobs.contains(std::string(knob.name))) << knob.name;
}

TEST(SweepOfCells, WritesNearlyEveryRowOfPythonThatItLists) {
  Rng rng{rc::Random(1)};
  std::set<std::string> listed;
  std::set<std::string> written;
  for (const SweepGroup& group : groups_for("eager", rng)) {
    for (const PythonRow* row : group.python) listed.insert(row->name);
    const std::optional<Case> subject = case_of_group(group, "eager", Usage(), rng);
    if (!subject || !is_valid(*subject)) continue;
    for (const Statement* statement : python_statements(*subject)) written.insert(statement->op);
  }
  EXPECT_GT(listed.size(), 2 * all_python_rows().size() / 3);
  EXPECT_GT(20 * std::ranges::count_if(listed, [&](const auto& name) { return written.contains(name); }),
            19 * std::ssize(listed));
}

TEST(SweepOfCells, SendsEachOperatorToTheCheapestBackendWithCodeForIt) {
  Rng rng{rc::Random(1)};
  const auto called_on = [&](std::string_view backend) {
    std::set<std::string> names;
    for (const SweepGroup& group : groups_for(backend, rng, shared_catalogue())) {
      for (const Callable* function : group.functions) {
        if (group.theme == Theme::operators) names.insert(function->name.substr(kAtenPrefix.size()));
      }
    }
    return names;
  };
  // PyTorch's own tables have no sample of the last of each.
  EXPECT_THAT(called_on("inductor"), AllOf(IsSupersetOf({"cumsum.default", "bitwise_and.Scalar_Tensor"}),
                                           Not(Contains("silu.default")), Not(Contains("linalg_qr.default"))));
  EXPECT_THAT(called_on("aot_eager_decomp_partition"),
              AllOf(IsSupersetOf({"silu.default", "linalg_qr.default", "xlogy.Scalar_Self"}),
                    Not(Contains("bitwise_and.Scalar_Tensor"))));
}

TEST(SweepOfCells, ShowsAGuardThatIsDropped) {
  Rng rng{rc::Random(1)};
  for (const std::string name : {"none", "has_attribute", "proxy_keys"}) {
    const Case subject = case_of_swapping_row(*find_python_row("py.swapped." + name), "eager", rng);
    EXPECT_FALSE(diverges_on(shared_pool(), subject)) << name;
    EXPECT_TRUE(diverges_on(pool_without_keys_and_guards(), subject)) << name;
  }
}

TEST(SweepOfCells, ShowsAKeyThatLacksTheUsersPass) {
  Rng rng{rc::Random(1)};
  const SweepGroup group{.theme = Theme::twins, .settings = {{"post_grad_custom_post_pass", "inlining"}}};
  const Case subject = case_of_group(group, "inductor", Usage(), rng).value();
  EXPECT_FALSE(diverges_on(shared_pool(), subject));
  const CaseResult result = run_case(pool_without_keys_and_guards(), subject);
  ASSERT_NE(main_divergence(result.judgement), nullptr);
  EXPECT_GT(main_divergence(result.judgement)->step, 0U);
}

TEST(SweepOfCells, HalvesAGroupThatWasNotComparedAndThenGivesUp) {
  Rng rng{rc::Random(1)};
  const Rows rows(rows_of(Family::pointwise).begin(), rows_of(Family::pointwise).begin() + 21);
  Sweep sweep(backend_of("aot_eager"), Codegen::cpp, {}, rng);
  sweep.reopen({.theme = Theme::floats, .rows = rows});
  const std::vector<SweepGroup> halves = groups_in(sweep);
  ASSERT_EQ(halves.size(), 2U);
  EXPECT_EQ(halves[0].rows.size() + halves[1].rows.size(), rows.size());
  std::size_t tries = 0;
  for (; !sweep.empty(); ++tries) sweep.reopen(sweep.take());
  EXPECT_LT(tries, 2 * rows.size());
}

TEST(SweepOfCells, AGroupIsNarrowedToTheOperatorsThatWentWrong) {
  Rng rng{rc::Random(1)};
  Rows rows;
  for (const char* name : {"sin", "exp", "tanh", "cos", "abs", "neg"}) rows.push_back(find_operator(name));
  FailingCase failing{
      .subject = case_of_group({.theme = Theme::floats, .rows = rows}, "inductor", Usage(), rng).value(),
      .others = {{.kind = Kind::value, .path = "result[1]"}, {.kind = Kind::value, .path = "result[4]"}}};
  EXPECT_THAT(operators_in(with_wrong_results_only(failing).value()), testing::UnorderedElementsAre("exp", "abs"));
  failing.others.push_back({.kind = Kind::exception});
  EXPECT_FALSE(with_wrong_results_only(failing)) << "an error may come from any of them";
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
