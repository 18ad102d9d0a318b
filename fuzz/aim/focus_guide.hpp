// Steers a campaign towards the lines of its focus, by what coverage shows of the cases that reach them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "corpus/tables/backends.hpp"
#include "fuzz/aim/attribution.hpp"
#include "fuzz/generation/aim.hpp"
#include "fuzz/generation/rng.hpp"
#include "harness/focus.hpp"
#include "harness/observation.hpp"

namespace stalemate {

// How one case is to be drawn.
struct Steering {
  Aim aim;
  std::vector<const Callable*> functions;  // For direct calls. Empty: any.
  std::map<std::string, std::string> settings;
  const Attribution* reach = nullptr;  // Foretells whether a case reaches the function whose turn it is.
};

class FocusGuide {
 public:
  FocusGuide(std::vector<FocusedFunction> functions, const Catalogue& catalogue);

  // Narrows `aim` to one of the functions, which take turns.
  Steering steer(Aim aim, const std::string& backend, Rng& rng);

  // At times, a case to mutate: a cheap one that reached a line which few have.
  std::optional<Case> parent(const std::string& backend, Rng& rng) const;

  // Its part of the CPU, beside that of the other backends.
  [[nodiscard]] double share_of(const Backend& backend) const;

  // `theme` is empty for a mutant.
  void learn(const Case& subject, const Prediction& prediction, std::optional<Theme> theme, const Observation& compiled,
             double cpu_s, bool diverges);

  // The chance that the case reaches some function of the focus.
  [[nodiscard]] double chance_of_reaching(const Case& subject, const Prediction& prediction) const;

  // Whether the delivery paths other than compile may reach it.
  [[nodiscard]] bool suits_paths() const;

  // What the cases that reach this function have been seen to need, in words.
  [[nodiscard]] std::vector<std::string> reached_by(std::size_t function) const;

 private:
  // Steps that reached the focus, and the CPU that was spent on trying.
  struct Yield {
    double steps = 0;
    double cpu_s = 0;
  };

  // The share of recent cases, mutants aside, that reached the focus.
  struct FreshReach {
    double share = 0;
    int cases = 0;
  };

  struct FunctionState {
    std::map<Need, double> hints;
    std::map<Theme, double> theme_hints;
    std::map<std::string, Attribution> reach;  // By route.
    int turns = 0;
    int cases = 0;  // Those that reached it.
  };

  struct Parent {
    std::shared_ptr<const Case> subject;
    double cpu_s = 0;
  };

  struct LineState {
    std::size_t function = 0;
    bool wanted = false;
    int cases = 0;
    std::map<std::string, std::vector<Parent>> parents;  // By backend.
  };

  static Attribution& reach_of(FunctionState& function, const std::string& route);
  void favour(Steering& steering, const Need& property, double belief, Rng& rng) const;
  void weigh_themes(Aim& aim, const std::string& backend) const;

  std::vector<FocusedFunction> focus_;
  const Catalogue* catalogue_;
  std::multimap<std::string, const Callable*> callables_;  // By operator.
  std::vector<FunctionState> functions_;
  std::vector<LineState> lines_;
  std::map<std::string, Yield> backends_;
  std::map<std::pair<std::string, Theme>, Yield> themes_;
  std::map<std::string, FreshReach> fresh_;  // By backend.
};

}  // namespace stalemate
