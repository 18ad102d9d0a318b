// What is slow about the delivery paths: AOTInductor, and whole runs of the binary.
#include <filesystem>
#include <string>

#include <gtest/gtest.h>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/run/case_run.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/deliveries.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

TEST(Aoti, IsHeldToTheStateAtCapture) {
  const Statement halve{.results = {"v0"}, .op = "div.number", .operands = {Ref{"x0"}, std::int64_t{2}}};
  const Call call = small_cases::call_with(TensorSpec{.dtype = DType::int64, .shape = {3}, .values = {1, 2, 3}});
  Case subject = small_cases::case_of({halve}, {call, SetKnob{"default_dtype", "float64"}, call});
  subject.options = {.path = Path::aoti};
  EXPECT_EQ(verdicts_of(run_case(shared_pool(kOldTorch), subject).judgement), "agree agree");
}

TEST(Aoti, TakesPositionalKeywordAndNestedInputs) {
  EXPECT_EQ(trouble_with_any_inputs(shared_pool(kOldTorch), {.path = Path::aoti}), "");
}

FindingReport reduced(const std::string& regression) {
  const ScratchFolder out;
  const Completed run = run_stalemate({"reduce", "corpus/regressions/" + regression, "--out", out.path()});
  EXPECT_EQ(run.exit_code, 0) << run.err;
  return load_findings(out.path()).reports.at(0);
}

TEST(PathFindings, APathAnswersForWhatNothingBelowItShows) {
  const Finding finding = reduced("jit_bool_times_one.json").finding;
  EXPECT_EQ(finding.layer, "jit-trace");
  EXPECT_TRUE(finding.reproduces);
  EXPECT_TRUE(finding.known);
}

TEST(PathFindings, WhatPlainCompileShowsTooIsNotThePathsFault) {
  const FindingReport report = reduced("export_round_dynamic_size.json");
  EXPECT_EQ(report.finding.layer, "dynamo");
  EXPECT_EQ(report.reduced.options.path, Path::compile);
}

TEST(PathCommands, APathOrDeviceThatTheBuildLacksNeverPasses) {
  const ScratchFolder folder;
  Case subject = unary_case("abs");
  subject.options = {.path = Path::nativert};
  write_file(folder / "case.json", print_case(subject));
  const Completed stored = run_stalemate({"replay", folder / "case.json"});
  EXPECT_NE(stored.exit_code, 0);
  EXPECT_TRUE(stored.out.contains("nativert is unavailable")) << stored.out;

  const Completed doctor = run_stalemate({"doctor", "--path", "nativert"});
  EXPECT_EQ(doctor.exit_code, 3);
  EXPECT_TRUE(doctor.out.contains("compile, export, aoti, precompile, jit-trace\n")) << doctor.out;

  const Completed device = run_stalemate({"doctor", "--backend", "eager", "--device", "cuda"});
  EXPECT_EQ(device.exit_code, 3);
  EXPECT_TRUE(device.err.contains("cannot use the device cuda")) << device.err;
}

}  // namespace
}  // namespace stalemate
