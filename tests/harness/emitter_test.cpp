#include "harness/emitter/emitter.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "corpus/ir/form.hpp"
#include "corpus/operators/tensors.hpp"
#include "corpus/validation/validation.hpp"
#include "harness/emitter/functions.hpp"
#include "harness/emitter/literals.hpp"
#include "harness/emitter/source.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using namespace small_cases;
using Doubles = std::vector<double>;
using Floats = std::vector<float>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string spell(std::string_view python, Spelling spelling, const std::vector<std::string>& operands) {
  return python_operator({.python = python}, spelling, operands);
}

TEST(EmitterText, DerivesEachSpelling) {
  constexpr std::string_view kAdd = "torch.add({0}, {1}, alpha={2})";
  EXPECT_EQ(spell(kAdd, Spelling::function, {"x", "y", "2"}), "torch.add(x, y, alpha=2)");
  EXPECT_EQ(spell(kAdd, Spelling::method, {"x", "y", "None"}), "x.add(y)");
  EXPECT_EQ(spell(kAdd, Spelling::in_place, {"x", "y", "2"}), "x.add_(y, alpha=2)");
  EXPECT_EQ(spell(kAdd, Spelling::out, {"x", "y", "None", "z"}), "torch.add(x, y, out=z)");
  EXPECT_EQ(spell("torch.sort({0}, dim={1}).values", Spelling::method, {"x", "None"}), "x.sort().values");
  EXPECT_EQ(spell("torch.clamp({0}, min={1}, max={2})", Spelling::method, {"x", "None", "1"}), "x.clamp(max=1)");
}

TEST(EmitterText, KeepsPrecedenceAndPositionalNone) {
  EXPECT_EQ(spell("{1} ** {0}", Spelling::function, {"x", "-2.0"}), "(-2.0) ** x");
  EXPECT_EQ(spell("{0} - {1}", Spelling::function, {"x", "-2"}), "x - -2");
  EXPECT_EQ(spell("g({0}, {1})", Spelling::function, {"x", "None"}), "g(x, None)");
  EXPECT_EQ(spell("{0}[:, {1}:{2}:{3}]", Spelling::function, {"x", "1", "None", "None"}), "x[:, 1:]");
  EXPECT_EQ(spell("{0}[{1}:{2}:{3}]", Spelling::function, {"x", "None", "None", "2"}), "x[::2]");
}

TEST(EmitterText, WritesFloatsExactly) {
  EXPECT_EQ(python_float(-0.0), "-0.0");
  EXPECT_EQ(python_float(3), "3.0");
  EXPECT_EQ(python_float(0.1 + 0.2), "0.30000000000000004");
  EXPECT_EQ(python_float(1e300), "1e+300");
  EXPECT_EQ(python_float(-kInfinity), "-torch.inf");
  EXPECT_EQ(python_float(std::nan("")), "torch.nan");
}

TEST(EmitterText, ImportsOnlyWhatIsUsed) {
  EXPECT_EQ(imports_for("torch.cos(x).sum() + torch.random.seed()"), "import torch\n");
  EXPECT_EQ(imports_for("F.relu(x) * random.random()"),
            "import random\nimport torch\nimport torch.nn.functional as F\n");
}

TEST(EmitterText, AssignsNoUnusedResultOfAWrite) {
  const Case subject = case_of({unary("v1", "neg", "x0", Spelling::in_place), unary("v0", "neg", "x0")}, {});
  EXPECT_EQ(python_function(subject.program, subject.program.main, {}),
            "def f(x0):\n    x0.neg_()\n    return torch.neg(x0)\n");
}

TEST(EmitterText, MarksOnTheCompiledSideOnly) {
  TensorSpec marked = floats({3});
  marked.marks = {{.kind = MarkKind::dynamic}};
  const Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(marked)});
  EXPECT_TRUE(emit_compiled(subject).parts.at(0).contains("torch._dynamo.mark_dynamic(x0, 0)"));
  EXPECT_FALSE(emit_eager(subject).parts.at(0).contains("mark_dynamic"));
}

Observation run(Script script) {
  Observation observed = shared_pool().run({.scripts = {script}}).observations.at(0);
  const auto* error = std::get_if<RaisedError>(&observed.ending);
  EXPECT_TRUE(std::holds_alternative<Finished>(observed.ending)) << (error != nullptr ? error->message : "") << '\n'
                                                                 << script.parts.back();
  return observed;
}

Observation run_eager(const Case& subject, const EagerVariant& variant = {}) {
  EXPECT_EQ(find_flaw(subject), std::nullopt);
  return run(emit_eager(subject, variant));
}

const TensorData& tensor_at(const StepObservation& step, const std::string& path) {
  EXPECT_FALSE(step.error) << step.error.value_or(RaisedError{}).message;
  return std::get<TensorData>(step.values.at(path));
}

template <class Element = float>
std::vector<Element> elements_at(const StepObservation& step, const std::string& path = "result") {
  const std::string& bytes = tensor_at(step, path).bytes;
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

std::string repr_at(const StepObservation& step, const std::string& path) {
  return std::get<PythonData>(step.values.at(path)).repr;
}

// The first element of each step's result.
Floats results_of(const Observation& observed) {
  Floats results;
  for (const StepObservation& step : observed.steps) results.push_back(elements_at(step).at(0));
  return results;
}

Case identity_on(const std::vector<TensorSpec>& specs) {
  Case subject = case_of({assign_statement("v0", Ref{"x0"})}, {});
  for (const TensorSpec& spec : specs) subject.history.emplace_back(call_with(spec));
  return subject;
}

TEST(EmittedTensors, HaveTheirValuesAndTheModelsStridesInEveryLayout) {
  std::vector<TensorSpec> specs;
  for (const Layout layout : {Layout::contiguous, Layout::transposed, Layout::sliced, Layout::expanded, Layout::offset,
                              Layout::channels_last}) {
    for (const Ints& shape : {Ints{2, 2, 2, 5}, Ints{2, 3, 2, 3}}) {
      specs.push_back(trainable(floats(shape)));
      specs.back().layout = layout;
    }
  }
  const Observation eager = run_eager(identity_on(specs));
  ASSERT_EQ(eager.steps.size(), specs.size());
  for (const StepObservation& step : eager.steps) {
    const TensorSpec& spec = specs[step.step];
    const TensorData& seen = tensor_at(step, "args[0]");
    EXPECT_EQ(seen.shape, spec.shape);
    EXPECT_EQ(seen.strides, tensor_of(spec).strides);
    EXPECT_EQ(seen.offset, spec.layout == Layout::offset ? 1 : 0);
    EXPECT_TRUE(seen.requires_grad);
    const Floats elements = elements_at(step);
    const std::size_t built = spec.layout == Layout::expanded ? elements.size() / 2 : elements.size();
    for (std::size_t index = 0; index < elements.size(); ++index) EXPECT_EQ(elements[index], 1 + (index % built % 3));
  }
}

TEST(EmittedTensors, AcceptAnyValueInAnyDTypeAndShape) {
  const std::vector<Number> extremes = {
      1e300, -kInfinity, std::nan(""), 65519.0, 3.4028235e38, -0.0, 1e-320, std::numeric_limits<std::int64_t>::min()};
  std::vector<TensorSpec> specs;
  for (const DType dtype : kDTypes) {
    for (const Number& value : extremes) specs.push_back({.dtype = dtype, .shape = {2}, .values = {value}});
    for (const Ints& shape : {Ints{}, Ints{0, 3}, Ints{3, 0}, Ints{3, 7}}) {
      for (const Layout layout : {Layout::offset, shape.empty() ? Layout::contiguous : Layout::sliced}) {
        specs.push_back({.dtype = dtype, .shape = shape, .values = extremes, .layout = layout});
      }
    }
  }
  const Observation eager = run_eager(identity_on(specs));
  ASSERT_EQ(eager.steps.size(), specs.size());
  for (const StepObservation& step : eager.steps) {
    EXPECT_EQ(tensor_at(step, "result").dtype, name_of(specs[step.step].dtype));
    EXPECT_EQ(tensor_at(step, "result").shape, specs[step.step].shape);
  }
}

TEST(EmittedTensors, TakeTheNearestValueAndPairUpComplexParts) {
  const Observation eager = run_eager(identity_on({
      {.dtype = DType::int8, .shape = {3}, .values = {1000.0, -2.9, std::nan("")}},
      {.dtype = DType::complex64, .shape = {2}, .values = {1.0, 2.0, 3.0}, .layout = Layout::conjugate},
  }));
  EXPECT_EQ(elements_at<std::int8_t>(eager.steps.at(0)), (std::vector<std::int8_t>{127, -2, 0}));
  EXPECT_EQ(elements_at(eager.steps.at(1)), (Floats{1, 2, 2, 3}));
}

TEST(EmittedCalls, ShareMemoryBetweenArguments) {
  Case subject = case_of(
      {unary("v0", "neg", "x0", Spelling::in_place)},
      {Call{.arguments = {floats({2}), Same{}}}, Call{.arguments = {floats({2}), Overlap{.start = 1, .rows = 3}}}});
  subject.program.main.parameters.emplace_back("x1");
  const Observation eager = run_eager(subject);
  EXPECT_EQ(elements_at(eager.steps.at(0), "args[1]"), (Floats{-1, -2}));
  EXPECT_EQ(elements_at(eager.steps.at(1), "args[1]"), (Floats{-2, 3, 1}));
}

TEST(EmittedSlots, AreReadSetAndRestartedInEveryPlace) {
  for (const Place place :
       {Place::global, Place::closure, Place::default_argument, Place::class_attribute, Place::object_attribute,
        Place::list_item, Place::dict_item, Place::module_attribute, Place::parameter, Place::buffer}) {
    const Call call = call_with(floats({1}));
    Case subject = case_of({product("v0", "x0", "s0")},
                           {call, SetSlot{.slot = "s0", .value = floats({1}, {5.0})}, call, Restart{}, call},
                           {{.name = "s0", .place = place, .initial = floats({1}, {2.0})}});
    EXPECT_EQ(results_of(run_eager(subject)), (Floats{2, 5, 2}));
    if (place == Place::default_argument || place == Place::parameter) continue;

    subject.program.main.kind = FunctionKind::module;
    subject.program.main.body.emplace_back(assign_statement("s0", Ref{"x0"}));
    subject.history = {call};
    EXPECT_EQ(elements_at(run_eager(subject).steps.at(0), "state.s0"), Floats{1});
  }
}

TEST(EmittedSlots, ShowTheOrderOfADict) {
  const Container entries{.kind = ContainerKind::dict, .items = {4, 5}};
  const Case subject =
      case_of({unary("v0", "neg", "x0")}, {call_with(floats({1}))}, {{.name = "s0", .initial = entries}});
  EXPECT_EQ(repr_at(run_eager(subject).steps.at(0), "state.s0"), R"("{'k0': 4, 'k1': 5}")");
}

TEST(EmittedModules, ChangeAndKeepTheirStateThroughATwin) {
  const Call call = call_with(floats({1}, {3.0}));
  Case subject = case_of({product("v0", "x0", "s0")},
                         {ChangeModule{.change = ModuleChange::update}, call, Backward{.results = {0}},
                          Redefine{.function = "f", .replacement = unary("v0", "neg", "s0")}, call,
                          ChangeModule{.change = ModuleChange::freeze},
                          ChangeModule{.change = ModuleChange::cast, .dtype = DType::float64}, call},
                         {{.name = "s0", .place = Place::parameter, .initial = trainable(floats({1}))},
                          {.name = "s1", .place = Place::submodule, .initial = Layer{.type = "mlp", .size = 2}}});
  subject.program.main.kind = FunctionKind::module;
  const Observation eager = run_eager(subject);
  EXPECT_EQ(elements_at(eager.steps.at(0)), Floats{6});
  EXPECT_EQ(elements_at(eager.steps.at(1), "grad.s0"), Floats{3});
  EXPECT_EQ(elements_at(eager.steps.at(2)), Floats{-2});
  EXPECT_EQ(tensor_at(eager.steps.at(3), "state.s1.0.weight").dtype, "float64");
  EXPECT_FALSE(tensor_at(eager.steps.at(3), "result").requires_grad);
}

TEST(EmittedHelpers, HaveTheirGradientsOnBothSidesAndCanBeRedefined) {
  for (const FunctionKind kind :
       {FunctionKind::plain, FunctionKind::checkpoint, FunctionKind::autograd_function, FunctionKind::custom_op}) {
    const Call call = call_with(trainable(floats({2})));
    const Backward backward{.results = {0}, .weighted = true};
    Case subject = case_of({invoke_statement("v0", "h0", {Ref{"x0"}})},
                           {call, backward, Redefine{.function = "h0", .gradient_scale = 5}, Reset{}, call, backward});
    subject.program.helpers = {{.name = "h0",
                                .kind = kind,
                                .parameters = {"x0"},
                                .body = {unary("v0", "neg", "x0")},
                                .results = {"v0"},
                                .gradient_scale = 3}};
    const bool is_scaled = kind == FunctionKind::autograd_function || kind == FunctionKind::custom_op;
    for (const Observation& side : {run_eager(subject), run(emit_compiled(subject))}) {
      ASSERT_EQ(side.steps.size(), 4);
      EXPECT_EQ(elements_at(side.steps[1], "grad.args[0]"), (is_scaled ? Floats{3, 6} : Floats{-1, -2}));
      EXPECT_EQ(elements_at(side.steps[3], "grad.args[0]"), (is_scaled ? Floats{5, 10} : Floats{-1, -2}));
    }
  }
}

TEST(EmittedBackward, DoesNothingAfterACallThatRaised) {
  const Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(None{}), Backward{.results = {0}}});
  const Observation eager = run_eager(subject);
  EXPECT_TRUE(eager.steps.at(0).error);
  EXPECT_FALSE(eager.steps.at(0).values.contains("result"));
  EXPECT_FALSE(eager.steps.at(1).error);
}

TEST(EmittedVariants, WidenInputsAfterRoundingThemAndKeepALayersWeights) {
  const Case subject = case_of(
      {unary("v0", "neg", "x0")},
      {SetKnob{.knob = "default_dtype", .value = "bfloat16"}, SetSlot{.slot = "s0", .value = Layer{.type = "linear"}},
       call_with(TensorSpec{.dtype = DType::bfloat16, .shape = {1}, .values = {0.1}})},
      {{.name = "s0", .place = Place::submodule, .initial = Layer{.type = "linear"}}});
  const StepObservation plain = run_eager(subject).steps.at(0);
  const StepObservation single = run_eager(subject, {.precision = Precision::float32}).steps.at(0);
  const StepObservation referee = run_eager(subject, {.precision = Precision::float64}).steps.at(0);
  constexpr double kRounded = -0x1.9ap-4;
  EXPECT_EQ(elements_at(single), Floats{kRounded});
  EXPECT_EQ(elements_at<double>(referee), Doubles{kRounded});
  EXPECT_EQ(repr_at(single, "knob.default_dtype"), "torch.float32");
  EXPECT_EQ(repr_at(referee, "knob.default_dtype"), "torch.float64");
  EXPECT_EQ(elements_at<double>(referee, "state.s0.weight").at(0), elements_at(plain, "state.s0.weight").at(0));
}

TEST(EmittedVariants, CompileFromALaterStep) {
  const Call call = call_with(floats({2}));
  const Observation compiled =
      run(emit_compiled(case_of({unary("v0", "neg", "x0")}, {call, call}), {.compile_from = 1}));
  EXPECT_FALSE(compiled.steps.at(0).ran_compiled_code);
  EXPECT_TRUE(compiled.steps.at(1).ran_compiled_code);
}

TEST(EmittedHistory, ReloadsArtifactsIntoEmptyCaches) {
  const Call call = call_with(floats({2}));
  Case subject = case_of({unary("v0", "neg", "x0")}, {call, ReloadArtifacts{}, call});
  subject.options.backend = "inductor";
  const Observation compiled = run(emit_compiled(subject));
  EXPECT_TRUE(compiled.steps.at(0).counters.contains("inductor.fxgraph_cache_miss"));
  EXPECT_TRUE(compiled.steps.at(1).counters.contains("inductor.fxgraph_cache_hit"));
}

}  // namespace
}  // namespace stalemate
