#include "fuzz/search/path_shares.hpp"

#include <algorithm>
#include <map>

#include "corpus/tables/delivery.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

constexpr double kShare = 0.12;
// The first case of a path may cost this much of what the search has used, whatever the other paths have had.
constexpr double kFirstCaseShare = 0.1;
// Someone is watching for the first findings, and AOTInductor's first compile costs as much as a dozen cases.
constexpr std::chrono::minutes kClosedAtFirst{1};

struct Usual {
  double weight = 1;      // By how much people deploy it. Tracing is deprecated, and NativeRT hardly released.
  double case_cpu_s = 1;  // The first guess.
};

Usual usual_for(Path path) {
  static const std::map<Path, Usual> table = {{Path::aoti, {12, 8}},
                                              {Path::exported, {4, 0.5}},
                                              {Path::precompile, {3, 2}},
                                              {Path::nativert, {1, 0.5}},
                                              {Path::jit_trace, {0.4, 0.5}}};
  return table.at(path);
}

}  // namespace

PathShares::PathShares(std::optional<Path> only, const TargetInfo& target, Clock::time_point now)
    : only_(only), opens_(now + kClosedAtFirst) {
  for (const Delivery& delivery : all_deliveries()) {
    if (delivery.path != Path::compile && !why_unavailable(target, {.path = delivery.path})) {
      accounts_.push_back({.path = delivery.path, .case_cpu_s = usual_for(delivery.path).case_cpu_s});
    }
  }
}

Path PathShares::next(Clock::time_point now) const {
  if (only_) return *only_;
  if (now < opens_ || accounts_.empty()) return Path::compile;
  double committed_s = 0;
  for (const Account& account : accounts_) committed_s += account.committed_s();
  const Account& poorest = std::ranges::min(accounts_, {}, [](const Account& account) {
    return (account.committed_s() + account.case_cpu_s) / usual_for(account.path).weight;
  });
  return committed_s + poorest.case_cpu_s <= kShare * total_cpu_s_ ? poorest.path : Path::compile;
}

std::optional<Path> PathShares::untried(Clock::time_point now) const {
  if (only_ || now < opens_) return std::nullopt;
  const auto found = std::ranges::find_if(accounts_, [this](const Account& account) {
    return account.committed_s() == 0 && account.case_cpu_s <= kFirstCaseShare * total_cpu_s_;
  });
  return found == accounts_.end() ? std::nullopt : std::optional(found->path);
}

PathShares::Account* PathShares::find(Path path) {
  const auto found = std::ranges::find(accounts_, path, &Account::path);
  return found == accounts_.end() ? nullptr : &*found;
}

bool PathShares::close(Path path) {
  std::erase_if(accounts_, [&](const Account& account) { return account.path == path; });
  return !only_;
}

void PathShares::begin(Path path) {
  if (Account* account = find(path)) ++account->in_flight;
}

void PathShares::finish(Path path, double cpu_s) {
  total_cpu_s_ += cpu_s;
  Account* account = find(path);
  if (account == nullptr) return;
  --account->in_flight;
  account->cpu_s += cpu_s;
  account->case_cpu_s += (cpu_s - account->case_cpu_s) / 10;
}

}  // namespace stalemate
