// The cells that one backend is put through before the search explores: each operator, optional argument, gradient,
// knob, kind of guard and row of general Python.
//
// A fault in one of them would otherwise wait for its luck. Each goes to the cheapest backend that has the code at
// risk. Operators share a graph by the dozen, each on inputs of its own, so a cell costs a small part of a case.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "corpus/calls/catalogue.hpp"
#include "corpus/python/row.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/codegen.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

// The cells of one case. At most one of the three lists has any, and without any it is a case of the theme.
struct SweepGroup {
  Theme theme = Theme::none;
  Rows rows;
  std::vector<const Callable*> functions;  // Under Theme::gradients their gradients, and otherwise their options too.
  std::vector<const PythonRow*> python;
  const Knob* knob = nullptr;  // For Theme::knob, which takes one of the rows.
  std::map<std::string, std::string> settings;
};

// Empty if no valid case holds any of its cells. CallCases makes the case of a group of functions.
std::optional<Case> case_of_group(const SweepGroup& group, const std::string& backend, const Usage& usage, Rng& rng);

class Sweep {
 public:
  // It is empty for a backend whose cells the themes get through soon enough. The catalogue must outlive it.
  Sweep(const Backend& backend, Codegen codegen, const Catalogue& catalogue, Rng& rng);

  [[nodiscard]] bool empty() const { return open_.empty(); }
  SweepGroup take();

  // For a group that was not compared. One cell that raises or is declined loses the rest, so they come back in halves.
  void reopen(const SweepGroup& group);

 private:
  std::deque<SweepGroup> open_;
};

}  // namespace stalemate
