// Keeps a campaign on a partial backend from losing many of its cases to refusals.
//
// The matrix of `conform` says which operators the backend accepts. Whether it also accepts an in-place write, another
// argument or dynamic shapes is learnt here, from the few cases that are allowed to try something unproved.
#pragma once

#include "fuzz/aim/attribution.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

class RefusalRisk {
 public:
  // The chance that the backend declines the case.
  [[nodiscard]] double of(const Case& subject, const Prediction& prediction) const;

  // The greatest risk that the next case may have.
  [[nodiscard]] double affordable() const;

  void begin(double risk);
  void finish(const Case& subject, const Prediction& prediction, double risk, const Judgement& judgement);

 private:
  Attribution attribution_{{.prior = 0.02, .strength = 0.85, .leak = 0.01}};
  double begun_ = 0;
  double lost_ = 0;  // With the risks of the cases in flight.
};

}  // namespace stalemate
