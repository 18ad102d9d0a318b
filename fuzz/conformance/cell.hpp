// One cell of the conformance matrix.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fuzz/conformance/example.hpp"
#include "reports/text/conformance.hpp"

namespace stalemate::conformance {

// What surrounds an example in its case. Cells can share a case only if they have the same setup.
struct Setup {
  std::vector<Step> opening;  // Before the first call.
  std::map<std::string, std::string> settings;
  bool fullgraph = true;  // False for a program that breaks its own graph.
};

// A knob takes each of these values in turn, and then its first again.
struct Episode {
  std::string knob;
  std::vector<std::string> values;
  bool in_context = false;  // By its context manager, and not by its setter.
};

struct Cell {
  GradedCell heading;                      // What a report says of it, but for the grade.
  std::shared_ptr<const Example> example;  // A cell of a dtype may share it with cells of knobs.
  const Setup* setup = nullptr;
  std::optional<Episode> episode;
};

// Cells that run as one case. Those of one example are next to each other.
using Batch = std::vector<const Cell*>;

}  // namespace stalemate::conformance
