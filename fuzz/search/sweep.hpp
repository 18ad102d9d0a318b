// The cells that one backend is put through before the search explores: each operator, each gradient and each knob.
//
// A fault in one of them would otherwise wait for its luck. Operators share a graph by the dozen, each on inputs of its
// own, so a cell costs a small part of a case. The arguments and the data are still drawn at random.
#pragma once

#include <deque>
#include <optional>

#include "corpus/tables/backends.hpp"
#include "corpus/tables/codegen.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

// The cells of one case. With Theme::operators it stands for all those of the catalogue, which CallCases goes through.
struct SweepGroup {
  Theme theme = Theme::none;
  Rows rows;
  const Knob* knob = nullptr;  // For Theme::knob, which takes one of the rows.
  bool is_scalar = false;      // The C++ for one element is written apart from that for a vector.
};

// Empty if no valid case holds any of its cells.
std::optional<Case> case_of_group(const SweepGroup& group, const std::string& backend, const Usage& usage, Rng& rng);

class Sweep {
 public:
  // It is empty for a backend whose cells the themes get through soon enough.
  Sweep(const Backend& backend, Codegen codegen, Rng& rng);

  [[nodiscard]] bool empty() const { return open_.empty(); }
  [[nodiscard]] const SweepGroup& front() const { return open_.front(); }
  void pop() { open_.pop_front(); }

  // For a group whose graph was not compared. One operator that raises loses the rest, so they come back in halves.
  void reopen(const SweepGroup& group);

 private:
  std::deque<SweepGroup> open_;
};

}  // namespace stalemate
