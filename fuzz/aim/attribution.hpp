// Learns which of the things that cases have lead to some outcome, such as reaching a function or being declined.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {

// A need of fuzz/blame/needs.hpp. An operator is there a second time with `also`, as in "silu" and {"a gradient"}.
using Properties = std::set<Need>;

inline constexpr std::string_view kWithGradient = "a gradient";

Properties properties_of(const Case& subject, const Prediction& prediction);

// "silu with a gradient", "a change of autocast"
std::string property_in_words(const Need& property);

// A noisy OR: each property either is a cause or is none, a cause that is present brings the outcome about with a fixed
// chance, and the outcome may also come about with no cause at all. The belief in each cause follows Bayes's rule.
class Attribution {
 public:
  struct Assumptions {
    double prior = 0;     // The belief in a property that no case has had.
    double strength = 0;  // The chance that a cause takes effect.
    double leak = 0;      // The first guess at the chance of the outcome without a cause.
  };

  explicit Attribution(Assumptions assumptions) : assumptions_(assumptions), leaked_(assumptions.leak * cases_) {}

  // Raises the belief in a property, before any case.
  void suspect(const Need& property, double belief);

  void learn(const Properties& properties, bool happened);

  [[nodiscard]] double chance(const Properties& properties) const;
  [[nodiscard]] double leak() const { return leaked_ / cases_; }

  // The properties that are believed in well above the prior, the likeliest first.
  [[nodiscard]] std::vector<std::pair<Need, double>> suspects() const;

 private:
  [[nodiscard]] double belief_in(const Need& property) const;

  Assumptions assumptions_;
  std::map<Need, double> beliefs_;
  double cases_ = 2;  // The first guess counts for this many.
  double leaked_;
};

}  // namespace stalemate
