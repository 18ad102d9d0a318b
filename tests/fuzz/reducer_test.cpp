#include "fuzz/reduce/reducer.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/reduce/changes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"
#include "tests/fuzz/triage_samples.hpp"

namespace stalemate {
namespace {

using Predicate = std::function<bool(const Case&)>;

std::set<Need> needs_in(const Case& subject) {
  return possible_needs(subject) | std::views::keys | std::ranges::to<std::set>();
}

Divergence at_last_call(const Case& subject) {
  return {.step = call_of(subject, subject.history.size() - 1), .path = "result[0]"};
}

Tester tester_of(const Predicate& holds, std::size_t width = 1) {
  return {.test =
              [=](std::span<const Case> candidates, const Divergence& /*wanted*/) {
                std::vector<std::optional<Divergence>> divergences;
                for (const Case& candidate : candidates) {
                  EXPECT_TRUE(is_valid(candidate)) << print_case(candidate);
                  divergences.push_back(holds(candidate) ? std::optional(at_last_call(candidate)) : std::nullopt);
                }
                return divergences;
              },
          .width = width};
}

FailingCase generated(std::uint64_t seed) {
  FailingCase failing{.subject = generate_case(seed, {.operators = 8})};
  failing.divergence = at_last_call(failing.subject);
  failing.subject = truncated(failing);
  return failing;
}

std::vector<Case> with_one_statement_or_step_removed(const Case& subject) {
  std::vector<Case> smaller;
  for (std::size_t index = 0; index + 1 < subject.history.size(); ++index) {
    erase_at(smaller.emplace_back(subject).history, index);
  }
  for (std::size_t index = 0; index < statements_of(subject.program).size(); ++index) {
    Program& program = smaller.emplace_back(subject).program;
    const Statement* statement = statements_of(program)[index];
    for (Function* function : functions_of(program)) splice(function->body, statement, {});
  }
  return smaller;
}

// Shrinking a seed gives no simpler case.
std::uint64_t any_seed() {
  return *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
}

TEST(Reducer, GivesAValidMinimalCaseThatStillPasses) {
  EXPECT_TRUE(rc::check([] {
    const FailingCase failing = generated(any_seed());
    const std::set<Need> all = needs_in(failing.subject);
    const std::set<Need> needed = {*rc::gen::elementOf(all), *rc::gen::elementOf(all)};
    const Predicate holds = [&](const Case& subject) { return std::ranges::includes(needs_in(subject), needed); };

    const Reduction reduction = reduce(failing, tester_of(holds, *rc::gen::element(1U, 3U)));
    const Case& reduced = reduction.failing.subject;
    RC_ASSERT(reduction.minimal);
    RC_ASSERT(is_valid(reduced));
    RC_ASSERT(holds(reduced));
    for (const Case& smaller : with_one_statement_or_step_removed(reduced)) {
      RC_ASSERT(!(is_valid(smaller) && holds(smaller)));
    }
  }));
}

TEST(Reducer, RenamingKeepsACaseValidAndWhatItCouldNeed) {
  EXPECT_TRUE(rc::check([] {
    const Case subject = generate_case(any_seed());
    const Case renamed = canonical(subject);
    RC_ASSERT(is_valid(renamed));
    RC_ASSERT(needs_in(renamed) == needs_in(subject));
    RC_ASSERT(fingerprint(canonical(renamed)) == fingerprint(renamed));
  }));
}

TEST(Needs, TakingOneOutLeavesAValidCaseThatDiffers) {
  EXPECT_TRUE(rc::check([] {
    const Case subject = generated(any_seed()).subject;
    if (const auto rest = without(*rc::gen::elementOf(needs_in(subject)), subject)) {
      RC_ASSERT(is_valid(rest->subject));
      RC_ASSERT(fingerprint(rest->subject) != fingerprint(subject));
    }
  }));
}

TEST(Reducer, FindsOneOperatorInALongChainInFewTests) {
  std::vector<std::string> rows(30, "sin");
  rows[17] = "tanh";
  int tests = 0;
  const Case subject = samples::chain(rows);
  const Predicate holds = [&](const Case& candidate) {
    ++tests;
    return operators_in(candidate).contains("tanh");
  };
  const Case reduced = reduce({subject, at_last_call(subject)}, tester_of(holds)).failing.subject;
  EXPECT_EQ(statements_of(reduced.program).size(), 1U);
  EXPECT_EQ(operators_in(reduced), std::set<std::string>{"tanh"});
  EXPECT_LE(tests, 25);
}

TEST(Reducer, TurnsAContextIntoOneSetterBetweenTwoCalls) {
  Case subject = samples::chain({"sin"});
  const Call plain{.arguments = {samples::floats({2, 2})}};
  const Call inside{.arguments = {samples::floats()}, .contexts = {{"grad_mode", "off"}}};
  subject.history = {SetKnob{"default_dtype", "float64"}, plain, Reset{}, plain,
                     SetKnob{"deterministic", "on"},      inside};
  const Predicate holds = [](const Case& candidate) { return changes_in(candidate).contains("grad_mode"); };

  const Case reduced = reduce({subject, at_last_call(subject)}, tester_of(holds)).failing.subject;
  ASSERT_EQ(reduced.history.size(), 3U);
  EXPECT_EQ(std::get<SetKnob>(reduced.history[1]), (SetKnob{"grad_mode", "off"}));
  EXPECT_EQ(changes_in(reduced).size(), 1U);
}

TEST(Reducer, SaysWhenItWasStopped) {
  const Case subject = samples::chain({"sin", "cos"});
  Tester tester = tester_of([](const Case&) { return true; });
  tester.effort = [](const FailingCase&) { return Effort::stop; };
  const Reduction reduction = reduce({subject, at_last_call(subject)}, tester);
  EXPECT_FALSE(reduction.minimal);
  EXPECT_EQ(fingerprint(reduction.failing.subject), fingerprint(subject));
}

TEST(Slice, KeepsAWriteThatReachesTheResultAndNoOther) {
  Case subject = samples::chain({"sin"});
  Function& main = subject.program.main;
  main.body.insert(main.body.end(), {samples::apply("v1", "cos", {"x0"}), samples::apply("v2", "neg", {"v0"}),
                                     samples::apply("v3", "tanh", {"v1"})});
  main.body[2].spelling = Spelling::in_place;
  main.body[3].spelling = Spelling::in_place;
  main.results = {"v0", "v1"};
  EXPECT_EQ(operators_in(slices_of({subject, at_last_call(subject)}).front()), (std::set<std::string>{"neg", "sin"}));
}

}  // namespace
}  // namespace stalemate
