// Whole runs of `check`.
#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "fuzz/check/history_run.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/models.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(CheckCommand, ReducesAStaleDtypeToACaseThatReplaysWithoutTheUsersFile) {
  const ScratchFolder out;
  const std::string file = "tests/models/assorted.py";
  const Checked checked = run_check(out.path(), {file + ":leaves_open", "--torch", std::string(kOldTorch)});
  EXPECT_EQ(checked.run.exit_code, 1) << checked.run.err;
  EXPECT_TRUE(std::ranges::contains(checked.divergences(), "default_dtype: DIVERGES: stale dtype")) << checked.run.out;
  const FindingReport report = load_findings(out.path()).reports.at(0);
  EXPECT_EQ(report.finding.layer, "fx-graph-cache");
  EXPECT_TRUE(report.finding.reproduces);
  EXPECT_EQ(report.reduced.history.size(), 3);
  EXPECT_FALSE(report.reduced.program.model);

  const Completed replayed = run_stalemate({"replay", out.path(), "--torch", std::string(kOldTorch)});
  EXPECT_TRUE(replayed.out.contains("dtype")) << replayed.out << replayed.err;
}

TEST(CheckCommand, RaisesNoFalseAlarmOnOrdinaryModels) {
  // A trace promises nothing for a model that draws, and Dynamo leaves an LSTM to eager.
  for (const auto& [name, paths] :
       {std::pair("transformer_block.py", "compile,export,jit-trace"), std::pair("conv_net.py", "compile,export"),
        std::pair("lstm.py", "export,jit-trace")}) {
    const ScratchFolder out;
    const Checked checked = run_check(out.path(), {std::string("tests/models/") + name, "--dtype", "bfloat16,float32",
                                                   "--path", paths, "--time", "90s"});
    EXPECT_EQ(checked.run.exit_code, 0) << checked.run.out << checked.run.err;
    EXPECT_GT(checked.line.at("calls_compared"), 10) << name;
  }
}

TEST(CheckCommand, SaysWhatItsTimeDidNotReach) {
  const ScratchFolder out;
  const Checked checked = run_check(out.path(), {"tests/models/conv_net.py", "--time", "3s"});
  EXPECT_EQ(checked.run.exit_code, checked.line.at("calls_compared") == 0 ? 2 : 0) << checked.run.err;
  EXPECT_FALSE(checked.line.at("not_reached").empty());
  EXPECT_TRUE(checked.run.out.contains("Not reached")) << checked.run.out;
  EXPECT_EQ(run_check(out.path(), {"tests/models/conv_net.py", "--time", "3s", "--require-all"}).run.exit_code, 2);
}

TEST(CheckCommand, DoesNotPassAModelThatRanNoCompiledCode) {
  const ScratchFolder out;
  const Checked checked = run_check(out.path(), {"tests/models/lstm.py", "--backend", "eager"});
  EXPECT_EQ(checked.run.exit_code, 2) << checked.run.out;
  EXPECT_TRUE(checked.run.err.contains("no call was compared")) << checked.run.err;
}

TEST(CheckCommand, AnImportErrorExitsTwo) {
  const ScratchFolder folder;
  write_file(folder / "model.py", "import no_such_library\n");
  const Completed run = run_check(folder / "out", {folder / "model.py", "--backend", "eager"}).run;
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(run.err.contains("No module named 'no_such_library'")) << run.err;
}

TEST(CheckCommand, TakesNestedInputsAndResultsOnAoti) {
  const History history = history_of({.file = "nested.py", .name = "products"}, "as given", {.path = Path::aoti});
  EXPECT_EQ(verdicts_of(run_history(models_pool(), history, Executor::fast).judgement), "agree agree");
}

struct Hazard {
  const char* function;  // From its parameters on.
  const char* inputs;
  const char* backend;
  const char* row;
};

// Each is wrong on 2.14.1, and only after a history that its one set of inputs does not show.
constexpr std::array kHazards = {
    Hazard{"(x, scale):\n    return 1 / (x * scale)", "torch.ones(2), 2.5", "eager",
           "args[1] from 0.0 to -0.0: DIVERGES: stale value"},
    Hazard{"(x, y):\n    x.mul_(3)\n    return y + 1", "torch.randn(5), torch.randn(5)", "aot_eager",
           "args[1] overlaps args[0]: DIVERGES: stale value"},
};

TEST(CheckCommand, DesignsTheHistoryThatABugNeeds) {
  for (const auto& [function, inputs, backend, row] : kHazards) {
    const ScratchFolder folder;
    write_file(folder / "model.py",
               fmt::format("import torch\ndef f{}\ndef get_inputs():\n    return {}\n", function, inputs));
    const Checked checked = run_check(folder / "out", {folder / "model.py:f", "--backend", backend});
    EXPECT_TRUE(std::ranges::contains(checked.divergences(), row)) << checked.run.out;
  }
}

}  // namespace
}  // namespace stalemate
