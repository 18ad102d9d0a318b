#include "fuzz/search/backend_shares.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "corpus/tables/backends.hpp"

namespace stalemate {
namespace {

// "Lately" is about this many CPU seconds.
constexpr double kMemoryS = 120;
// Yield is a noisy guide, so a share stays within this factor of the usual one.
constexpr double kMostSwing = 2;
// A sweep finds faults that nothing else is sure to, whatever it has yielded so far.
constexpr double kSweepFactor = 2.5;

}  // namespace

BackendShares::BackendShares(const std::optional<std::string>& only, bool adaptive) : adaptive_(adaptive) {
  for (const Backend& row : stock_backends() | std::views::reverse)
    accounts_.push_back({.backend = std::string(row.name), .usual_share = row.cpu_share, .case_cpu_s = row.case_cpu_s});
  if (only) accounts_ = {{.backend = *only}};
}

BackendShares::Account* BackendShares::find(const std::string& backend) {
  const auto found = std::ranges::find(accounts_, backend, &Account::backend);
  return found == accounts_.end() ? nullptr : &*found;
}

double BackendShares::share_of(const Account& account) const {
  if (account.is_sweeping) return kSweepFactor * account.usual_share;
  double yield = 0;
  double cpu_s = 0;
  for (const Account& any : accounts_) {
    yield += any.recent_yield;
    cpu_s += any.recent_cpu_s;
  }
  if (!adaptive_ || is_aimed_ || yield == 0 || account.recent_cpu_s == 0) return account.usual_share;
  const double relative = (account.recent_yield / account.recent_cpu_s) / (yield / cpu_s);
  return account.usual_share * std::clamp(std::sqrt(relative), 1 / kMostSwing, kMostSwing);
}

const std::string& BackendShares::next() const {
  return std::ranges::min_element(accounts_, {},
                                  [this](const Account& account) {
                                    return account.progress + ((account.in_flight + (is_aimed_ ? 1 : 0)) *
                                                               account.case_cpu_s / share_of(account));
                                  })
      ->backend;
}

void BackendShares::set_share(const std::string& backend, double share) {
  is_aimed_ = true;
  Account* account = find(backend);
  if (account == nullptr) return;
  // One that has turned out better than it seemed need not wait for what it used at its old share.
  const double least = std::ranges::min(accounts_ | std::views::transform(&Account::progress));
  if (share > account->usual_share)
    account->progress = least + ((account->progress - least) * account->usual_share / share);
  account->usual_share = share;
}

void BackendShares::set_sweeping(const std::string& backend, bool is_sweeping) {
  if (Account* account = find(backend)) account->is_sweeping = is_sweeping;
}

bool BackendShares::close(const std::string& backend) {
  std::erase_if(accounts_, [&](const Account& account) { return account.backend == backend; });
  return !accounts_.empty();
}

void BackendShares::begin(const std::string& backend) {
  if (Account* account = find(backend)) ++account->in_flight;
}

void BackendShares::finish(const std::string& backend, double cpu_s) {
  Account* account = find(backend);
  if (account == nullptr) return;
  --account->in_flight;
  account->progress += cpu_s / share_of(*account);
  account->case_cpu_s += (cpu_s - account->case_cpu_s) / 20;
  const double kept = std::exp(-cpu_s / kMemoryS);
  for (Account& any : accounts_) {
    any.recent_cpu_s *= kept;
    any.recent_yield *= kept;
  }
  account->recent_cpu_s += cpu_s;
}

void BackendShares::reward(const std::string& backend, double yield) {
  if (Account* account = find(backend)) account->recent_yield += yield;
}

}  // namespace stalemate
