// Direct calls and transforms on the real PyTorch: the catalogue, screening, verdicts and triage.
#include "tests/support/direct_calls.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/calls/call_cases.hpp"
#include "fuzz/calls/composition.hpp"
#include "fuzz/conformance/matrix.hpp"
#include "fuzz/conformance/runner.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "oracles/reference/model.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using testing::Contains;

Case on(const std::string& backend, const CallSample& sample) {
  Case subject = case_of_sample(sample);
  subject.options.backend = backend;
  return subject;
}

// It ignores options of some operators, and breaks ties and resolves duplicate indices its own way.
Pool& careless_pool() {
  static Pool pool([] {
    PoolOptions options = options_with_import("tests/fuzz/careless_backend.py");
    options.warm_inductor = false;
    return options;
  }());
  return pool;
}

TEST(Catalogue, HasTheTargetsOperatorsModulesOptimizersPatternsAndSwitches) {
  const Catalogue& catalogue = shared_catalogue();
  EXPECT_GT(std::ranges::count_if(catalogue.functions, [](const Callable& each) { return !each.samples.empty(); }),
            2000);
  for (const char* name :
       {"torch.linalg.pinv", "torch.fft.hfft2", "Tensor.unsqueeze_", "torch.ops.aten.gelu_backward.default",
        "torch._foreach_add", "torch.nn.GRU", "torch.optim.AdamW", "pattern.sfdp_pattern_1", "pattern.mm_plus_mm"}) {
    ASSERT_NE(catalogue.find(name), nullptr) << name;
    EXPECT_FALSE(samples_of(*catalogue.find(name)).empty()) << name;
  }
  EXPECT_EQ(catalogue.find("torch.ops.aten.from_file.default"), nullptr);
  EXPECT_THAT(catalogue.choices.at("str approximate"), Contains(Operand(Word{"tanh"})));
  EXPECT_TRUE(catalogue.settings.at("torch._inductor.config.inplace_buffers"));
  EXPECT_FALSE(catalogue.settings.contains("torch._dynamo.config.suppress_errors"));
}

TEST(Screening, TellsValidCallsFromSuspectsAndFromThoseThatPyTorchLeavesOpen) {
  const TensorSpec three = vector_of({1, 2, 3});
  std::vector<CallSample> samples = {
      sample_calling("torch.sin", {three}),
      sample_calling("torch.add", {three, vector_of({1, 2})}),
      sample_calling("torch.empty_like", {three}),
      sample_calling("torch.topk", {vector_of({2, 2, 2})}, {std::int64_t{1}}),
      sample_calling("Tensor.to", {vector_of({1e30})}, {DType::int8}),
      sample_calling("torch.nonzero", {three}),
      sample_calling("Tensor.unsqueeze_", {three}, {std::int64_t{0}}),
      sample_calling("torch.nn.functional.smooth_l1_loss", {three, three}, {-0.5}, {"beta"}),
      sample_calling("torch.nan_to_num", {vector_of({1, 2}, DType::complex64)}),
      sample_calling("torch.std", {vector_of({1e-28, 5e-28})}),
      sample_calling("torch.masked_select",
                     {three, TensorSpec{.dtype = DType::boolean, .shape = {2, 3}, .values = {1}}}),
      sample_calling("Tensor.set_", {three}, {Ref{"x0"}, std::int64_t{0}, Ints{4, 4}}),
      sample_calling("torch.ops.aten._reshape_alias.default", {three}, {Ints{2}, Ints{3}}),
      sample_calling("Tensor.expand", {three}, {Ints{4, 3}})};
  samples.back().program.main.body.push_back({.op = "Tensor.fill_", .operands = {Ref{"v0"}, std::int64_t{5}}});
  double cpu_s = 0;
  screen_samples(shared_pool(), samples, cpu_s);
  std::vector<Forecast> forecasts;
  for (const CallSample& sample : samples) forecasts.push_back(sample.screening.value().forecast);
  using enum Forecast;
  EXPECT_EQ(forecasts, std::vector({valid, refused, undefined, undefined, undefined, data_dependent, breaks, lost_check,
                                    raises, differs, raises, undefined, undefined, differs}));
}

TEST(DirectCalls, AreExcusedOnlyWherePyTorchLeavesTheResultOpen) {
  const auto verdict = [](const CallSample& sample) {
    return run_case(careless_pool(), on("careless", sample)).judgement.at(0).verdict;
  };
  const auto copy_to = [](std::vector<Number> places, std::vector<Number> values) {
    CallSample sample = sample_calling(
        "torch.index_copy",
        {vector_of({0, 0, 0}), vector_of(std::move(places), DType::int64), vector_of(std::move(values))});
    std::vector<Operand>& operands = sample.program.main.body.front().operands;
    operands.insert(operands.begin() + 1, std::int64_t{0});
    return sample;
  };
  EXPECT_EQ(std::get<Abstain>(verdict(copy_to({1, 1, 2}, {4, 5, 6}))).reason, Reason::unspecified);
  // The backend also loses a 7, here beside the element that is open.
  EXPECT_TRUE(std::holds_alternative<Divergence>(verdict(copy_to({1, 1, 2}, {4, 5, 7}))));
}

TEST(DirectCalls, ThatTheTargetLacksOrThatAreNoOperatorsAreNotCalled) {
  for (const char* function : {"torch.no_such_operator", "torch.typename"}) {
    const CaseResult result = run_case(shared_pool(), on("eager", sample_calling(function, {vector_of({1})})));
    EXPECT_EQ(std::get<Abstain>(result.judgement.at(0).verdict).reason, Reason::eager_failed);
    EXPECT_THAT(std::get<RaisedError>(result.eager.ending).message, testing::HasSubstr(function));
  }
}

TEST(Transforms, EachRunsEagerlyAndAgreesWithDynamo) {
  const CallSample product =
      sample_calling("torch.mul", {TensorSpec{.shape = {2, 3}, .values = {1.5, -2.0, 0.5}}, TensorSpec{.values = {3}}});
  for (const Transform& transform : all_transforms()) {
    const CaseResult result = run_case(shared_pool(), on("eager", transformed(product, transform)));
    ASSERT_EQ(result.eager.steps.size(), 1U) << transform.name;
    EXPECT_EQ(result.eager.steps.front().error.value_or(RaisedError{}).message, "") << transform.name;
    EXPECT_TRUE(was_compared(result.judgement.at(0))) << transform.name;
    EXPECT_EQ(main_divergence(result.judgement), nullptr) << transform.name;
  }
}

TEST(CallCases, OfEachThemeAreValidAndMostlyRunInEager) {
  CallCases source(shared_pool(), shared_catalogue(), /*is_only_backend=*/true, /*may_export=*/false);
  Rng rng{rc::Random(1)};
  constexpr int kDraws = 6;
  for (const Theme theme :
       {Theme::operators, Theme::views, Theme::patterns, Theme::transforms, Theme::modules, Theme::optimizers}) {
    int ran = 0;
    for (int draw = 0; draw < kDraws; ++draw) {
      const std::optional<Case> subject =
          source.draw({.backend = "aot_eager", .operators = 3, .theme = theme}, {}, rng);
      if (!subject) continue;
      ASSERT_TRUE(is_valid(*subject));
      const Observation eager = shared_pool().run({.scripts = {emit_eager(*subject)}}).observations.front();
      ran += static_cast<int>(!eager.steps.empty() && !eager.steps.front().error);
    }
    EXPECT_GE(ran, kDraws / 3) << std::to_underlying(theme);
  }
  const GeneratorOptions suspects{.backend = "aot_eager_decomp_partition", .theme = Theme::suspects};
  source.learn({}, {{}}, /*cpu_s=*/20, /*is_sweeping=*/false);
  EXPECT_FALSE(source.draw(suspects, {100, 100, 100}, rng));
  EXPECT_TRUE(
      std::ranges::any_of(std::views::iota(0, 30), [&](int) { return source.draw(suspects, {}, rng).has_value(); }));
}

TEST(DirectCalls, AreReducedToTheCallAndTheKeywordThatABugNeeds) {
  const TensorSpec input = vector_of({1, -2, 3});
  const std::vector samples = {sample_calling("torch.sin", {input}),
                               sample_calling("torch.nn.functional.elu", {input}, {3.0, false}, {"alpha", "inplace"}),
                               sample_calling("torch.cumsum", {input}, {std::int64_t{0}})};
  Pipeline pipeline(careless_pool(), {.target = options_with_import("tests/fuzz/careless_backend.py").target});
  const std::optional<Finding> finding = pipeline.run_and_explain(on("careless", side_by_side(samples)));
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->signature, "value in careless with elu, alpha=, a negative value");
  EXPECT_TRUE(finding->reproduces);
  EXPECT_EQ(pipeline.reports(0).at(0).reduced.program.main.body.size(), 1U);
}

TEST(DirectCalls, ThatWriteThroughAViewAreOneBugIfAnyWriteShowsIt) {
  Pipeline pipeline(shared_pool(), {.target = {.python = "/bin/false"}, .own_cases = true});
  for (const char* write : {"Tensor.sin_", "Tensor.tril_"}) {
    CallSample sample =
        sample_calling("Tensor.unfold", {vector_of({1, -2, 3})}, {std::int64_t{0}, std::int64_t{1}, std::int64_t{2}});
    sample.program.main.body.push_back({.op = write, .operands = {Ref{"v0"}}});
    EXPECT_THAT(pipeline.run_and_explain(on("aot_eager", sample)).value_or(Finding{}).signature,
                testing::MatchesRegex(".* with unfold, .*an in-place write"));
  }
  EXPECT_EQ(pipeline.reports().size(), 1U);
}

TEST(DirectCalls, CanBeTakenOutWhenOnlySomeOfTheirResultsAreUsed) {
  CallSample sample = sample_calling("torch.var_mean", {vector_of({1, 2, 4})});
  sample.program.main.body.front().results = {"v0", "v1"};
  const std::optional<Experiment> rest = without({.kind = NeedKind::op, .name = "var_mean"}, on("eager", sample));
  ASSERT_TRUE(rest);
  EXPECT_EQ(rest->subject.program.main.body.at(0).op, "torch.clone");
}

TEST(SlowConform, FailsTheCellsOfTheOptionsThatABackendIgnores) {
  const std::vector<conformance::Cell> cells = conformance::select_cells(
      {.ops = {"elu", "aten.triu.default", "baddbmm", "vmap"}, .dtypes = {"float32"}, .knobs = {"none"}},
      shared_catalogue());
  const auto batch =
      cells | std::views::transform([](const auto& cell) { return &cell; }) | std::ranges::to<std::vector>();
  std::set<std::string> failing;
  std::set<std::string> passing;
  conformance::run_cells(careless_pool(), batch, {.backend = "careless"}, [&](const std::vector<GradedCell>& graded) {
    for (const GradedCell& cell : graded) {
      if (cell.section == Section::option || cell.family == "transform")
        (cell.status == Grade::pass ? passing : failing).insert(cell.name);
    }
    return true;
  });
  EXPECT_THAT(failing, testing::IsSupersetOf(
                           {"aten.elu.default/alpha=", "aten.triu.default/diagonal=", "aten.baddbmm.default/beta="}));
  EXPECT_THAT(passing, Contains("transform.vmap/float32/forward"));
  EXPECT_THAT(failing, testing::Not(Contains("transform.vmap/float32/backward")));
}

TEST(Patterns, AreCountedWhenTheirSamplesAreCompiled) {
  const std::vector<CallSample> samples = samples_of(*shared_catalogue().find("pattern.pointless_permute_pair"));
  const bool fired = std::ranges::any_of(samples, [](const CallSample& sample) {
    const CaseResult result = run_case(shared_pool(), on("inductor", sample));
    return result.compiled.steps.at(0).counters.contains("pattern.pointless_permute_pair");
  });
  EXPECT_TRUE(fired);
}

}  // namespace
}  // namespace stalemate
