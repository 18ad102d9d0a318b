// All that aims a campaign: its restriction, its backend's refusals and its focus, as one answer for the search.
#pragma once

#include <optional>

#include "fuzz/aim/focus_guide.hpp"
#include "fuzz/aim/refusal_risk.hpp"
#include "fuzz/aim/restriction.hpp"
#include "fuzz/calls/sample_supply.hpp"

namespace stalemate {

struct AimOptions {
  conformance::Selection selection;
  std::optional<Conformance> supported;
  FocusRequest focus;

  [[nodiscard]] bool restricts() const { return !selection.ops.empty() || !selection.dtypes.empty() || supported; }
  [[nodiscard]] bool empty() const { return !restricts() && focus.empty(); }
};

class Aiming {
 public:
  // The catalogue must outlive it. Throws InputError if the options leave nothing to generate.
  Aiming(const AimOptions& options, const Catalogue& catalogue, const std::vector<FocusedFunction>& focus);

  Steering steer(const std::string& backend, Rng& rng);

  // What a candidate's score is multiplied by. It is 0 for one that must not run. The more candidates have been
  // `turned_down` for one place, the more risk of a refusal is taken.
  [[nodiscard]] double fitness(const Case& subject, const Prediction& prediction, const Steering& steering,
                               int turned_down) const;

  // Whether a part of a case still holds what the campaign is aimed at.
  [[nodiscard]] bool is_aimed_at(const Case& slice) const;

  // Its part of the CPU, if that is not the usual one.
  [[nodiscard]] std::optional<double> share_of(const Backend& backend) const;

  // It refers to this object.
  [[nodiscard]] SampleFilter sample_filter() const;

  // Null for a campaign without one.
  [[nodiscard]] FocusGuide* focus() { return focus_ ? &*focus_ : nullptr; }
  [[nodiscard]] RefusalRisk* refusals() { return refusals_ ? &*refusals_ : nullptr; }

 private:
  std::optional<Restriction> restriction_;
  std::optional<RefusalRisk> refusals_;
  std::optional<FocusGuide> focus_;
};

}  // namespace stalemate
