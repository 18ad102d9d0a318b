// Counts the cases that run each line of a campaign's focus, and teaches the guide from them.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "fuzz/run/runs_in_flight.hpp"
#include "fuzz/search/search.hpp"
#include "fuzz/versions/other_version.hpp"
#include "reports/summary.hpp"

namespace stalemate {

// An --import file may take the place of the very code that is in focus, which then never runs. Until some case has
// reached the focus, the guide therefore learns from runs without the imports.
class FocusCoverage {
 public:
  // `plain` may be null, and otherwise has the same focus. The summary gets the focus.
  FocusCoverage(const std::vector<FocusedFunction>& focus, FocusGuide& guide, OtherVersion* plain, Summary& summary);

  void enter(const Candidate& candidate, const CaseResult& case_result);

  // Brings the summary up to date.
  void take_stock();

 private:
  struct Line {
    std::size_t function = 0;
    std::string key;  // In the summary's `focus_cases`. Empty for a line that is not wanted.
  };

  // The wanted lines that the run reached.
  [[nodiscard]] std::set<const Line*> lines_of(const CaseResult& case_result) const;
  void teach(const Candidate& candidate, const CaseResult& case_result);
  bool run_without_imports(const Candidate& candidate, const CaseResult& case_result);

  FocusGuide* guide_;
  OtherVersion* plain_;
  Summary* summary_;
  std::vector<Line> lines_;
  std::optional<RunsInFlight<Candidate>> plain_runs_;
  bool is_reached_ = false;
  int cases_ = 0;
  int reached_without_imports_ = 0;
};

// Whether every function is PyTorch's own, so that a target without the imports has it too.
bool is_in_pytorch(const std::vector<FocusedFunction>& focus);

}  // namespace stalemate
