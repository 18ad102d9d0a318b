// What tests/fuzz/founding_bug_test.cpp leaves out of pytorch/pytorch#184405, which 2.10.0 has and 2.14.1 has not.
#include <algorithm>

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/fuzz/triage_samples.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

std::string result_of(const Finding& finding, const std::string& what) {
  const auto trial = std::ranges::find(finding.trials, what, &Trial::what);
  return trial == finding.trials.end() ? "not tried" : trial->result;
}

TEST(FoundingBug, IsTracedBackFromAWrongValueAndReproducesOnTheOldPyTorchAlone) {
  Case subject = samples::chain({"sin", "cos"});
  // In float32, 1e-12 is lost beside 1.
  subject.program.main.body.insert(subject.program.main.body.end(),
                                   {Statement{.results = {"v2"}, .op = "ones", .operands = {Ints{4, 6}, None{}}},
                                    Statement{.results = {"v3"}, .op = "add.number", .operands = {Ref{"v2"}, 1e-12}},
                                    Statement{.results = {"v4"}, .op = "gt.number", .operands = {Ref{"v3"}, 1.0}}});
  subject.program.main.results = {"v1", "v4"};
  subject = samples::called_again_after(subject, SetKnob{"default_dtype", "float64"});
  subject.history.insert(subject.history.begin(),
                         {SetKnob{"grad_mode", "off"}, Call{.arguments = {samples::floats({2, 2})}}, Reset{}});

  Pipeline pipeline(shared_pool(kOldTorch), {.target = {.python = provision_torch(kOldTorch)}});
  ASSERT_TRUE(pipeline.run_and_explain(subject));
  const std::optional<FindingReport> report = pipeline.reports().front();
  const Finding& finding = report->finding;
  EXPECT_EQ(finding.signature, "stale dtype in fx-graph-cache after default_dtype");
  EXPECT_EQ(finding.knobs, std::vector<std::string>{"default_dtype"});
  EXPECT_EQ(operators_in(report->reduced), std::set<std::string>{"ones"});
  EXPECT_EQ(report->reduced.history.size(), 3U);
  EXPECT_TRUE(finding.evidence.back().contains("hits the FX graph cache"));
  EXPECT_EQ(result_of(finding, "graph caches off"), "agrees");
  EXPECT_EQ(result_of(finding, "backend aot_eager"), "agrees");
  EXPECT_TRUE(finding.minimal && finding.reproduces && !finding.flaky);

  const auto never = [] { return false; };
  EXPECT_TRUE(run_bare(provision_torch(kOldTorch), report->reproducer, never).diverges);
  EXPECT_TRUE(run_bare(provision_torch(kNewestTorch), report->reproducer, never).agrees);
}

TEST(FoundingBug, IsNotReportedOnTheNewestPyTorch) {
  const ScratchFolder folder;
  ASSERT_EQ(run_stalemate({"fuzz", "--backend=inductor", "--jobs=2", "--seed=1", "--cases=10", "--out", folder.path()})
                .exit_code,
            0);

  const Summary summary = load_summary(folder.path()).value_or(Summary{});
  EXPECT_TRUE(summary.knobs_by_value.contains("default_dtype"));
  EXPECT_TRUE(summary.vectorized);
  EXPECT_GT(summary.lines_covered, 1000);
  for (const FindingReport& report : load_findings(folder.path()).reports) {
    EXPECT_FALSE(report.finding.signature.ends_with(" in fx-graph-cache after default_dtype"));
  }
}

}  // namespace
}  // namespace stalemate
