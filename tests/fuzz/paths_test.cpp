// The delivery paths, on the one PyTorch that has them all. AOTInductor's tests are in the long suite, and the real
// bugs that export and jit-trace catch are in corpus/regressions/.
#include <algorithm>
#include <map>
#include <ranges>
#include <string>

#include <gtest/gtest.h>

#include "corpus/ir/form.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/blame/lower_backends.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/path_fitting.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/search/path_shares.hpp"
#include "harness/emitter/device.hpp"
#include "harness/pool/availability.hpp"
#include "oracles/promise.hpp"
#include "oracles/reference/model.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using small_cases::call_with;
using small_cases::case_of;
using small_cases::floats;
using small_cases::unary;

constexpr const char* kSavesAbsAsNeg = R"(from torch._export.serde.serialize import GraphModuleSerializer
serialize = GraphModuleSerializer.serialize_operator
GraphModuleSerializer.serialize_operator = lambda self, target: serialize(self, target).replace("abs", "neg")
)";

constexpr const char* kGuardsAlwaysPass = R"(from torch._dynamo.aot_compile import AOTCompiledFunction
AOTCompiledFunction.guard_check = lambda *args, **kwargs: True
)";

std::string verdicts(Case subject, const CompileOptions& options, const std::string& fault = "") {
  subject.options = options;
  const RunOptions run_options{.clean_process = !fault.empty(), .urgent = true, .variant = {.at_start = fault}};
  return verdicts_of(run_case(shared_pool(kOldTorch), std::move(subject), run_options).judgement);
}

TEST(Paths, AFaultInSavingIsCaughtWhereverAnExportIsSaved) {
  const Case subject = unary_case("abs");
  EXPECT_EQ(verdicts(subject, {.path = Path::exported, .strict = true}, kSavesAbsAsNeg), "agree");
  EXPECT_EQ(verdicts(subject, {.path = Path::exported, .reloaded = true}, kSavesAbsAsNeg), "value");
  EXPECT_EQ(verdicts(subject, {.path = Path::nativert}, kSavesAbsAsNeg), "value");
  EXPECT_EQ(verdicts(subject, {.path = Path::nativert}), "agree");
}

TEST(Paths, PrecompileMayDeclineACallButNotAnswerItWrongly) {
  const Call call = call_with(floats({2, 2}));
  const Call narrowed{.arguments = call.arguments, .contexts = {{"autocast", "bfloat16"}}};
  const Statement square{.results = {"v0"}, .op = "matmul.operator", .operands = {Ref{"x0"}, Ref{"x0"}}};
  const Case subject = case_of({square}, {call, narrowed, call});
  const CompileOptions options{.path = Path::precompile, .reloaded = true};
  EXPECT_EQ(verdicts(subject, options), "agree guard_failed agree");
  EXPECT_EQ(verdicts(subject, options, kGuardsAlwaysPass), "agree dtype agree");
}

TEST(Paths, PrecompileInheritsNoGlobalStateFromTheWarmUp) {
  const Statement square{.results = {"v0"}, .op = "matmul.operator", .operands = {Ref{"x0"}, Ref{"x0"}}};
  const Case subject = case_of({square}, {SetKnob{"default_dtype", "float64"}, call_with(floats({2, 2}))});
  EXPECT_EQ(verdicts(subject, {.path = Path::precompile}), "agree");
}

TEST(Paths, ARefusalToCaptureIsAnAbstention) {
  const Call call = call_with(floats({3}));
  const Case subject = case_of({graph_break_statement(), unary("v0", "neg", "x0")}, {call, call});
  EXPECT_EQ(verdicts(subject, {.path = Path::exported, .strict = true}), "not_captured not_captured");
}

TEST(Paths, OneProcessCanRunOneStrictExportAfterAnother) {
  Case subject = unary_case("abs");
  subject.options = {.path = Path::exported, .strict = true};
  const Script script = emit_compiled(subject);
  for (const Observation& run : shared_pool(kOldTorch).run({.scripts = {script, script}}).observations) {
    EXPECT_TRUE(run.steps.at(0).ran_compiled_code);
  }
}

TEST(Paths, TracingLeavesArgumentsAndBuffersAsTheyWere) {
  const Call call = call_with(floats({3}));
  Case subject = case_of({unary("v1", "neg", "x0", Spelling::in_place), unary("v2", "neg", "s0", Spelling::in_place),
                          unary("v3", "abs", "x0"), small_cases::product("v0", "v3", "s0")},
                         {call, call}, {{.name = "s0", .place = Place::buffer, .initial = floats({3})}});
  subject.program.main.kind = FunctionKind::module;
  EXPECT_EQ(verdicts(subject, {.path = Path::jit_trace, .reloaded = true}), "agree agree");
}

TEST(Paths, EachTakesPositionalKeywordAndNestedInputs) {
  for (const Path path : {Path::exported, Path::precompile, Path::nativert, Path::jit_trace}) {
    const CompileOptions options = on_path({.reloaded = true}, path);
    EXPECT_EQ(trouble_with_any_inputs(shared_pool(kOldTorch), options), "") << name_of(path);
  }
}

TEST(Paths, OneThatTheBuildLacksIsUnavailable) {
  EXPECT_TRUE(shared_pool(kOldTorch).info().missing_paths.empty());
  const TargetInfo& newest = shared_pool().info();
  EXPECT_EQ(why_unavailable(newest, {.path = Path::nativert}),
            "the path nativert is unavailable: this build has no NativeRT");
  EXPECT_EQ(why_unavailable(newest, {.path = Path::aoti}), std::nullopt);
}

TEST(Paths, ACaseHasOnlyTheOptionsOfItsPath) {
  Case subject = unary_case("abs");
  subject.options = {.path = Path::exported, .strict = true, .reloaded = true};
  EXPECT_TRUE(print_case(subject).contains(R"("export")"));
  EXPECT_EQ(name_of_backend(parse_case(print_case(subject)).options), "path export, strict, saved and loaded");
  EXPECT_EQ(name_of_backend(overridden(subject.options, Path::aoti, std::nullopt)), "path aoti, strict");
  EXPECT_EQ(name_of_backend(overridden(subject.options, std::nullopt, "vendor")), "backend vendor");
  subject.options.path = Path::jit_trace;
  EXPECT_TRUE(find_flaw(subject).value_or("").contains("does not export"));
}

TEST(Paths, FittedCasesAreValidAndStayWithinThePromise) {
  for (const Delivery& delivery : all_deliveries().subspan(1)) {
    int fitted = 0;
    int resized = 0;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      Rng rng{rc::Random(seed)};
      Case subject = generate_case(seed, {.backend = backend_like(delivery.path), .operators = 4});
      if (!fit_to_path(subject, delivery.path, rng)) continue;
      ++fitted;
      resized += static_cast<int>(print_case(subject).contains("maybe_dynamic"));
      ASSERT_TRUE(is_valid(subject)) << print_case(subject);
      ASSERT_FALSE(std::ranges::contains(promised_steps(subject), false)) << print_case(subject);
    }
    EXPECT_GE(fitted, 20) << delivery.name;
    if (delivery.exports) EXPECT_GE(resized, 5) << delivery.name;
  }
}

TEST(Paths, ShareAnEighthOfTheSearchByHowMuchTheyAreDeployed) {
  const PathShares::Clock::time_point start;
  PathShares shares(std::nullopt, {.backends = {"inductor"}, .missing_paths = {{"nativert", "none"}}}, start);
  std::map<Path, int> spent_s;
  for (int second = 0; second < 2000;) {
    const Path path = shares.next(start + std::chrono::seconds(second));
    ASSERT_TRUE(second >= 60 || path == Path::compile);
    const int cost_s = path == Path::aoti ? 8 : 1;
    shares.begin(path);
    shares.finish(path, cost_s);
    spent_s[path] += cost_s;
    second += cost_s;
  }
  EXPECT_NEAR(spent_s[Path::compile], 1760, 10);
  EXPECT_EQ(spent_s[Path::nativert], 0);
  EXPECT_NEAR(spent_s[Path::aoti], 148, 10);
  EXPECT_NEAR(spent_s[Path::exported], 50, 5);
  EXPECT_NEAR(spent_s[Path::jit_trace], 5, 2);
}

TEST(Device, ReachesTensorsLayersFactoriesAndAutocast) {
  const Device second("cuda:1");
  EXPECT_EQ(second.of_row(R"(torch.ones((2, 3), dtype=x.dtype) + torch.zeros_like(torch.arange(x.numel())))"),
            R"(torch.ones((2, 3), dtype=x.dtype, device="cuda:1") + )"
            R"(torch.zeros_like(torch.arange(x.numel(), device="cuda:1")))");
  EXPECT_EQ(Device("xpu").of_row("torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.GELU())"),
            R"(torch.nn.Sequential(torch.nn.Linear(2, 2).to("xpu"), torch.nn.GELU().to("xpu")))");
  EXPECT_EQ(second.of_row(R"(with torch.autocast("cpu"), torch.device("cpu"):)"),
            R"(with torch.autocast("cuda"), torch.device("cuda:1"):)");
}

TEST(Device, LeavesTheTextOfACaseAlone) {
  Case subject = generate_case_for_row(0, "sin");
  subject.options.backend = "cpu";
  EXPECT_TRUE(emit_compiled(subject, {}, Device("cuda")).parts.front().contains(R"(backend="cpu")"));
}

// Eager refuses to mix devices, and one operator that made its result on the CPU would show here.
TEST(Device, NoRowOfTheTableLeavesATensorOnTheCpu) {
  Job job;
  std::vector<std::string_view> names;
  for (const Operator& row : all_operators()) {
    names.push_back(row.name);
    job.scripts.push_back(emit_eager(generate_case_for_row(0, std::string(row.name)), {}, Device("meta")));
  }
  const JobResult result = shared_pool().run(std::move(job));
  std::size_t tensors = 0;
  for (const auto& [name, observation] : std::views::zip(names, result.observations)) {
    EXPECT_TRUE(std::holds_alternative<Finished>(observation.ending)) << name;
    for (const StepObservation& step : observation.steps) {
      EXPECT_FALSE(step.error && step.error->message.contains("cpu")) << name << ": " << step.error->message;
      for (const auto& [path, leaf] : step.values) {
        const auto* tensor = std::get_if<TensorData>(&leaf);
        tensors += static_cast<std::size_t>(tensor != nullptr);
        EXPECT_TRUE(tensor == nullptr || tensor->device == "meta") << name << " " << path;
      }
    }
  }
  EXPECT_GT(tensors, names.size());
}

}  // namespace
}  // namespace stalemate
