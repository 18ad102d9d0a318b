// The whole product against pytorch/pytorch#184405, which 2.10.0 has and 2.14.1 has not. Nothing seeds the search.
#include <algorithm>
#include <csignal>

#include <gtest/gtest.h>

#include "corpus/walk.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "reports/campaign_report.hpp"
#include "reports/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// Its kind is that of the symptom which the search meets first: usually a dtype, and sometimes a value.
constexpr std::string_view kSignature = " in fx-graph-cache after default_dtype";

std::vector<std::string> campaign(std::string_view version, const ScratchFolder& folder, const std::string& cases) {
  return {"fuzz", "--torch", std::string(version), "--backend", "inductor", "--jobs", "2", "--seed", "2", "--cases",
          cases,  "--out",   folder.path()};
}

bool is_founding_bug(const FindingReport& report) {
  const Finding& finding = report.finding;
  return finding.stale && finding.layer == "fx-graph-cache" &&
         finding.knobs == std::vector<std::string>{"default_dtype"};
}

TEST(FoundingBug, IsFoundUnaidedOnTheOldPyTorchAndReproducesThereAlone) {
  const ScratchFolder folder;
  StalemateProcess process(campaign(kOldTorch, folder, "400"));
  ASSERT_TRUE(process.await_progress(kSignature));
  process.send(SIGINT);
  const Completed run = process.wait();
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_TRUE(run.out.contains(kSignature)) << run.out;

  const std::vector<FindingReport> reports = load_findings(folder.path()).reports;
  const auto report = std::ranges::find_if(reports, is_founding_bug);
  ASSERT_NE(report, reports.end());
  EXPECT_LE(statements_of(report->reduced.program).size(), 2U);
  EXPECT_LE(report->reduced.history.size(), 4U);
  EXPECT_LE(std::ranges::count(report->reproducer, '\n'), 30);

  const auto never = [] { return false; };
  EXPECT_TRUE(run_bare(provision_torch(kOldTorch), report->reproducer, never).diverges);
  EXPECT_TRUE(run_bare(provision_torch(kNewestTorch), report->reproducer, never).agrees);
}

TEST(FoundingBug, IsNotReportedOnTheNewestPyTorch) {
  const ScratchFolder folder;
  ASSERT_EQ(run_stalemate(campaign(kNewestTorch, folder, "10")).exit_code, 0);

  const Summary summary = load_summary(folder.path()).value_or(Summary{});
  EXPECT_TRUE(summary.knobs_by_value.contains("default_dtype"));
  EXPECT_TRUE(summary.vectorized);
  EXPECT_GT(summary.lines_covered, 1000);
  EXPECT_TRUE(std::ranges::none_of(load_findings(folder.path()).reports, is_founding_bug));
}

}  // namespace
}  // namespace stalemate
