// Finds the few calls of a recording that go wrong as the whole model does.
//
// Each distinct call is first tried alone, many to a graph, which finds every faulty operator in one compile. A bug
// that needs several calls together is then looked for by halves, each fed with what eager computed.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "fuzz/locate/recording.hpp"

namespace stalemate {

struct FaultyPart {
  Part part;
  std::vector<std::size_t> alike;  // The calls elsewhere in the model that are likely to go wrong too, and its own.
  FailingCase failing;             // An ordinary case.
  bool has_real_values = false;    // Plain data in the place of some of the model's own cures it.
};

class PartSearch {
 public:
  // `failing` is the model's. Once `may_go_on` is false, the search settles for what it has.
  PartSearch(ExperimentRunner& runner, const Recording& recording, const FailingCase& failing,
             std::function<bool()> may_go_on);

  // These calls are in no part from now on.
  void exclude(const std::vector<std::size_t>& calls) { excluded_.insert(calls.begin(), calls.end()); }

  // Parts that are unlike all found before. Empty if there are no more.
  std::vector<FaultyPart> next();

 private:
  [[nodiscard]] std::vector<std::size_t> open_calls() const;
  [[nodiscard]] Case case_of(const Part& part) const { return case_of_part(recording_, part, frame_).subject; }
  std::vector<Divergence> symptoms_of(const Case& subject);
  std::vector<std::size_t> accepted_by_eager(const Part& part);
  std::vector<FaultyPart> try_calls_alone();
  std::optional<Part> find_by_halves(const Part& part, int doubts);
  Part shrink(Part part);
  std::optional<FaultyPart> confirm(const Part& part, std::vector<std::size_t> alike);

  ExperimentRunner& runner_;
  const Recording& recording_;
  Divergence wanted_;
  Case frame_;
  std::function<bool()> may_go_on_;
  std::set<std::size_t> excluded_;
};

}  // namespace stalemate
