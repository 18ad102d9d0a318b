// Extends a case's history with calls, each after a change that the program may depend on.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/variation.hpp"
#include "oracles/reference/timeline.hpp"

namespace stalemate {

class HistoryWriter {
 public:
  // Throws Invalid unless the history so far is valid. The program must not change while the writer lives.
  HistoryWriter(Case& subject, const SwarmConfig& swarm, Rng& rng);

  // For a history with no call yet. The call must be valid; a variation of it may take its place.
  void open(const Call& call);

  // Adds a few episodes, fewer for a long program, and then calls that should need no compile.
  void extend();

  // Adds a backward pass to the latest call, if it can have one.
  void write_backward();

  // The steps that lead to a call, and the call.
  struct Move {
    std::vector<Step> steps;
    Call call;
  };

  // One thing that changes, and how many times in a row it does. A second change is the first that a graph compiled
  // with automatic dynamic shapes or floats has to get right, and a second value is what a partial cache key confuses.
  struct Episode {
    std::function<bool(Move&)> change;
    int times = 1;
  };

  // The episodes in the table of themes.
  Episode of_themes_knob();
  Episode of_python_values();
  Episode of_sizes();
  Episode of_layouts();
  Episode of_aliasing();
  Episode of_contexts();
  Episode of_module();
  Episode of_twin();

 private:
  bool play(const Episode& episode);
  Episode choose_episode();
  Episode repeated(CallChange change, int times);
  Episode of_arguments(CallChange change, int most_times);
  const Knob& choose_knob();
  std::function<void(Move&, const SetKnob&)> way_to_set(const Knob& knob);
  Episode of_knob(const Knob& knob);
  Episode of_slot(const Slot& slot);
  void add_cache_step(Move& move);
  [[nodiscard]] std::string value_of(const Knob& knob, const Call& call) const;
  bool make(const Move& move);
  bool take(const std::vector<Step>& steps);
  void note(const Step& step);

  Case* subject_;
  const SwarmConfig* swarm_;
  Rng* rng_;
  Timeline timeline_;
  std::set<Family> families_;
  bool is_long_;
  Call latest_;
  std::map<std::string, std::string> knobs_;  // Those that setters have changed.
  std::map<Name, Argument> slots_;            // Those that steps have changed.
  int calls_ = 0;
};

}  // namespace stalemate
