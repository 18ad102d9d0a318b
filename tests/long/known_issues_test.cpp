// How every shipped known issue is recognised.
#include "tests/support/known_issues.hpp"

#include <gtest/gtest.h>

#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

TEST(AllKnownIssues, MatchTheirOwnCauseAndNoOther) {
  for (const std::string& name : regression_names()) expect_own_cause_alone(name);
}

TEST(AllKnownIssues, DoNotHideAGrossFaultInAnOperatorThatTheyNeed) {
  int tried = 0;
  for (const std::string& name : regression_names()) tried += expect_gross_fault_to_be_new(name);
  RecordProperty("tried", tried);
  EXPECT_GT(tried, 40);
}

TEST(Hang, IsAFindingOfACampaign) {
  const ScratchFolder folder;
  const Completed run = run_stalemate({"fuzz", "--import=tests/fuzz/faults/backends.py", "--backend=never_returns",
                                       "--cases=1", "--fail-on-new", "--out", folder.path()});
  EXPECT_EQ(run.exit_code, 1) << run.err;
  EXPECT_EQ(load_findings(folder.path()).reports.at(0).finding.kind, Kind::hang);
}

}  // namespace
}  // namespace stalemate
