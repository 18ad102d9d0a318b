// From a user's model or script to the calls at fault, and what `check` says of a whole run.
#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/calls/call_cases.hpp"
#include "fuzz/check/history_run.hpp"
#include "fuzz/check/script.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "harness/emitter/delivery.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/models.hpp"

namespace stalemate {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kModelFaults = "tests/fuzz/faults/in_models.py";
constexpr const char* kDeepFile = "tests/models/deep.py";

PoolOptions spoiling_options() {
  PoolOptions options = options_with_import(kModelFaults);
  options.warm_inductor = false;
  options.target.models = {std::filesystem::absolute(kDeepFile), std::filesystem::absolute("tests/models/pasted.py")};
  return options;
}

Pool& spoiling_pool() {
  static Pool pool(spoiling_options());
  return pool;
}

std::vector<FindingReport> triage_of_model(const Case& subject) {
  Pipeline pipeline(spoiling_pool(), {.target = spoiling_options().target});
  pipeline.run_and_explain(subject);
  return pipeline.reports();
}

Case call_of_deep(const std::string& name) {
  return {.program = {.model = UserModel{.file = "deep.py", .name = name, .is_module = true}},
          .options = {.backend = "spoiling"},
          .history = {Call{}}};
}

TEST(Locate, GivesEachBugItsModuleItsOwnCaseAndAWorkaroundThatWorks) {
  const ScratchFolder out;
  const Checked checked = run_check(out.path(), {fmt::format("{}:two_bugs", kDeepFile), "--import", kModelFaults,
                                                 "--backend", "spoiling", "--histories", "as given"});
  ASSERT_EQ(checked.run.exit_code, 1) << checked.run.err;
  EXPECT_TRUE(checked.run.out.starts_with("DIVERGES: 2 findings")) << checked.run.out;
  std::vector<FindingReport> reports = load_findings(out.path()).reports;
  ASSERT_EQ(reports.size(), 2U) << checked.run.out;
  std::ranges::sort(reports, {}, [](const FindingReport& report) { return report.finding.kind; });
  EXPECT_EQ(reports[0].finding.module, "blocks.2.act");
  EXPECT_EQ(reports[0].finding.ops, std::vector<std::string>{"silu"});
  EXPECT_EQ(reports[1].finding.module, "blocks.1.act");
  EXPECT_EQ(reports[1].finding.kind, Kind::gradient);
  std::string workarounds;
  for (const auto& [finding, reduced, reproducer] : reports) {
    EXPECT_TRUE(finding.line.starts_with("deep.py:") && finding.reproduces && !finding.has_real_values);
    EXPECT_THAT(checked.run.out, HasSubstr(finding.line));
    EXPECT_FALSE(reduced.program.model);
    EXPECT_LE(std::ranges::count(reproducer, '\n'), 40);
    const std::string draft = read_file(finding_folder(out.path(), finding) / "issue.md");
    EXPECT_THAT(draft, HasSubstr(finding.module));
    EXPECT_THAT(draft + reproducer, Not(HasSubstr("SecretBlock")));
    workarounds += finding.workaround;
  }
  EXPECT_THAT(read_file(out / "report.html"), HasSubstr(R"("module":"blocks.3.down")"));

  Case subject = call_of_deep("two_bugs");
  subject.history.emplace_back(Backward{});
  const CaseResult spared = run_case(spoiling_pool(), subject, {.variant = {.after_start = workarounds}});
  EXPECT_EQ(main_divergence(spared.judgement), nullptr);
  EXPECT_TRUE(std::ranges::all_of(spared.judgement, was_compared));
}

TEST(SlowLocate, GivesOneFindingForOneBugThoughItsWorkaroundRecompilesTooOften) {
  const ScratchFolder out;
  const Checked checked = run_check(
      out.path(), {fmt::format("{}:two_bugs", kDeepFile), "--import", "tests/bench/faults/backward_softplus.py",
                   "--backend", "aot_eager_decomp_partition", "--histories", "as given,batch sizes"});
  EXPECT_TRUE(checked.run.out.starts_with("DIVERGES: 1 finding")) << checked.run.out << checked.run.err;
}

TEST(SlowLocate, FindsCallsThatGoWrongOnlyTogether) {
  const std::vector<FindingReport> reports = triage_of_model(call_of_deep("fused"));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports[0].finding.module, "blocks.3.act");
  EXPECT_EQ(reports[0].reduced.program.main.body.size(), 2U);
  EXPECT_THAT(reports[0].finding.workaround, HasSubstr(R"("blocks.3.act")"));
}

TEST(SlowLocate, KeepsTheModelsNumbersOnlyWhereTheBugNeedsThemAndSaysSo) {
  const std::vector<FindingReport> reports = triage_of_model(call_of_deep("rare_values"));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports[0].finding.module, "blocks.1.act");
  EXPECT_TRUE(reports[0].finding.has_real_values);
  EXPECT_FALSE(reports[0].reduced.program.model);
}

TEST(SlowLocate, NamesTheModuleAndSaysWhereItGaveUpIfNoRecordingShowsTheBug) {
  const std::vector<FindingReport> reports = triage_of_model(call_of_deep("custom"));
  ASSERT_EQ(reports.size(), 1U);
  const Finding& finding = reports[0].finding;
  EXPECT_EQ(finding.module, "blocks.2.act");
  EXPECT_THAT(finding.search_note, HasSubstr("the reproducer needs the model"));
  EXPECT_THAT(finding.workaround, HasSubstr("torch.compiler.disable"));
  EXPECT_TRUE(finding.reproduces && reports[0].reduced.program.model);
}

TEST(SlowLocate, FollowsABugIntoATrainingStep) {
  Case subject = call_of_deep("two_bugs");
  subject.program.model = {
      .file = "deep.py", .name = "two_bugs", .optimizer = "SGD", .left_out = {"model.blocks.2.act"}};
  const std::vector<FindingReport> reports = triage_of_model(subject);
  EXPECT_TRUE(
      std::ranges::contains(reports, "blocks.1.act", [](const FindingReport& each) { return each.finding.module; }));
}

TEST(Check, TakesAnOptimizersOwnRoundingForRoundingButNotAWrongUpdate) {
  Case subject = call_of_deep("healthy");
  subject.program.model = {.file = "deep.py", .name = "healthy", .optimizer = "AdamW"};
  subject.options.backend = "eager";
  const CaseResult healthy = run_case(spoiling_pool(), subject);
  EXPECT_EQ(main_divergence(healthy.judgement), nullptr);
  EXPECT_TRUE(was_compared(healthy.judgement.at(0)));
  const CompiledVariant hasty{.after_start = "model.__closure__[1].cell_contents.param_groups[0]['lr'] *= 1.01"};
  EXPECT_EQ(verdicts_of(run_case(spoiling_pool(), subject, {.variant = hasty}).judgement), "mutation");
}

TEST(ReduceScript, TakesEachCompiledFunctionWithItsOptionsAndCalls) {
  const std::vector<Case> cases = cases_of_script(spoiling_pool(), "pasted.py", std::nullopt);
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_EQ(python_compile(cases[0].options),
            R"(lambda f: torch.compile(f, dynamic=True, options={"max_fusion_size": 8}))");
  EXPECT_EQ(steps_of<Call>(cases[0]).at(1)->contexts, (std::vector<SetKnob>{{"grad_mode", "off"}}));
  EXPECT_EQ(steps_of<Backward>(cases[0]).size(), 1U);

  const std::vector<FindingReport> reports = triage_of_model(cases[1]);
  ASSERT_EQ(reports.size(), 1U);
  ASSERT_EQ(reports[0].reduced.program.main.body.size(), 1U);
  EXPECT_EQ(reports[0].reduced.program.main.body[0].op, "torch.nn.functional.silu");
  EXPECT_THAT([] { cases_of_script(spoiling_pool(), "deep.py", std::nullopt); },
              testing::ThrowsMessage<InputError>(HasSubstr("stalemate check")));
}

TEST(Check, GrowsACacheInsideAnObjectAndItsMask) {
  const History history = history_of({.file = "decoder.py", .name = "step"}, "growing cache", {.backend = "eager"});
  const CaseResult result = run_case(models_pool(), history.subject);
  ASSERT_EQ(verdicts_of(result.judgement), "agree agree agree agree");
  EXPECT_EQ(std::get<TensorData>(result.compiled.steps.back().values.at("result")).shape, (Ints{9, 2}));
}

TEST(Check, GivesAShortVerdictResumesAndWritesSeeds) {
  const ScratchFolder out;
  const auto run = [&](std::vector<std::string> more) {
    more.insert(more.end(), {fmt::format("{}:healthy", kDeepFile), "--backend", "eager", "--fullgraph"});
    return run_check(out.path(), more);
  };
  const Checked first = run({"--histories", "as given,BATCH", "--graphs", out / "graphs"});
  ASSERT_EQ(first.run.exit_code, 0) << first.run.err;
  EXPECT_TRUE(first.run.out.starts_with("AGREES: deep.py:healthy")) << first.run.out;
  EXPECT_LE(std::ranges::count(first.run.out, '\n'), 10) << first.run.out;
  EXPECT_EQ(first.line.at("graphs"), 1);
  EXPECT_EQ(first.line.at("histories"), 2);

  // A count that no run gives shows that the history was not run again.
  const std::string records = out / ".stalemate-histories.json";
  nlohmann::json stored = nlohmann::json::parse(read_file(records));
  stored["histories"].front()["calls_compared"] = 1000;
  write_file(records, stored.dump());
  const Checked second = run({"--histories", "as given,batch,strides", "--resume", "--require-all"});
  EXPECT_EQ(second.run.exit_code, 0) << second.run.err;
  EXPECT_EQ(second.line.at("histories"), 4);
  EXPECT_GT(second.line.at("calls_compared"), 1000);

  const std::vector<std::filesystem::path> folders = {out / "graphs"};
  const Collection graphs = collect_cases(folders);
  ASSERT_FALSE(graphs.cases.empty());
  SampleSupply supply(shared_pool(), shared_catalogue(), {});
  const Case& seed = graphs.cases.front().subject;
  supply.add_seed({.program = seed.program, .arguments = steps_of<Call>(seed).front()->arguments});
  Rng rng{rc::Random(1)};
  EXPECT_FALSE(supply.take_valid(SampleGroup::seeds, 1, rng).empty());
}

TEST(SlowCheck, DoesNotResumeOnceAnImportedModuleOrTheWeightsHaveChanged) {
  const ScratchFolder folder;
  write_file(folder / "model.py", R"(import pathlib, torch
from layers import scale
weight = float(pathlib.Path(__file__).with_name("weight.txt").read_text())
def Model(x): return scale(x) * weight
def get_inputs(): return [torch.randn(3)]
)");
  write_file(folder / "layers.py", "def scale(x): return x * 2\n");
  write_file(folder / "weight.txt", "3");
  const auto resumes = [&] {
    const Checked checked =
        run_check(folder / "out", {folder / "model.py", "--backend", "eager", "--histories", "as given", "--resume"});
    EXPECT_EQ(checked.run.exit_code, 0) << checked.run.err;
    return !checked.run.out.contains("to resume");
  };
  EXPECT_FALSE(resumes());
  write_file(folder / "layers.py", "def scale(x): return x + x\n");
  EXPECT_FALSE(resumes());
  write_file(folder / "weight.txt", "4");
  EXPECT_FALSE(resumes());
  EXPECT_TRUE(resumes());
}

TEST(Check, RefusesWhatItCannotRunAndSaysWhy) {
  const ScratchFolder out;
  const auto error_of = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"--backend", "eager"});
    const Completed run = run_check(out.path(), words).run;
    return run.exit_code == 2 ? run.err : "";
  };
  EXPECT_THAT(error_of({"tests/models/decoder.py:Huge"}), HasSubstr("Its tensors take 4000"));
  EXPECT_THAT(error_of({"tests/models/decoder.py:step", "--histories", "nonesuch"}), HasSubstr("growing cache"));
  EXPECT_THAT(error_of({kDeepFile, "--option", "cpp.cxx=rm"}), HasSubstr("NAME=NUMBER"));
  EXPECT_THAT(error_of({kDeepFile, "--optimizer", "SGD", "--path", "precompile"}), HasSubstr("training step"));
}

}  // namespace
}  // namespace stalemate
