// Which steps of a history each delivery path answers for.
#include "oracles/promise.hpp"

#include <string>

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "oracles/judge.hpp"
#include "tests/oracles/observations.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/small_cases.hpp"

namespace stalemate {
namespace {

using small_cases::call_with;
using small_cases::case_of;
using small_cases::unary;

Call call_of_size(std::int64_t size, std::vector<Mark> marks = {}) {
  return call_with(TensorSpec{.shape = {size}, .values = {1.0}, .marks = std::move(marks)});
}

Case negation(Path path, std::vector<Step> history) {
  Case subject = case_of({unary("v0", "neg", "x0")}, std::move(history));
  subject.options = {.path = path};
  return subject;
}

// "y" for each call or backward pass that is promised, and "n" for each that is not.
std::string promised(const Case& subject) {
  const std::vector<bool> steps = promised_steps(subject);
  std::string letters;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = subject.history[index];
    if (is_observed(step)) letters += steps[index] ? 'y' : 'n';
  }
  return letters;
}

TEST(Promise, AChangedKnobEndsItUnlessThePathGuardsOrFreezesThatKnob) {
  const Call call = call_of_size(3);
  const auto after = [&](Path path, const SetKnob& change, const SetKnob& back) {
    return promised(negation(path, {call, change, call, back, call, Restart{}, call}));
  };
  const SetKnob wide{"default_dtype", "float64"};
  const SetKnob usual{"default_dtype", "float32"};
  for (const Path path : {Path::exported, Path::nativert, Path::jit_trace}) EXPECT_EQ(after(path, wide, usual), "ynny");
  for (const Path path : {Path::compile, Path::precompile, Path::aoti}) EXPECT_EQ(after(path, wide, usual), "yyyy");
  EXPECT_EQ(after(Path::aoti, {"flush_denormal", "on"}, {"flush_denormal", "off"}), "ynny");
  EXPECT_EQ(promised(negation(Path::exported, {wide, call, usual, wide, call})), "yy");
}

TEST(Promise, OnlyExportedDimensionsThatAreMarkedMayChange) {
  const Call marked = call_of_size(3, {{.kind = MarkKind::dynamic}});
  EXPECT_EQ(promised(negation(Path::exported, {marked, call_of_size(9), call_of_size(1)})), "yyn");
  EXPECT_EQ(promised(negation(Path::aoti, {call_of_size(3), call_of_size(9)})), "yn");
  EXPECT_EQ(promised(negation(Path::jit_trace, {marked, call_of_size(9)})), "yn");
  EXPECT_EQ(promised(negation(Path::precompile, {call_of_size(3), call_of_size(9)})), "yy");
}

TEST(Promise, PythonValuesAreConstantsOfTheGraph) {
  EXPECT_EQ(promised(negation(Path::exported, {call_with(0.0), call_with(0.0), call_with(-0.0)})), "yyn");
  Case subject = negation(Path::precompile, {call_of_size(3), SetSlot{"s0", 2.0}, call_of_size(3)});
  subject.program.slots = {{.name = "s0", .initial = 1.0}};
  EXPECT_EQ(promised(subject), "yn");
  subject.program.main.kind = FunctionKind::module;
  subject.program.slots.front().place = Place::module_attribute;
  EXPECT_EQ(promised(subject), "yy");
  subject.program.main.body.emplace_back(assign_statement("s0", 3.0));
  EXPECT_EQ(promised(subject), "nn");
}

TEST(Promise, RuntimesForInferenceHaveNoBackward) {
  const std::vector<Step> history = {call_of_size(3), Backward{.results = {0}}, call_of_size(3)};
  EXPECT_EQ(promised(negation(Path::exported, history)), "yyy");
  EXPECT_EQ(promised(negation(Path::nativert, history)), "yny");
}

TEST(Promise, OnlyAnErrorInCaptureOrAGuardIsExcused) {
  const Observation eager{.steps = {{.values = {{"result", floats({1})}}}}, .ending = Finished{}};
  const auto verdict = [&](Path path, const std::string& message, bool refused) {
    StepObservation step{.error = RaisedError{.type = "RuntimeError", .message = message}};
    if (refused) step.counters["delivery.capture_failed"] = 1;
    return verdicts_of(judge(negation(path, {call_of_size(1)}), eager, {.steps = {step}, .ending = Finished{}}));
  };
  EXPECT_EQ(verdict(Path::exported, "cannot", true), "not_captured");
  EXPECT_EQ(verdict(Path::jit_trace, "0 INTERNAL ASSERT FAILED", true), "exception");
  EXPECT_EQ(verdict(Path::exported, "cannot", false), "exception");
  EXPECT_EQ(verdict(Path::precompile, "GuardManager check failed, reason: dtype", false), "guard_failed");
  EXPECT_EQ(verdict(Path::compile, "GuardManager check failed, reason: dtype", false), "exception");
}

TEST(Promise, OnlyAotiMayReturnANumberInATensor) {
  TensorData box = integers({3});
  box.shape = box.strides = {};
  const Observation eager{.steps = {{.values = {{"result", PythonData{"int", "3"}}}}}, .ending = Finished{}};
  const Observation boxed{.steps = {{.values = {{"result", box}}, .ran_compiled_code = true}}, .ending = Finished{}};
  EXPECT_EQ(verdicts_of(judge(negation(Path::aoti, {call_of_size(3)}), eager, boxed)), "agree");
  EXPECT_EQ(verdicts_of(judge(negation(Path::exported, {call_of_size(3)}), eager, boxed)), "structure");
}

TEST(Promise, ACrashAfterACallOutsideItIsNoFinding) {
  const StepObservation first{.values = {{"result", floats({1})}}, .ran_compiled_code = true};
  StepObservation second = first;
  second.step = 1;
  const Observation eager{.steps = {first, second}, .ending = Finished{}};
  const Observation crashed{.steps = {first}, .ending = Crashed{.cause = "SIGSEGV"}};
  const auto verdicts = [&](std::int64_t size) {
    return verdicts_of(judge(negation(Path::aoti, {call_of_size(3), call_of_size(size)}), eager, crashed));
  };
  EXPECT_EQ(verdicts(3), "agree crash");
  EXPECT_EQ(verdicts(900), "agree outside_promise");
}

}  // namespace
}  // namespace stalemate
