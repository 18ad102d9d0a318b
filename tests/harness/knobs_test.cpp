// Every row of the knob and setting tables, on real PyTorch.
#include "corpus/tables/knobs.hpp"

#include <set>
#include <string>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/tables/settings.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/emitter/literals.hpp"
#include "harness/emitter/source.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using namespace small_cases;

SetKnob setting_of(const Knob& knob, const KnobValue& value) {
  return {.knob = std::string(knob.name), .value = std::string(value.name)};
}

// The error of a run's first failed step or of its ending, or else nothing.
std::string failure_of(const Observation& run) {
  for (const StepObservation& step : run.steps) {
    if (step.error) return fmt::format("step {}: {}: {}", step.step, step.error->type, step.error->message);
  }
  if (const auto* error = std::get_if<RaisedError>(&run.ending)) return error->type + ": " + error->message;
  return std::holds_alternative<Finished>(run.ending) ? "" : "did not finish";
}

class Knobs : public testing::TestWithParam<std::string_view> {
 protected:
  static Observation run(Script script) {
    return shared_pool(GetParam()).run({.scripts = {std::move(script)}, .clean_process = true}).observations.at(0);
  }

  // Runs statements that may call `probe` and `reset`.
  static std::string failure_in(const std::string& statements) {
    Source out;
    out.add(fmt::format("probe = lambda: {}", emit_knob_probe()));
    out.block("def reset()", [&] { out.add(emit_knob_reset()); });
    out.add("start = probe()");
    out.add(statements);
    return failure_of(run({.parts = {imports_for(out.text()) + out.text()}}));
  }
};

TEST_P(Knobs, EachSetterMovesItsOwnGetterAloneAndIsReset) {
  Source out;
  for (const Knob& knob : knobs_of_every_device()) {
    if (knob.setter.empty()) continue;
    for (const KnobValue& value : knob.values) {
      // On a machine with one core, one of the thread counts is the first again.
      if (value.python == "os.cpu_count()") continue;
      out.add(python_setter(setting_of(knob, value)));
      out.add(fmt::format("assert sum(now != first for now, first in zip(probe(), start)) == {}, '{} {}'",
                          &value == knob.values.data() ? 0 : 1, knob.name, value.name));
      out.add(fmt::format("reset()\nassert probe() == start, 'reset of {}'", knob.name));
    }
  }
  EXPECT_EQ(failure_in(out.text()), "");
}

TEST_P(Knobs, EachContextMovesItsGetterAndPutsItBack) {
  Source out;
  for (const Knob& knob : knobs_of_every_device()) {
    if (knob.context.empty()) continue;
    out.add(fmt::format("first = {}", knob.getter));
    for (const KnobValue& value : knob.values) {
      out.block(fmt::format("with {}", python_context(setting_of(knob, value))), [&] {
        out.add(fmt::format("assert ({}) {} first, '{} {}'", knob.getter,
                            &value == knob.values.data() ? "==" : "!=", knob.name, value.name));
      });
      out.add(fmt::format("assert probe() == start, 'after {}'", knob.name));
    }
  }
  EXPECT_EQ(failure_in(out.text()), "");
}

TEST_P(Knobs, ResetUndoesALeakedContext) {
  // These two live in a C++ object that Python cannot reach, so the worker gives up a process that leaks one.
  const std::set<std::string_view> beyond_reset = {"inference_mode", "no_subclass_function"};
  Source out;
  out.add("leaked = []");
  for (const Knob& knob : knobs_of_every_device()) {
    if (knob.context.empty() || beyond_reset.contains(knob.name)) continue;
    out.add(
        fmt::format("leaked.append({})\nleaked[-1].__enter__()", python_context(setting_of(knob, knob.values.back()))));
    out.add(fmt::format("reset()\nassert probe() == start, '{}'", knob.name));
  }
  EXPECT_EQ(failure_in(out.text()), "");
}

TEST_P(Knobs, AllAtOnceAreHarmlessToEager) {
  Case subject = case_of({product("v0", "x0", "x0")}, {});
  Call call = call_with(trainable(floats({2, 2})));
  for (const Knob& knob : knobs_of_every_device()) {
    if (knob.name == "grad_mode" || knob.name == "inference_mode") continue;
    if (!knob.setter.empty()) subject.history.emplace_back(setting_of(knob, knob.values.back()));
    if (!knob.context.empty()) call.contexts.push_back(setting_of(knob, knob.values.back()));
  }
  subject.history.emplace_back(call);
  subject.history.emplace_back(Backward{.results = {0}});
  const Observation eager = run(emit_eager(subject));
  ASSERT_EQ(failure_of(eager), "");
  EXPECT_TRUE(std::holds_alternative<TensorData>(eager.steps.at(1).values.at("grad.args[0]")));
}

TEST_P(Knobs, EachSettingExistsAndDiffersFromItsDefault) {
  Source out;
  out.add("from stalemate_worker.kernel_choices import KernelChoices");
  out.add("from stalemate_worker.custom_pass import inlining_pass");
  for (const Setting& setting : all_settings()) {
    for (const KnobValue& value : setting.values) {
      out.add(fmt::format("assert {} != {}, '{}'", setting.config, value.python, setting.name));
    }
  }
  EXPECT_EQ(failure_in(out.text()), "");
}

INSTANTIATE_TEST_SUITE_P(Versions, Knobs, testing::Values(kOldTorch, kNewestTorch));

}  // namespace
}  // namespace stalemate
