// General Python from the oracles to the reproducer, on real PyTorch.
#include <algorithm>
#include <chrono>
#include <ranges>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "corpus/python/python_walk.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/shrinking.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/search/statistics.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "harness/emitter/emitter.hpp"
#include "oracles/judge.hpp"
#include "oracles/reference/model.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/python_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate::python_cases {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Where the oracles see a difference if a compiler turns one case into the other, and what each side shows there.
std::string difference_between(const Case& right, const Case& wrong) {
  const JobResult runs = shared_pool().submit({.scripts = {emit_eager(right), emit_eager(wrong)}}).get();
  const Judgement judgement = judge(right, runs.observations.at(0), runs.observations.at(1), {});
  const Divergence* found = main_divergence(judgement);
  return found == nullptr ? "none" : fmt::format("{}: {} | {}", found->path, found->eager, found->compiled);
}

Case giving(const Block& body, Block setup = {}) { return returning({"v1"}, body, std::move(setup)); }

TEST(PythonOracles, SeeTypeContentsAndOrder) {
  EXPECT_EQ(difference_between(giving({three("v1")}), giving({three("v1")})), "none");
  EXPECT_EQ(difference_between(giving({three("v1")}), giving({three("v1", "tuple")})),
            "result[1]: list(5, 6, 7) | tuple(5, 6, 7)");
  EXPECT_EQ(difference_between(giving({row({"v1"}, "item", {true})}), giving({row({"v1"}, "item", {number(1)})})),
            "result[1]: True | 1");
  EXPECT_THAT(difference_between(giving({three("v1", "deque.bounded")}), giving({three("v1", "deque")})),
              HasSubstr(".maxlen=3"));
  const auto keyed = [](const char* first, const char* second) {
    return giving({row({"v1"}, "dict.keys_given", {Word{first}, number(1), Word{second}, number(1)})});
  };
  EXPECT_THAT(difference_between(keyed("a", "b"), keyed("b", "a")), StartsWith("result[1]"));
  const auto set_of = [](int first, int second) {
    return giving({row({"v1"}, "set", {number(first), number(second), number(1)})});
  };
  EXPECT_EQ(difference_between(set_of(0, 8), set_of(8, 0)), "none");
  EXPECT_THAT(difference_between(set_of(0, 8), set_of(0, 9)), StartsWith("result[1]"));
}

TEST(PythonOracles, SeeIdentityIteratorsAndTheOrderOfEffects) {
  const Block setup = {three("g0"), row({"g1"}, "nested.dict", {Ref{"g0"}, Ref{"g0"}})};
  EXPECT_THAT(
      difference_between(giving({row({"v1"}, "nested.first", {Ref{"g1"}})}, setup), giving({three("v1")}, setup)),
      StartsWith("result.sharing: result[1] is g0"));

  const Statement advance = row({"v2"}, "next", {Ref{"v1"}});
  EXPECT_EQ(difference_between(giving({three("v1", "iterator"), advance}), giving({three("v1", "iterator")})),
            "result[1]: iterator(6, 7, ends=None) | iterator(5, 6, 7, ends=None)");
  const Block outside = {three("g0", "iterator")};
  EXPECT_THAT(
      difference_between(returning({}, {row({"v1"}, "next", {Ref{"g0"}})}, outside), returning({}, {}, outside)),
      StartsWith("state.g0"));

  const auto logging = [](int first, int second) {
    return returning(
        {}, {row({}, "list.append", {Ref{"g0"}, number(first)}), row({}, "list.append", {Ref{"g0"}, number(second)})},
        {row({"g0"}, "list.empty")});
  };
  EXPECT_EQ(difference_between(logging(1, 2), logging(2, 1)), "state.g0: list(1, 2) | list(2, 1)");
}

TEST(PythonOracles, SeeTheTypeOfAnErrorWhetherOrNotItIsCaught) {
  const Statement by_zero = row({"v1"}, "number.mod", {number(1), number(0)});
  const Statement past_end = row({"v1"}, "getitem", {Ints{1}, number(3)});
  EXPECT_EQ(difference_between(giving({guarded(by_zero)}), giving({guarded(past_end)})),
            "result[1]: 'ZeroDivisionError' | 'IndexError'");
  EXPECT_THAT(difference_between(giving({by_zero}), giving({past_end})), HasSubstr("| IndexError"));
  EXPECT_EQ(difference_between(giving({by_zero}), giving({by_zero})), "none");
}

TEST(PythonOracles, SeeACrashOfDynamoThatWrapsTheRightError) {
  Case subject = regression("enum_lookup_crash");
  subject.program.main.body.back().spelling = Spelling::function;
  const Judgement judgement = run_case(shared_pool(), subject).judgement;
  ASSERT_NE(main_divergence(judgement), nullptr);
  EXPECT_THAT(main_divergence(judgement)->eager, StartsWith("ValueError"));
  const Case by_zero = giving({row({"v1"}, "number.mod", {number(1), number(0)})});
  EXPECT_EQ(main_divergence(run_case(shared_pool(), by_zero).judgement), nullptr);
  const Case of_text = giving({row({"v2"}, "item", {Word{"a"}}), row({"v1"}, "tensor.of_numbers", {Ref{"v2"}, 1.5})});
  EXPECT_EQ(main_divergence(run_case(shared_pool(), of_text).judgement), nullptr);
}

TEST(PythonOracles, SeeAnErrorOfAnotherTypeInArithmeticOnADynamicNumber) {
  Case subject = regression("dynamic_zero_division");
  Block& body = subject.program.main.body;
  body.back() = row({"v2"}, "number.add", {Ref{"x1"}, number(2)});
  body.push_back(row({"v1"}, "number.floordiv", {number(3), Ref{"v2"}}));
  const Judgement judgement = run_case(shared_pool(), subject).judgement;
  ASSERT_NE(main_divergence(judgement), nullptr);
  EXPECT_THAT(main_divergence(judgement)->eager, StartsWith("ZeroDivisionError"));
}

TEST(PythonOracles, CountOnlyWhatDynamoTraced) {
  Case subject = returning({"v1", "v2"}, {three("v1"), row({"v2"}, "len", {Ref{"v1"}})});
  EXPECT_TRUE(std::holds_alternative<Agree>(run_case(shared_pool(), subject).judgement.at(0).verdict));

  // What follows the break has no tensor operator, so Dynamo leaves it to Python.
  subject.program.main.body.insert(subject.program.main.body.end() - 1, graph_break_statement());
  const Judgement judgement = run_case(shared_pool(), subject).judgement;
  EXPECT_FALSE(was_traced_whole(judgement));
  ASSERT_EQ(judgement.at(0).values.size(), 1U);
  EXPECT_EQ(judgement[0].values[0].path, "result[2]");
  EXPECT_EQ(std::get<Abstain>(judgement[0].values[0].verdict).reason, Reason::not_compiled);
}

TEST(PythonModel, LeavesPythonToEagerAndRefusesWhatMayBeUndefinedOnIt) {
  const Statement scaled = row({"v1"}, "tensor.mul", {Ref{"x0"}, number(2)});
  const Prediction prediction = predict(returning({"v2"}, {scaled, small_cases::unary("v2", "tanh", "v1")})).value();
  EXPECT_TRUE(prediction.at(0).may_raise && std::holds_alternative<Unpredicted>(prediction[0].results.at(1)));
  EXPECT_FALSE(is_valid(returning({"v2"}, {scaled, small_cases::unary("v2", "neg", "v1", Spelling::in_place)})));
  EXPECT_FALSE(is_valid(giving({row({"v1"}, "lambda")})));
}

TEST(PythonCases, ThatLoopOrAllocateWithoutBoundEndAlone) {
  const Case endless = returning(
      {}, {three("v1"), row({"v2", "v3"}, "for", {Ref{"v1"}}, {{row({}, "list.append", {Ref{"v1"}, Ref{"v3"}})}})});
  Case huge = returning({}, {three("v1")});
  for (int index = 1; index < 12; ++index)
    huge.program.main.body.push_back(
        row({fmt::format("v{}", index + 1)}, "list.repeat", {Ref{fmt::format("v{}", index)}, number(12)}));
  for (const Case& subject : {endless, huge}) {
    const CaseResult result = run_case(shared_pool(), subject, {.time_limit = std::chrono::seconds(3)});
    EXPECT_FALSE(std::holds_alternative<Finished>(result.eager.ending));
    EXPECT_EQ(main_divergence(result.judgement), nullptr);
    EXPECT_TRUE(std::holds_alternative<Agree>(run_case(shared_pool(), giving({three("v1")})).judgement.at(0).verdict));
  }
}

Pool& faulty_pool() {
  static Pool pool(options_with_import("tests/fuzz/faults/dynamo.py"));
  return pool;
}

std::vector<FindingReport> findings_under_faults(const std::vector<Case>& cases) {
  Pipeline pipeline(faulty_pool(),
                    {.target = {.python = "/bin/false"}, .known_issues = shipped_known_issues(), .own_cases = true});
  for (const Case& subject : cases) EXPECT_TRUE(pipeline.run_and_explain(subject));
  return pipeline.reports();
}

std::vector<std::string> signatures_under_faults(const std::vector<Case>& cases) {
  std::vector<std::string> signatures;
  for (const FindingReport& report : findings_under_faults(cases))
    signatures.push_back((report.finding.known ? "known: " : "") + report.finding.signature);
  return signatures;
}

TEST(PythonTriage, ReducesAFaultInABuiltinToItsRowAndTakesAnotherFormForARepeat) {
  const Case noisy = returning({"v1", "v2", "v3", "v4"},
                               {guarded(row({"v1"}, "len", {Ref{"g0"}})), guarded(row({"v2"}, "str.of", {Ref{"g0"}})),
                                guarded(row({"v3"}, "divmod", {number(11), Ref{"v1"}})), three("v4", "set")},
                               {three("g0", "deque")});
  const std::vector<FindingReport> found =
      findings_under_faults({noisy, giving({row({"v1"}, "divmod", {number(7), number(2)})})});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].finding.signature, "value in dynamo with divmod");
  EXPECT_THAT(found[0].reproducer,
              HasSubstr("def f(x0):\n    v0 = torch.neg(x0)\n    v1 = divmod(11, 2)\n    return v0, v1\n"));
}

TEST(PythonTriage, TakesAStatementThatRaisesOutOfItsLoop) {
  const Statement clear = row({}, "set.clear", {Ref{"v2"}});
  const Case looped = returning({"v2"}, {three("v1"), row({"v2"}, "frozenset", {number(0), number(2)}),
                                         guarded(row({"v3", "v4"}, "for", {Ref{"v1"}}, {{clear}}))});
  EXPECT_THAT(signatures_under_faults({looped}), testing::Each(testing::Not(HasSubstr("for,"))));
}

TEST(PythonTriage, DoesNotTakeAFaultInABuiltinForTheKnownIssueOfThatBuiltin) {
  const Case known = regression("round_of_string");
  Case other = known;
  python_statements(other).front()->operands = {number(5)};
  EXPECT_THAT(signatures_under_faults({known, other}),
              ElementsAre(testing::MatchesRegex("known: .* round.digits.*: AttributeError for another error"),
                          "value in dynamo with round.digits"));
}

TEST(PythonTriage, TakesEveryReaderOfAMistakenObjectForOneBugButNotAReadersOwnFault) {
  const auto reading = [](const std::string& reader) {
    Case subject = giving({row({"v1"}, reader, {Ref{"g0"}})}, {row({"g0"}, "generator", {number(5), number(6)})});
    subject.history.emplace_back(plain_call());
    return subject;
  };
  Pipeline pipeline(faulty_pool(), {.target = {.python = "/bin/false"}, .own_cases = true});
  for (const char* reader : {"list.of", "tuple.of", "sum", "max"})
    EXPECT_TRUE(pipeline.run_and_explain(reading(reader)));
  EXPECT_THAT(pipeline.reports() | std::views::transform([](const FindingReport& each) {
                return each.finding.signature;
              }) | std::ranges::to<std::vector>(),
              ElementsAre(testing::MatchesRegex(".* generator made outside, list.of or [0-9]+ like it"),
                          testing::AllOf(HasSubstr("max"), testing::Not(HasSubstr("outside")))));
}

TEST(PythonTriage, ReportsTheErrorThatWasLostAndNotWhatFollowsFromIt) {
  const Case changed = returning({"v1"}, {row({"v1"}, "frozenset", {number(0), number(2)}),
                                          guarded(row({"v2"}, "set.discard", {Ref{"v1"}, number(2)}))});
  Pipeline pipeline(faulty_pool(), {.target = {.python = "/bin/false"}, .own_cases = true});
  EXPECT_THAT(pipeline.run_and_explain(changed).value_or(Finding{}).signature,
              testing::EndsWith("like it: a value for AttributeError"));
}

TEST(PythonTriage, BlamesTheGuardsOfAContainerAndOfAFunction) {
  Case grown = giving({row({"v1"}, "sum", {Ref{"g0"}})}, {three("g0")});
  grown.history.insert(grown.history.end(),
                       {stalemate::Run{{row({}, "list.append", {Ref{"g0"}, number(2)})}}, plain_call()});
  Case swapped = giving({row({"v1"}, "call", {Ref{"g0"}, number(3)})}, {row({"g0"}, "lambda")});
  swapped.history.insert(swapped.history.end(),
                         {stalemate::Run{{row({}, "function.set_code", {Ref{"g0"}, Word{"7"}})}}, plain_call()});
  EXPECT_THAT(signatures_under_faults({grown, swapped}),
              ElementsAre(testing::MatchesRegex("stale value in dynamo-guard after .* with .*list.append.*"),
                          testing::MatchesRegex("stale value in dynamo-guard after .* with .*function.set_code.*")));
}

TEST(PythonTriage, KnowsAnUnguardedSpecialMethodByAnyProtocolThatWasSeenWithIt) {
  const Block setup = {row({"c0"}, "class", {}, {{row({}, "__abs__.define", {number(1)})}})};
  Case subject = giving({row({"v2"}, "object", {Ref{"c0"}}), row({"v1"}, "__abs__.use", {Ref{"v2"}})}, setup);
  subject.history.insert(subject.history.end(),
                         {stalemate::Run{{row({}, "__abs__.replace", {Ref{"c0"}, number(2)})}}, plain_call()});
  EXPECT_THAT(signatures_under_faults({subject}), ElementsAre(StartsWith("known: stale value in dynamo-guard")));
}

TEST(PythonReproducer, ShowsAnIteratorsEndAndAnErrorOfAnotherTypeInABareInterpreter) {
  for (const char* name : {"generator_return_lost", "stale_delattr"}) {
    const Case subject = regression(name);
    const Judgement judgement = run_case(shared_pool(), subject).judgement;
    ASSERT_NE(main_divergence(judgement), nullptr) << name;
    const std::string script = write_reproducer(subject, *main_divergence(judgement));
    EXPECT_TRUE(run_bare(provision_torch(kNewestTorch), script, [] { return false; }, false).diverges) << script;
  }
}

TEST(Shrinking, TakesAGeneratedCounterexampleDownToWhatThePropertyNeeds) {
  const auto has_block = [](const Case& subject) {
    return std::ranges::any_of(python_statements(subject), [](const Statement* each) { return !each->blocks.empty(); });
  };
  const rc::Gen<Case> cases = arbitrary_case({.backend = "eager", .operators = 12, .theme = Theme::python_values});
  int tried = 0;
  for (std::uint64_t seed = 0; tried < 3; ++seed) {
    const rc::Shrinkable<Case> drawn = cases(rc::Random(seed));
    if (!has_block(drawn.value())) continue;
    ++tried;
    const Case least = rc::shrinkable::findLocalMin(drawn, has_block).first;
    EXPECT_GE(python_statements(drawn.value()).size(), 12U);
    EXPECT_LE(python_statements(least).size(), 4U) << rc::toString(least);
    EXPECT_TRUE(is_valid(least) && least.history.size() == 1);
  }
}

}  // namespace
}  // namespace stalemate::python_cases
