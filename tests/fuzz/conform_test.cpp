// `conform` against real PyTorch, with a backend whose faults are known.
#include "fuzz/conformance/conform.hpp"

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <magic_enum/magic_enum.hpp>
#include <nlohmann/json.hpp>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/grading.hpp"
#include "fuzz/conformance/matrix.hpp"
#include "fuzz/versions/replay.hpp"
#include "reports/storage/conformance_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate::conformance {
namespace {

constexpr const char* kUnevenBackend = "tests/fuzz/uneven_backend.py";

using Exceptions = std::map<std::string, std::string>;

const Target& uneven_target() {
  static const Target target{.python = provision_torch(kNewestTorch), .imports = {kUnevenBackend}};
  return target;
}

Pool& uneven_pool() {
  static Pool pool({.target = uneven_target(),
                    .jobs = 2,
                    .warm_inductor = false,
                    .knob_reset = emit_knob_reset(),
                    .knob_probe = emit_knob_probe()});
  return pool;
}

// Stops once `enough` cells have a grade.
std::optional<Conformance> conform_in(const ScratchFolder& folder, const Selection& selection,
                                      const std::string& backend = "uneven", std::size_t enough = SIZE_MAX) {
  return conform(uneven_pool(), select_cells(selection),
                 {.folder = folder.path(), .target = uneven_target(), .run = {.backend = backend}},
                 [=](std::size_t graded) { return graded >= enough; });
}

// Every cell but those that simply pass.
Exceptions exceptions_in(const std::vector<GradedCell>& cells) {
  Exceptions found;
  for (const GradedCell& cell : cells) {
    EXPECT_EQ(cell.surprise, "") << cell.name;
    if (cell.status == Grade::pass && !cell.kind) continue;
    found[cell.name] =
        fmt::format("{} {}", magic_enum::enum_name(cell.status), cell.kind ? name_of(*cell.kind) : cell.reason);
  }
  return found;
}

TEST(Conform, PinsEachFaultOnItsOwnCellAndLeavesACaseThatReplays) {
  const ScratchFolder folder;
  const Conformance result = conform_in(folder, {.ops = {"exp", "tanh", "floor", "ceil", "trunc", "neg", "signbit"},
                                                 .dtypes = {"int8", "float32", "float64"},
                                                 .knobs = {"anomaly_mode", "autograd_multithreading"}})
                                 .value();
  EXPECT_EQ(exceptions_in(result.results), Exceptions({{"exp/float64/forward", "fail value"},
                                                       {"exp/float64/backward", "fail value"},
                                                       {"tanh/float32/backward", "fail gradient"},
                                                       {"tanh/anomaly_mode", "fail gradient"},
                                                       {"tanh/autograd_multithreading", "fail gradient"},
                                                       {"floor/int8/forward", "fail exception"},
                                                       {"ceil/int8/forward", "fail crash"},
                                                       {"trunc/anomaly_mode", "fail value"},
                                                       {"neg/int8/forward", "pass strides"},
                                                       {"neg.operator/int8/forward", "pass strides"},
                                                       {"signbit/int8/forward", "unsupported refused"},
                                                       {"signbit/float32/forward", "unsupported refused"},
                                                       {"signbit/float64/forward", "unsupported refused"},
                                                       {"signbit/anomaly_mode", "unsupported refused"},
                                                       {"signbit/autograd_multithreading", "unsupported refused"}}));

  const Collection stored = collect_cases(std::vector{folder.path()});
  EXPECT_TRUE(stored.problems.empty());
  ASSERT_EQ(stored.cases.size(), 8);
  replay(uneven_pool(), stored.cases, {}, [&](const Replayed& replayed) {
    const auto cell = std::ranges::find(result.results, replayed.file,
                                        [&](const GradedCell& each) { return folder / each.case_file; });
    ASSERT_NE(cell, result.results.end()) << replayed.file;
    EXPECT_EQ(replayed.kind, cell->kind) << replayed.file;
  });
}

TEST(Conform, AWrongValueCostsOneMoreRunAndItsNeighboursNone) {
  const std::vector<Cell> cells =
      select_cells({.ops = {"sin", "maximum", "minimum"}, .dtypes = {"float32"}, .knobs = {"none"}});
  Batch forward;
  for (const Cell& cell : cells) {
    if (cell.heading.section == Section::forward) forward.push_back(&cell);
  }
  Assembly shared = assemble(forward).value();
  shared.subject.options.backend = "uneven";
  CaseResult case_result = run_case(uneven_pool(), shared.subject, {.keep_evidence = true});

  const Grading grading = grade_batch(forward, shared, case_result);
  EXPECT_EQ(grading.graded.size(), 2);
  EXPECT_EQ(exceptions_in(grading.graded), Exceptions());
  ASSERT_EQ(grading.again.size(), 1);
  ASSERT_EQ(grading.again[0].size(), 1);
  EXPECT_EQ(grading.again[0][0]->heading.name, "maximum/float32/forward");

  // Were both sides to return what the model does not predict, the cell would pass, and say so.
  for (Observation* side : {&case_result.eager, &case_result.compiled}) {
    std::get<TensorData>(side->steps[0].values.at("result[2]")).requires_grad = true;
  }
  const GradedCell surprised = grade_batch(forward, shared, case_result).graded.at(1);
  EXPECT_EQ(surprised.status, Grade::pass);
  EXPECT_EQ(surprised.surprise, "step 0: result has requires_grad=true");
}

TEST(Conform, FailsCellsThatAreWrongOnlyTogetherWithTheirSharedCase) {
  for (const auto& [ops, expected] : std::map<std::vector<std::string>, Exceptions>{
           {{"sin", "cos"}, {{"sin/int8/forward", "fail value"}}},
           {{"tan", "sinh"}, {{"tan/int8/forward", "fail exception"}, {"sinh/int8/forward", "fail exception"}}}}) {
    const ScratchFolder folder;
    const auto result = conform_in(folder, {.ops = ops, .dtypes = {"int8"}, .knobs = {"none"}}, "wrong_in_company");
    EXPECT_EQ(exceptions_in(result->results), expected);
    const GradedCell& cell = *std::ranges::find(result->results, Grade::fail, &GradedCell::status);
    EXPECT_EQ(cell.together, 2);
    const CaseResult again = run_case(uneven_pool(), load_case(folder / cell.case_file));
    EXPECT_EQ(assess(again.judgement, "").kind, cell.kind);
  }
}

TEST(Conform, TakesPyTorchsNamesForOperators) {
  for (const auto& [typed, meant] : Exceptions{{"Softmax", "softmax"},
                                               {"aten.constant_pad_nd", "constant_pad"},
                                               {"torch.ops.aten._log_softmax.default", "log_softmax"},
                                               {"aten::native_layer_norm", "layer_norm"},
                                               {"F.scaled_dot_product_attention", "sdpa"},
                                               {"nn.MaxPool2d", "max_pool2d"},
                                               {"BatchNorm2d", "batch_norm"},
                                               {"aten.Conv*", "conv1d"},
                                               {"aten.add_.Tensor", "add"}}) {
    EXPECT_EQ(select_cells({.ops = {typed}, .dtypes = {"float32"}, .knobs = {"none"}}).at(0).heading.op, meant);
  }
  EXPECT_TRUE(run_stalemate({"conform", "--ops", "aten.Sofmax"}).err.contains("Did you mean softmax?"));
}

TEST(Conform, ResumesOnlyTheSameUnfinishedRun) {
  const ScratchFolder folder;
  const Selection selection{.ops = {"exp", "cos"}, .dtypes = {"int8", "float64"}, .knobs = {"none"}};
  ASSERT_FALSE(conform_in(folder, selection, "uneven", 1));
  EXPECT_FALSE(std::filesystem::exists(folder / "conformance.json"));

  const Conformance other = conform_in(folder, selection, "eager").value();
  EXPECT_EQ(other.run.resumed, 0);
  EXPECT_EQ(exceptions_in(other.results), Exceptions());

  const Conformance resumed = conform_in(folder, selection).value();
  EXPECT_GT(resumed.run.resumed, 0);
  EXPECT_EQ(resumed.results.size(), 6);
  EXPECT_EQ(exceptions_in(resumed.results),
            Exceptions({{"exp/float64/forward", "fail value"}, {"exp/float64/backward", "fail value"}}));

  // A finished run is made again, and takes the place of the last one's cases alone.
  write_file(folder / "cases/mine.json", "");
  EXPECT_EQ(conform_in(folder, selection, "eager").value().run.resumed, 0);
  EXPECT_FALSE(std::filesystem::exists(folder / "cases/exp-float64-forward.json"));
  EXPECT_TRUE(std::filesystem::exists(folder / "cases/mine.json"));
}

TEST(Conform, FindsTheStaleDefaultDtypeOfInductor) {
  const std::vector<Cell> cells = select_cells({.ops = {"ones"}, .knobs = {"default_dtype"}});
  std::vector<GradedCell> grades;
  run_cells(shared_pool(kOldTorch), {&cells.back()}, {}, [&](const std::vector<GradedCell>& graded) {
    grades.insert(grades.end(), graded.begin(), graded.end());
    return true;
  });
  EXPECT_EQ(exceptions_in(grades), Exceptions({{"ones/default_dtype", "fail dtype"}}));
}

TEST(Conform, JudgesAPathByWhatItPromises) {
  const ScratchFolder folder;
  const auto result =
      conform(uneven_pool(), select_cells({.ops = {"sin"}, .dtypes = {"float32"}, .knobs = {"grad_mode"}}),
              {.folder = folder.path(), .target = uneven_target(), .run = {.path = Path::exported}},
              [](std::size_t) { return false; });
  EXPECT_EQ(result->run.path, "export");
  EXPECT_EQ(result->results.size(), 4);
  EXPECT_EQ(exceptions_in(result->results), Exceptions({{"sin/grad_mode", "abstained outside_promise"}}));
}

TEST(ConformCommand, SurvivesAnInterruptAndFailsOnlyOnWhatGotWorse) {
  const ScratchFolder folder;
  std::vector<std::string> command = {"conform", "--import", kUnevenBackend, "--backend", "uneven",       "--ops",
                                      "exp,cos", "--dtypes", "float64",      "--out",     folder / "out", "--json"};
  StalemateProcess interrupted(command);
  ASSERT_TRUE(interrupted.await_progress("Grading 4 cells"));
  interrupted.send(SIGTERM);
  const Completed half = interrupted.wait();
  EXPECT_EQ(half.exit_code, 128 + SIGTERM);
  EXPECT_TRUE(half.err.contains("The same command resumes")) << half.err;

  write_file(folder / "old.json",
             conformance_document({.results = {{.name = "exp/float64/forward", .status = Grade::fail},
                                               {.name = "exp/float64/backward", .status = Grade::pass},
                                               {.name = "cos/float64/forward", .status = Grade::fail}}}));
  command.insert(command.end(), {"--baseline", folder / "old.json", "--junit", folder / "ci.xml"});
  const Completed worse = run_stalemate(command);
  EXPECT_EQ(worse.exit_code, 1) << worse.err;
  EXPECT_TRUE(worse.out.contains("Worse than the baseline:\n  exp: float64/backward\n")) << worse.out;
  const auto line = nlohmann::json::parse(worse.last_line());
  for (const auto& [key, count] : {std::pair("cells", 4), {"pass", 2}, {"fail", 2}, {"worse", 1}, {"better", 1}}) {
    EXPECT_EQ(line.at(key), count) << key;
  }
  EXPECT_EQ(line.at("score"), 0.5);
  EXPECT_TRUE(read_file(folder / "ci.xml").contains(R"(tests="4" failures="1" errors="0" skipped="1")"));
  EXPECT_TRUE(run_stalemate({"show", folder / "out/cases/exp-float64-forward.json"}).out.contains("torch.exp(x0)"));
  std::filesystem::remove(folder / "out/report.html");
  EXPECT_EQ(run_stalemate({"report", folder / "out"}).last_line(), folder / "out/report.html");

  command.at(command.size() - 3) = folder / "out/conformance.json";
  EXPECT_EQ(run_stalemate(command).exit_code, 0);
}

TEST(ConformCommand, RefusesBadInputBeforeItStartsPyTorch) {
  const ScratchFolder folder;
  write_file(folder / "campaign/summary.json", "{}");
  const auto complaint = [&](const std::string& option, const std::string& value) {
    const Completed run = run_stalemate({"conform", "--python", "/nowhere", "--ops", "sin", option, value});
    EXPECT_EQ(run.exit_code, 2) << run.err;
    return run.err;
  };
  EXPECT_TRUE(complaint("--dtypes", "float32,quarter").contains("quarter"));
  EXPECT_TRUE(complaint("--junit", folder / "campaign/summary.json").contains("would be lost"));
  EXPECT_TRUE(complaint("--baseline", folder / "missing.json").contains("missing.json"));
  EXPECT_TRUE(complaint("--out", folder / "campaign").contains("holds a campaign"));
  EXPECT_EQ(run_stalemate({"conform", "--list", "--ops", "lcm", "--dtypes", "int32"}).out, "lcm/int32/forward\n");
}

}  // namespace
}  // namespace stalemate::conformance
