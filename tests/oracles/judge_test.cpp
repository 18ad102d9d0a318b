#include "oracles/judge.hpp"

#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/ir/form.hpp"
#include "corpus/overloaded.hpp"
#include "oracles/failures.hpp"
#include "tests/oracles/observations.hpp"

namespace stalemate {
namespace {

using Values = std::map<std::string, Leaf>;
using Summaries = std::vector<std::string>;

PythonData none() { return {.type = "NoneType", .repr = "None"}; }
PythonData text(std::string repr) { return {.type = "str", .repr = std::move(repr)}; }

StepObservation shows(Values values) { return {.values = std::move(values), .ran_compiled_code = true}; }

StepObservation raises(std::string type, std::string message = "", Values values = {}) {
  return {.error = RaisedError{.type = std::move(type), .message = std::move(message)}, .values = std::move(values)};
}

Observation run_of(std::vector<StepObservation> steps, Ending ending = Finished{}) {
  for (std::size_t index = 0; index < steps.size(); ++index) steps[index].step = index;
  return {.steps = std::move(steps), .ending = std::move(ending)};
}

Case calls(std::size_t count) { return {.history = std::vector<Step>(count, Call{})}; }

// Evidence that rounding moves nothing.
Evidence steady(const Observation& eager) { return {.referee = eager, .nudged = std::vector(kNudgedRuns, eager)}; }

Summaries summarize(const Judgement& judgement) {
  Summaries summaries;
  for (const StepVerdict& step : judgement) {
    summaries.push_back(std::visit(
        Overloaded{[](Agree) { return std::string("agree"); },
                   [](Abstain abstention) { return std::string(magic_enum::enum_name(abstention.reason)); },
                   [](const Divergence& found) { return fmt::format("{}:{}", name_of(found.kind), found.path); }},
        step.verdict));
  }
  return summaries;
}

Summaries verdicts(const Case& subject, const Observation& eager, const Observation& compiled) {
  return summarize(judge(subject, eager, compiled, steady(eager)));
}

std::string verdict(const StepObservation& eager, const StepObservation& compiled, const Case& subject = calls(1)) {
  return verdicts(subject, run_of({eager}), run_of({compiled})).at(0);
}

std::string verdict_at(const std::string& path, const Leaf& eager, const Leaf& compiled) {
  return verdict(shows({{path, eager}}), shows({{path, compiled}}));
}

TensorData ones_with(const auto& edit) {
  TensorData tensor = floats({1, 1});
  edit(tensor);
  return tensor;
}

TEST(Judge, NamesEachDifferenceInAResult) {
  const TensorData ones = floats({1, 1});
  EXPECT_EQ(verdict_at("result", ones, ones), "agree");
  EXPECT_EQ(verdict_at("result", ones, none()), "structure:result");
  EXPECT_EQ(verdict_at("result", ones, doubles({1, 1})), "dtype:result");
  EXPECT_EQ(verdict_at("result", ones, floats({1})), "shape:result");
  EXPECT_EQ(verdict_at("result", ones, ones_with([](auto& one) { one.device = "meta"; })), "device:result");
  EXPECT_EQ(verdict_at("result", ones, ones_with([](auto& one) { one.requires_grad = true; })), "requires-grad:result");
  EXPECT_EQ(verdict_at("result", ones, floats({1, 2})), "value:result");
  EXPECT_EQ(verdict_at("result", ones, ones_with([](auto& one) { one.strides = {2}; })), "strides:result");
  EXPECT_EQ(verdict(shows({}), shows({{"result[2]", ones}})), "structure:result[2]");
}

TEST(Judge, TakesTheKindFromWhatThePathHolds) {
  EXPECT_EQ(verdict_at("args[0]", floats({1}), floats({2})), "mutation:args[0]");
  EXPECT_EQ(verdict_at("state.s0", floats({1}), floats({1, 1})), "mutation:state.s0");
  EXPECT_EQ(verdict_at("grad.s0", floats({1}), floats({1.01F})), "gradient:grad.s0");
  EXPECT_EQ(verdict_at("grad.s0", floats({0}), none()), "gradient:grad.s0");
  EXPECT_EQ(verdict_at("grad.s0", none(), floats({0})), "unspecified");
  EXPECT_EQ(verdict_at("knob.torch_rng", text("a"), text("b")), "state-leak:knob.torch_rng");
}

TEST(Judge, ReportsTheFirstKindThatApplies) {
  EXPECT_EQ(verdict(shows({{"args[0]", floats({1})}, {"result[0]", floats({1})}, {"result[1]", floats({1})}}),
                    shows({{"args[0]", floats({2})}, {"result[0]", floats({2})}, {"result[1]", doubles({1})}})),
            "dtype:result[1]");
}

TEST(Judge, ComparesPythonNumbersAsNumbers) {
  const auto number = [](std::string type, std::string repr) { return PythonData{std::move(type), std::move(repr)}; };
  EXPECT_EQ(verdict_at("result", number("float", "0.3"), number("float", "0.30000000000000004")), "agree");
  EXPECT_EQ(verdict_at("result", number("float", "nan"), number("float", "1.0")), "value:result");
  EXPECT_EQ(verdict_at("result", number("int", "20"), number("int", "23")), "value:result");
  EXPECT_EQ(verdict_at("result", number("int", "1"), number("float", "1.0")), "structure:result");
  EXPECT_EQ(verdict_at("state.s0", number("list", "2"), number("list", "3")), "mutation:state.s0");
}

TEST(Judge, IgnoresStridesThatAddressNothing) {
  for (const Ints& shape : {Ints{1, 2}, Ints{3, 0}}) {
    const TensorData eager{.dtype = "float32", .shape = shape, .strides = {2, 1}};
    const TensorData compiled{.dtype = "float32", .shape = shape, .strides = {9, 1}};
    EXPECT_EQ(verdict_at("result", eager, compiled), "agree");
  }
}

TEST(Judge, ComparesGroupsOfStoragesAndNotTheirNumbers) {
  const auto stored = [](int argument, int result) {
    return run_of({shows({{"args[0]", floats({1}, argument)}, {"result", floats({1}, result)}})});
  };
  EXPECT_EQ(verdicts(calls(1), stored(1, 2), stored(2, 1)), Summaries{"agree"});
  EXPECT_EQ(verdicts(calls(1), stored(1, 1), stored(1, 2)), Summaries{"aliasing:result"});
  const auto found = std::get<Divergence>(judge(calls(1), stored(1, 2), stored(1, 1)).at(0).verdict);
  EXPECT_EQ(found.other_path, "args[0]");
  EXPECT_EQ(found.compiled, "shared memory");
}

TEST(Judge, NeverTakesAnEagerFallbackForAgreement) {
  const StepObservation eager = shows({{"result", floats({1})}});
  EXPECT_EQ(verdict(eager, {.values = eager.values}), "not_compiled");
  EXPECT_EQ(verdict(eager, {.values = {{"result", floats({2})}}}), "value:result");
}

TEST(Judge, AsksForEvidenceUntilItIsCompleteAndCatchesOnlyGrossErrorsIfItFailed) {
  const Observation eager = run_of({shows({{"result", floats({1})}})});
  const Observation compiled = run_of({shows({{"result", floats({2})}})});
  EXPECT_FALSE(needs_evidence(judge(calls(1), eager, eager)));
  EXPECT_TRUE(needs_evidence(judge(calls(1), eager, compiled)));

  const Evidence part{.referee = eager, .nudged = {eager}};
  EXPECT_TRUE(needs_evidence(judge(calls(1), eager, compiled, part)));
  EXPECT_EQ(summarize(judge(calls(1), eager, compiled, {.nudged = {compiled}})), Summaries{"rounding"});

  const Evidence failed = steady(run_of({raises("RuntimeError")}));
  EXPECT_EQ(summarize(judge(calls(1), eager, compiled, failed)), Summaries{"value:result"});
  const Judgement slight = judge(calls(1), eager, run_of({shows({{"result", floats({1.001F})}})}), failed);
  EXPECT_EQ(summarize(slight), Summaries{"no_evidence"});
  EXPECT_FALSE(needs_evidence(slight));
}

TEST(Judge, TakesARefereeThatDrewOtherRandomNumbersOnlyForWhatNoSeedChanges) {
  const auto drew = [](float value, std::string generator) {
    return run_of({shows({{"result", floats({value})}, {"knob.torch_rng", text(std::move(generator))}})});
  };
  Evidence evidence = steady(drew(1, "a"));
  evidence.referee = drew(2, "b");
  const auto verdict_on = [&](float compiled) {
    return summarize(judge(calls(1), drew(1, "a"), drew(compiled, "a"), evidence)).at(0);
  };
  EXPECT_EQ(verdict_on(2), "no_evidence");
  evidence.reseeded = {drew(1, "c"), drew(3, "d")};
  EXPECT_EQ(verdict_on(2), "value:result");
  evidence.reseeded.back() = drew(1, "d");
  EXPECT_EQ(verdict_on(2), "closer_to_float64");
  EXPECT_EQ(verdict_on(20), "value:result");
}

TEST(Judge, TakesNoEvidenceFromARunThatRaisedEarlier) {
  const auto gives = [](StepObservation call, float gradient) {
    return run_of({std::move(call), shows({{"grad.args[0]", floats({gradient})}})});
  };
  const Case subject{.history = {Call{}, Backward{.results = {0}}}};
  Evidence evidence = steady(gives(shows({}), 1));
  evidence.nudged.back() = gives(raises("ValueError"), 0);
  EXPECT_EQ(summarize(judge(subject, gives(shows({}), 1), gives(shows({}), 2), evidence)).at(1),
            "gradient:grad.args[0]");
}

TEST(Judge, HoldsABackendToEagersRandomNumbersIfAProbeShowsThatItDrawsThem) {
  Case subject = calls(1);
  subject.program.main.body = {Statement{.results = {"v0"}, .op = "bernoulli"}};
  const auto drew = [](float value) {
    Observation run = run_of({shows({{"result", floats({value})}})});
    run.steps.front().drew = true;
    return run;
  };
  EXPECT_EQ(verdicts(subject, drew(0), drew(1)), Summaries{"value:result"});

  subject.options.backend = "vendor";
  Evidence evidence = steady(drew(0));
  EXPECT_EQ(judge(subject, drew(0), drew(1), evidence).at(0).wanted, std::set{Rerun::draw_probe});
  evidence.draws_alike = true;
  EXPECT_EQ(summarize(judge(subject, drew(0), drew(1), evidence)), Summaries{"value:result"});
  evidence.draws_alike = false;
  evidence.reseeded = {drew(0), drew(1), drew(1)};
  EXPECT_EQ(summarize(judge(subject, drew(0), drew(1), evidence)), Summaries{"other_draws"});
}

TEST(Judge, LetsAStepAgreeOnlyIfEveryValueDoes) {
  const StepObservation step = shows({{"result[0]", floats({1})}, {"result[1]", PythonData{.opaque = true}}});
  const StepVerdict judged = judge(calls(1), run_of({step}), run_of({step})).at(0);
  EXPECT_EQ(summarize({judged}), Summaries{"opaque"});
  EXPECT_TRUE(was_compared(judged));
  const Observation alone = run_of({shows({{"result", PythonData{.opaque = true}}, {"args[0]", floats({1})}})});
  EXPECT_FALSE(was_compared(judge(calls(1), alone, alone).at(0)));
}

TEST(Judge, AbstainsOnAShapeThatRoundingDecides) {
  Case subject = calls(1);
  subject.program.main.body = {Statement{.results = {"v0"}, .op = "nonzero"}};
  const Observation eager = run_of({shows({{"result", integers({1})}})});
  const Observation compiled = run_of({shows({{"result", integers({1, 2})}})});
  Evidence evidence = steady(eager);
  EXPECT_EQ(summarize(judge(subject, eager, compiled, evidence)), Summaries{"shape:result"});
  evidence.nudged.back() = run_of({shows({{"result", integers({})}})});
  EXPECT_EQ(summarize(judge(subject, eager, compiled, evidence)), Summaries{"ill_conditioned"});
}

TEST(Judge, TellsRefusalsFromInternalErrors) {
  Case fullgraph = calls(1);
  fullgraph.options.fullgraph = true;
  EXPECT_EQ(verdict(shows({}), raises("AssertionError"), fullgraph), "exception:");
  EXPECT_EQ(verdict(shows({}), raises("Unsupported"), fullgraph), "refused");
  EXPECT_EQ(verdict(shows({}), raises("FailOnRecompileLimitHit"), fullgraph), "refused");
  EXPECT_EQ(verdict(shows({}), raises("Unsupported")), "exception:");
  EXPECT_EQ(verdict(shows({}), raises("RuntimeError", "AOTAutograd does not support this, please file a bug")),
            "exception:");

  // A refusal counts only if the case does what is refused.
  Case asks = calls(1);
  asks.program.main.body = {Statement{.results = {"v0"}, .op = "nonzero"}};
  EXPECT_EQ(verdict(shows({}), raises("GuardOnDataDependentSymNode"), asks), "refused");
  EXPECT_EQ(verdict(shows({}), raises("GuardOnDataDependentSymNode")), "exception:");
  EXPECT_EQ(verdict(shows({}), raises("ConstraintViolationError")), "exception:");
  EXPECT_EQ(verdict(shows({}),
                    raises("RuntimeError",
                           "DefaultCPUAllocator: can't allocate memory: you tried to allocate 999999999999 bytes")),
            "exception:");
  EXPECT_EQ(verdict(shows({}), raises("RuntimeError", "DefaultCPUAllocator: can't allocate memory")), "out_of_memory");
}

TEST(Judge, ComparesOnlyKnobsOnceEagerHasRaised) {
  const auto left = [](float argument, std::string autocast) {
    return raises("IndexError", "", {{"args[0]", floats({argument})}, {"knob.autocast", text(std::move(autocast))}});
  };
  EXPECT_EQ(verdict(left(1, "off"), left(2, "off")), "both_raised");
  EXPECT_EQ(verdict(left(1, "off"), left(1, "on")), "state-leak:knob.autocast");
  EXPECT_EQ(verdict(left(1, "off"), shows({})), "missed-error:");
}

TEST(Judge, BlamesAnEarlyEndOnTheFirstStepThatItCutOff) {
  const Observation eager = run_of({shows({}), shows({}), shows({})});
  const auto ended = [&](Ending ending) { return verdicts(calls(3), eager, run_of({shows({})}, std::move(ending))); };
  EXPECT_EQ(ended(Crashed{.cause = "SIGSEGV"}), (Summaries{"agree", "crash:", "not_run"}));
  EXPECT_EQ(ended(TimedOut{}).at(1), "hang:");
  EXPECT_EQ(ended(RaisedError{.type = "KeyError"}).at(1), "exception:");
  EXPECT_EQ(ended(OutOfMemory{}).at(1), "out_of_memory");
  EXPECT_EQ(ended(Crashed{.cause = "SIGKILL"}).at(1), "out_of_memory");
  EXPECT_EQ(ended(NotRun{}).at(1), "not_run");
  EXPECT_EQ(verdicts(calls(1), eager, run_of({shows({})}, Crashed{.cause = "SIGABRT"})), Summaries{"crash:"});
  EXPECT_EQ(verdicts(calls(1), run_of({}, TimedOut{}), {}), Summaries{"eager_failed"});
}

TEST(Judge, AbstainsWhileTheStatesDifferAndResumesAfterARestart) {
  const auto counts = [](float count) {
    Observation run = run_of(std::vector(3, shows({{"state.s0", floats({count})}})));
    run.steps.back().step = 3;
    return run;
  };
  const Case subject{.history = {Call{}, Call{}, Restart{}, Call{}}};
  EXPECT_EQ(verdicts(subject, counts(1), counts(2)),
            (Summaries{"mutation:state.s0", "state_differs", "mutation:state.s0"}));
}

TEST(Judge, SkipsTheBackwardOfAWrongCallButNotTheNextCall) {
  const auto gives = [](float value) {
    return run_of({shows({{"result", floats({value})}}), shows({{"grad.args[0]", floats({value})}}),
                   shows({{"result", none()}})});
  };
  const Case subject{.history = {Call{}, Backward{.results = {0}}, Call{}}};
  EXPECT_EQ(verdicts(subject, gives(1), gives(2)), (Summaries{"value:result", "state_differs", "agree"}));
}

TEST(Judge, ExcusesANanGradientOnlyIfFeedingZerosToAnUnusedOutputGivesOne) {
  const TensorData tracked = ones_with([](auto& one) { one.requires_grad = true; });
  const auto gives = [&](float gradient) {
    return run_of({shows({{"result[0]", tracked}, {"result[1]", tracked}}), shows({{"grad.s0", floats({gradient})}})});
  };
  const auto from = [&](std::vector<std::size_t> results, Block body = {}, float fed = kNan) {
    const Case subject{.program = {.main = {.body = std::move(body)}},
                       .history = {Call{}, Backward{.results = std::move(results)}}};
    Evidence evidence = steady(gives(1));
    const bool asks = judge(subject, gives(1), gives(kNan), evidence).at(1).wanted.contains(Rerun::zero_fed);
    if (asks) evidence.zero_fed = {gives(fed)};
    return summarize(judge(subject, gives(1), gives(kNan), evidence)).at(1);
  };
  EXPECT_EQ(from({0}), "unspecified");
  EXPECT_EQ(from({0, 1}, {graph_break_statement()}), "unspecified");
  EXPECT_EQ(from({0, 1}, {Statement{.results = {"v0"}, .op = "index.mask"}}), "unspecified");
  EXPECT_EQ(from({0, 1}), "gradient:grad.s0");
  EXPECT_EQ(from({0}, {}, 0), "gradient:grad.s0");
}

TEST(Symptom, HoldsNothingThatVariesBetweenCases) {
  EXPECT_EQ(symptom_of({.type = "AssertionError", .message = "buf3 (2, 3)", .where = "_inductor/ir.py:realize"}),
            "AssertionError in _inductor/ir.py:realize");
  EXPECT_EQ(symptom_of({.type = "RuntimeError", .message = "shape '[2, s3]' of Half buf0 at 0x7f is invalid for 12."}),
            "RuntimeError: shape of at is invalid for");
  EXPECT_EQ(
      symptom_of({.type = "AssertionError",
                  .message = "expected size 4==4, stride 4==1\nError in op: torch.ops.aten.uniform.default\nThis error",
                  .where = "_inductor/runtime/runtime_utils.py:assert_tensor_metadata"}),
      "AssertionError: unexpected metadata from aten.uniform");
  EXPECT_EQ(symptom_of({.type = "RuntimeError",
                        .message = "Dynamo failed to run FX node with fake tensors: call_function <built-in method "
                                   "gather of type object at 0x7f>",
                        .where = "_dynamo/utils.py:run_node"}),
            "RuntimeError in _dynamo/utils.py:run_node (gather)");
  EXPECT_EQ(symptom_of({.type = "CppCompileError",
                        .message = "C++ compile error\nk.cpp:3:1: error: no match for 'operator+' (tmp3)\nmore",
                        .where = "_inductor/cpp_builder.py:_run_compile_cmd"}),
            "CppCompileError: no match for");
}

TEST(MainDivergence, PrefersALaterWrongGradientToAliasing) {
  const Judgement judgement = {{.step = 0, .verdict = Divergence{.kind = Kind::aliasing}},
                               {.step = 1, .verdict = Divergence{.kind = Kind::gradient}}};
  EXPECT_EQ(main_divergence(judgement)->kind, Kind::gradient);
}

TEST(MainDivergence, PrefersAnyOtherToAMinorOne) {
  Judgement judgement = {{.step = 0, .verdict = Agree{}}};
  EXPECT_EQ(main_divergence(judgement), nullptr);
  for (const Kind kind : {Kind::strides, Kind::missed_error})
    judgement.push_back({.verdict = Divergence{.kind = kind}});
  EXPECT_EQ(main_divergence(judgement)->kind, Kind::strides);
  for (const Kind kind : {Kind::crash, Kind::dtype}) judgement.push_back({.verdict = Divergence{.kind = kind}});
  EXPECT_EQ(main_divergence(judgement)->kind, Kind::crash);
}

}  // namespace
}  // namespace stalemate
