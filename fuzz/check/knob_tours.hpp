// Series of calls with the same inputs, between which knobs change. They cover every knob but the seed.
#pragma once

#include <string>
#include <vector>

#include "corpus/ir/case.hpp"

namespace stalemate {

// A call for each entry, with these knobs off their starting values.
using KnobStates = std::vector<std::vector<SetKnob>>;

struct KnobTour {
  std::string title;
  KnobStates calls;
  double weight = 0;     // The greatest among its knobs.
  bool returns = false;  // It starts with its knobs changed, and puts them back.
};

std::vector<KnobTour> knob_tours();

// The calls, and the setters before each. A knob that has a context is changed by that.
std::vector<Step> steps_through(const KnobStates& calls);

}  // namespace stalemate
