// The whole product against pytorch/pytorch#184405, which 2.10.0 has and 2.14.1 has not. Nothing seeds the search.
// tests/long has the rest: the evidence for the blame, and the version that has the fix.
#include <algorithm>
#include <csignal>

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// Its kind is that of the symptom which the search meets first: usually a dtype, and sometimes a value.
constexpr std::string_view kSignature = " in fx-graph-cache after default_dtype";

bool is_founding_bug(const FindingReport& report) {
  const Finding& finding = report.finding;
  return finding.stale && finding.layer == "fx-graph-cache" &&
         finding.knobs == std::vector<std::string>{"default_dtype"};
}

// The sweep opens with the knobs, so the bug is among the first cases, which no timing can change.
TEST(SlowFoundingBug, IsFoundUnaidedOnTheOldPyTorch) {
  const ScratchFolder folder;
  StalemateProcess process({"fuzz", "--torch", std::string(kOldTorch), "--backend", "inductor", "--jobs", "2", "--seed",
                            "5", "--cases", "400", "--out", folder.path()});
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
  EXPECT_TRUE(run_bare(provision_torch(kOldTorch), report->reproducer, [] { return false; }).diverges);

  const Summary summary = load_summary(folder.path()).value();
  EXPECT_TRUE(summary.vectorized);
  EXPECT_GT(summary.lines_covered, 1000);
}

}  // namespace
}  // namespace stalemate
