// How much of a campaign's CPU triage may use.
#pragma once

#include <algorithm>
#include <utility>

namespace stalemate {

// Up to three tenths of it. Early on nearly every divergence is a new bug and someone is watching, so triage gets more
// for a while. Little of what it leaves unused is saved up, or a quiet start would let it take over later.
class TriageAllowance {
 public:
  // A resumed campaign has had its head start, or part of it.
  explicit TriageAllowance(double earlier_cpu_s = 0)
      : head_start_s_(std::max(kHeadStartS - (kEarlyShare * earlier_cpu_s), kMostSavedS)) {}

  // The most that triage may have used by now in this run.
  double after(double campaign_cpu_s, double triage_cpu_s) {
    const double earned_s = (kShare * campaign_cpu_s) + std::min(kEarlyShare * campaign_cpu_s, head_start_s_);
    allowed_s_ = std::min(allowed_s_ + earned_s - std::exchange(earned_s_, earned_s), triage_cpu_s + kMostSavedS);
    return allowed_s_;
  }

 private:
  static constexpr double kShare = 0.3;
  static constexpr double kEarlyShare = 0.3;
  static constexpr double kHeadStartS = 300;
  static constexpr double kMostSavedS = 45;  // Enough for a few findings in a row.

  double head_start_s_;
  double earned_s_ = 0;
  double allowed_s_ = 0;
};

}  // namespace stalemate
