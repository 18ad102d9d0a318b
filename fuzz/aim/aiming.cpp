#include "fuzz/aim/aiming.hpp"

#include <array>

namespace stalemate {
namespace {

// By Stage. What is particular to an operator is mostly its decomposition, its lowering and its kernel.
constexpr std::array kSharesForOperators = {0.03, 0.06, 0.13, 0.78};
// So many candidates are turned down before twice the risk is taken.
constexpr double kPatience = 24;
constexpr double kLikelyToReach = 0.2;

}  // namespace

Aiming::Aiming(const AimOptions& options, const Catalogue& catalogue, const std::vector<FocusedFunction>& focus) {
  if (options.restricts()) restriction_.emplace(options.selection, options.supported, catalogue);
  if (options.supported) refusals_.emplace();
  if (!focus.empty()) focus_.emplace(focus, catalogue);
}

Steering Aiming::steer(const std::string& backend, Rng& rng) {
  Aim aim = restriction_ ? restriction_->aim() : Aim{};
  return focus_ ? focus_->steer(std::move(aim), backend, rng) : Steering{.aim = std::move(aim)};
}

double Aiming::fitness(const Case& subject, const Prediction& prediction, const Steering& steering,
                       int turned_down) const {
  if (restriction_ && !restriction_->admits(subject, prediction)) return 0;
  const double risk = refusals_ ? refusals_->of(subject, prediction) : 0;
  if (refusals_ && risk > refusals_->affordable() * (1 + (turned_down / kPatience))) return 0;
  return (1 - risk) * (steering.reach == nullptr ? 1 : steering.reach->chance(properties_of(subject, prediction)));
}

bool Aiming::is_aimed_at(const Case& slice) const {
  const Prediction prediction = predict(slice).value_or(Prediction{});
  return (!restriction_ || restriction_->holds_chosen(slice, prediction)) &&
         (!focus_ || focus_->chance_of_reaching(slice, prediction) > kLikelyToReach);
}

std::optional<double> Aiming::share_of(const Backend& backend) const {
  if (focus_) return focus_->share_of(backend);
  const bool chooses = restriction_ && restriction_->chooses();
  return chooses ? std::optional(kSharesForOperators.at(std::to_underlying(backend.stage))) : std::nullopt;
}

SampleFilter Aiming::sample_filter() const {
  SampleFilter filter{.seeks_suspects = !focus_};
  if (!restriction_) return filter;
  const Restriction& restriction = *restriction_;
  filter.wants = [&restriction](const std::string& function) { return restriction.wants(function); };
  filter.allows = [&restriction](const Case& subject) { return restriction.allows(subject, {}); };
  filter.dtypes = restriction.aim().dtypes;
  return filter;
}

}  // namespace stalemate
