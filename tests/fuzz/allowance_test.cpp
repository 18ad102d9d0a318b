#include "fuzz/campaign/allowance.hpp"

#include <gtest/gtest.h>

namespace stalemate {
namespace {

constexpr int kHalfS = 1800;  // The CPU time in each half of a 30-minute campaign on two cores.

// What triage takes between two points of a campaign, if it wants nothing before the first and all it can get after.
double share_taken(int from_s, int until_s, int earlier_s = 0) {
  TriageAllowance allowance(earlier_s);
  double used_s = 0;
  for (int cpu_s = 0; cpu_s <= until_s; ++cpu_s) {
    if (allowance.after(cpu_s, used_s) > used_s && cpu_s >= from_s) ++used_s;
  }
  return used_s / (until_s - from_s);
}

TEST(TriageAllowance, IsLargeAtFirstAndCannotBeSavedUpForLater) {
  EXPECT_GT(share_taken(0, 300), 0.55);
  EXPECT_NEAR(share_taken(kHalfS, 2 * kHalfS), 0.325, 0.01);
}

TEST(TriageAllowance, DoesNotStartAfreshWhenACampaignResumes) { EXPECT_LT(share_taken(0, kHalfS, kHalfS), 0.35); }

}  // namespace
}  // namespace stalemate
