// `check`, one history at a time. Whole runs of it are in the long suite.
#include <algorithm>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/check/history_run.hpp"
#include "fuzz/check/knob_tours.hpp"
#include "fuzz/run/case_run.hpp"
#include "oracles/paths.hpp"
#include "oracles/promise.hpp"
#include "reports/storage/folder_lock.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/models.hpp"

namespace stalemate {
namespace {

UserModel assorted(std::string name) { return {.file = "assorted.py", .name = std::move(name)}; }

std::string verdicts_on(const History& history) {
  return verdicts_of(run_history(models_pool(), history, Executor::fast).judgement);
}

TEST(CheckHistories, ChangeEveryKnobBothWays) {
  std::set<std::string> outward;
  std::set<std::string> homeward;
  for (const KnobTour& tour : knob_tours()) {
    EXPECT_TRUE(tour.calls.back().empty()) << tour.title;
    for (const SetKnob& setting : tour.calls.front()) homeward.insert(setting.knob);
    if (!tour.calls.front().empty()) continue;
    for (const std::vector<SetKnob>& call : tour.calls) {
      for (const SetKnob& setting : call) outward.insert(setting.knob + "=" + setting.value);
    }
  }
  for (const Knob& knob : all_knobs()) {
    const std::string name(knob.name);
    if (name == "seed") continue;
    EXPECT_TRUE(homeward.contains(name)) << name;
    EXPECT_TRUE(outward.contains(name + "=" + std::string(knob.values.back().name))) << name;
  }
}

TEST(CheckHistories, AreValidCasesWithinWhatTheirPathPromises) {
  const Survey rich{.model = {.file = "model.py", .name = "Model", .is_module = true},
                    .tensors = {{"args[0]", "float32", {2, 3, 4, 5}}, {R"(kwargs["y"].z)", "float32", {2, 3, 4, 5}}},
                    .numbers = {{"args[1]", 0.5}, {"args[2]", std::int64_t{3}}, {"args[3]", true}},
                    .has_modules = true,
                    .has_parameters = true,
                    .training = true,
                    .draws = true};
  for (const Delivery& delivery : all_deliveries()) {
    for (const auto& [title, subject, patience] : design_histories(rich, {.path = delivery.path})) {
      ASSERT_EQ(find_flaw(subject), std::nullopt) << title;
      EXPECT_EQ(print_case(parse_case(print_case(subject))), print_case(subject));
      EXPECT_TRUE(delivery.has_backend || !std::ranges::contains(promised_steps(subject), false)) << title;
    }
  }
}

TEST(Check, ShowsEachStaleResultInARowOfItsOwn) {
  const HistoryResult outcome =
      run_history(models_pool(), history_of(assorted("leaves_open"), "default_dtype", {}), Executor::fast);
  std::set<std::string> results;
  for (const CheckRow& row : outcome.diverging.at(0).rows) {
    results.insert(row.result);
    EXPECT_EQ(row.eager + " " + row.compiled, "float64 float32") << row.result;
  }
  EXPECT_TRUE(results.contains(R"(result["empty"])"));
  EXPECT_TRUE(results.contains(R"(result["ones"])"));
}

TEST(Check, NamesWhatPyTorchLeavesOpen) {
  const CheckRow row =
      run_history(models_pool(), history_of(assorted("leaves_open"), "as given", {}), Executor::fast).row;
  EXPECT_EQ(row.verdict, "partly compared");
  // Uninitialised memory may hold the same on both sides.
  EXPECT_TRUE(
      std::regex_match(row.detail, std::regex(R"re(result\["(empty|partly)"\]: PyTorch leaves the result open)re")))
      << row.detail;
}

TEST(Check, SeesWhatIsOpenInNumPysDrawsAndAroundABranch) {
  const auto verdicts = [](const char* name) {
    return verdicts_on(history_of(assorted(name), "as given", {.backend = "aot_eager"}));
  };
  EXPECT_EQ(verdicts("draws_with_numpy"), "other_draws other_draws");
  // Uninitialised memory may hold the same on both sides.
  EXPECT_TRUE(std::regex_match(verdicts("branches"), std::regex("((agree|unspecified) ?){2}")));
}

TEST(Check, LeavesOutACallWhoseOverlapIsUndefined) {
  const UserModel model{.file = "product.py", .name = "into"};
  EXPECT_EQ(verdicts_on(history_of(model, "args[1] is args[0]", {.backend = "aot_eager"})), "agree");
}

TEST(Check, NoticesWhatAGraphCannotHold) {
  const auto surveyed = [](const char* name) { return survey(models_pool(), assorted(name)).value(); };
  EXPECT_TRUE(surveyed("uses_a_global").model.capturable && surveyed("uses_a_global").model.traceable);
  for (const char* name : {"draws_with_numpy", "seeds_itself", "Counts"}) {
    EXPECT_FALSE(surveyed(name).model.capturable) << name;
  }
  EXPECT_TRUE(surveyed("leaves_open").model.capturable && !surveyed("leaves_open").model.traceable);  // It draws.
  EXPECT_FALSE(surveyed("returns_an_object").model.traceable);
  EXPECT_TRUE(surveyed("Counts").has_parameters);
}

TEST(Check, ComparesPrivateStateButNotWhatTheCompilerAdds) {
  const History history = history_of(assorted("Counts"), "as given", {.backend = "eager"});
  const CaseResult case_result = run_case(models_pool(), history.subject);
  EXPECT_EQ(verdicts_of(case_result.judgement), "agree agree agree agree");
  EXPECT_TRUE(case_result.compiled.steps.at(0).values.contains(R"(state["model._calls"])"));
}

TEST(Check, CanObserveUnusualModules) {
  const History history = history_of(assorted("Unusual"), "as given", {.backend = "eager"});
  const Observation eager = models_pool().run({.scripts = {emit_eager(history.subject)}}).observations.at(0);
  EXPECT_EQ(failure_of(eager.ending, /*with_trace=*/true), "");
  EXPECT_TRUE(eager.steps.at(0).values.contains(R"(state["model.lazy.weight"])"));
}

TEST(Check, CatchesASmallErrorBehindManyLayers) {
  const UserModel model{.file = "tanh_net.py", .name = "Model"};
  EXPECT_TRUE(verdicts_on(history_of(model, "as given", {.backend = "high_gradient"})).starts_with("agree gradient"));
}

TEST(Check, TakesNestedInputsAndResultsOnEachPath) {
  for (const Path path : {Path::compile, Path::exported, Path::precompile, Path::nativert, Path::jit_trace}) {
    const History history = history_of({.file = "nested.py", .name = "products"}, "as given", {.path = path});
    EXPECT_EQ(verdicts_on(history), "agree agree") << name_of(path);
  }
}

TEST(Check, ACastKeepsMarksAndLeavesIntegersAlone) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    Case subject{.program = {.model = UserModel{.file = "marked.py", .name = "totals", .dtype = dtype}},
                 .options = {.backend = "eager"},
                 .history = {Call{}}};
    for (const std::int64_t size : {5, 7, 3}) {
      subject.history.emplace_back(Call{.variations = {Resize{.size = size, .to = 9, .dim = 0}}});
    }
    const CaseResult case_result = run_case(models_pool(), subject);
    ASSERT_EQ(verdicts_of(case_result.judgement), "agree agree agree agree");
    std::vector<bool> compiled;
    for (const StepObservation& step : case_result.compiled.steps) {
      compiled.push_back(step.counters.contains("stats.unique_graphs"));
    }
    EXPECT_EQ(compiled, (std::vector{true, false, false, true})) << name_of(dtype);
    const auto& values = case_result.compiled.steps.front().values;
    EXPECT_EQ(std::get<TensorData>(values.at("result[1]")).dtype, name_of(dtype));
    EXPECT_EQ(std::get<TensorData>(values.at("result[2]")).dtype, "int64");
  }
}

TEST(Check, ReachesAModuleThroughAGlobal) {
  const History history = history_of(assorted("uses_a_global"), "frozen and unfrozen", {.backend = "eager"});
  const CaseResult case_result = run_case(models_pool(), history.subject);
  const auto requires_grad = [&](std::size_t step) {
    return std::get<TensorData>(find_step(case_result.compiled, step)->values.at("result")).requires_grad;
  };
  EXPECT_FALSE(requires_grad(1));
  EXPECT_TRUE(requires_grad(4));
}

TEST(Check, SaysWhyAModelHasNoReferee) {
  EXPECT_TRUE(survey(models_pool(), assorted("needs_float32")).value().no_referee.contains("invalid for input"));
  EXPECT_EQ(survey(models_pool(), assorted("uses_a_global")).value().no_referee, "");
}

TEST(Check, GivesTheUsersOwnError) {
  const auto error_of = [](const char* name) { return survey(models_pool(), assorted(name)).error(); };
  const std::string raised = error_of("fails");
  EXPECT_TRUE(raised.ends_with("LookupError: the user's own words")) << raised;
  EXPECT_TRUE(raised.contains("assorted.py") && !raised.contains("stalemate_worker")) << raised;
  EXPECT_TRUE(error_of("Model").contains("it defines no Model. Name one of: leaves_open, "));
  EXPECT_TRUE(error_of("NeedsArguments").contains("there is no get_init_inputs()"));
  EXPECT_TRUE(error_of("torch").contains("name a function, a module or a module class"));
}

Completed check_text(const std::string& body, std::vector<std::string> more) {
  const ScratchFolder folder;
  write_file(folder / "model.py", "import torch\ndef Model():\n    return " + body);
  more.insert(more.begin(), folder / "model.py");
  return run_check(folder / "out", std::move(more)).run;
}

TEST(SlowCheck, FailsAModelThatRaisesOnlyWhenCompiledThoughPyTorchIntendsIt) {
  const Completed run = check_text("torch.igamma(shape, shape.detach())\nshape = torch.ones(2, requires_grad=True)",
                                   {"--backend", "aot_eager"});
  EXPECT_EQ(run.exit_code, 1) << run.out << run.err;
}

TEST(Check, SaysThatTheCompiledCallWentThroughWhereEagerRejectsIt) {
  const Completed run = check_text("torch.nn.functional.smooth_l1_loss(torch.ones(2), torch.zeros(2), beta=-1.0)",
                                   {"--backend", "aot_eager_decomp_partition"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("negative values for beta") && run.err.contains("compiled call went through"))
      << run.err;
}

TEST(Check, FailsIfANamedDtypeComparedNothing) {
  const Completed run =
      check_text("torch.linalg.det(matrix)\nmatrix = torch.eye(2)", {"--path", "export", "--dtype", "float32,float16"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("no call was compared on export in float16")) << run.out << run.err;
}

TEST(Check, RefusesAFolderThatIsInUseOrUnwritableBeforeItRuns) {
  const ScratchFolder folder;
  const FileLock lock = lock_folder(folder.path());
  for (const std::string& out : {folder.path().string(), std::string("/proc/stalemate")}) {
    const Completed run = run_check(out, {"tests/models/tanh_net.py"}).run;
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_TRUE(run.err.contains(out) && !run.err.contains("Checking")) << run.err;
  }
}

TEST(Check, AMissingFileOrAnOddNameExitsTwo) {
  const ScratchFolder folder;
  const Completed missing = run_check(folder / "out", {folder / "absent.py"}).run;
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_TRUE(missing.err.contains("absent.py")) << missing.err;
  EXPECT_EQ(run_check(folder / "out", {"tests/models/assorted.py:print(1)"}).run.exit_code, 2);
}

}  // namespace
}  // namespace stalemate
