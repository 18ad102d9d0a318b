// Decides which case to run next, and learns from each that has run.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "fuzz/aim/aiming.hpp"
#include "fuzz/calls/call_cases.hpp"
#include "fuzz/generation/rng.hpp"
#include "fuzz/generation/usage.hpp"
#include "fuzz/search/backend_shares.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/search/mutation_rounds.hpp"
#include "fuzz/search/novelty.hpp"
#include "fuzz/search/path_shares.hpp"
#include "fuzz/search/sweep.hpp"
#include "reports/finding.hpp"

namespace stalemate {

// See CampaignOptions for each.
struct SearchOptions {
  std::filesystem::path folder;
  std::uint64_t seed = 0;
  std::optional<std::string> backend;
  std::optional<Path> path;
  Executor executor = Executor::fast;
  bool guided = true;
  std::vector<Case> seeds;
  Aiming* aiming = nullptr;  // Null for a campaign that is aimed at nothing.
  bool sweeps = false;
};

struct Candidate {
  Case subject;
  Prediction prediction;
  Executor executor = Executor::fast;
  bool is_mutant = false;      // Of the parent that libFuzzer has chosen.
  std::optional<Theme> theme;  // Of a case that was drawn anew.
  double refusal_risk = 0;
  std::optional<SweepGroup> swept;
  // The shares that its CPU counts against, with what was spent on screening for it.
  std::string route;
  Path path = Path::compile;
  double screening_cpu_s = 0;
};

class Search {
 public:
  // The parent picker must have been started. `cases_so_far` keeps a resumed campaign from making the same cases again.
  Search(SearchOptions options, const TargetInfo& target, std::int64_t cases_so_far);

  // From now on, cases are drawn from the catalogue too, and a sweep begins if one is asked for. Both must outlive the
  // search.
  void use_catalogue(Pool& pool, const Catalogue& catalogue, GivesUp gives_up);

  Candidate next(const CallBacklog& backlog = {});
  void learn(const Candidate& candidate, const CaseResult& case_result);

  // From now on, cases that have what this finding needs are seldom chosen.
  void learn(const FindingReport& report);

  // Takes as parents the cases of another campaign that show something new here. Returns how many there were.
  std::int64_t follow(const std::filesystem::path& campaign);

  // Whether this backend, or else any, has cells left that come before exploring.
  [[nodiscard]] bool is_sweeping(std::optional<std::string_view> backend = {}) const;

  [[nodiscard]] const Corpus& corpus() const { return corpus_; }

 private:
  [[nodiscard]] bool is_focused() const { return options_.aiming != nullptr && options_.aiming->focus() != nullptr; }
  void begin_sweeps(const Catalogue& catalogue);
  std::optional<Candidate> next_seed();
  [[nodiscard]] Path next_path() const;
  std::optional<Case> next_parent(Path path, const std::string& backend);
  Candidate draw_anywhere(const CallBacklog& backlog);
  std::optional<Candidate> draw(Path path, const std::string& backend, const CallBacklog& backlog);
  std::optional<Candidate> admitted(std::optional<Case> subject, const std::string& backend);
  std::optional<Candidate> draw_calls(GeneratorOptions plan, const CallBacklog& backlog);
  std::optional<Candidate> most_novel(Path path, GeneratorOptions plan, std::optional<Case> parent);
  std::optional<Candidate> draw_swept(const std::string& backend);
  void choose_kernels(Case& subject);
  double fitness(const Case& subject, const Prediction& prediction);
  [[nodiscard]] double repeat_penalty(const Case& subject) const;

  SearchOptions options_;
  TargetInfo target_;
  Rng rng_;
  Corpus corpus_;
  BackendShares shares_;
  PathShares paths_;
  std::size_t seeds_used_ = 0;
  MutationRounds rounds_;
  double stall_rate_ = 0;  // The share of recent cases that showed nothing new.
  Novelty novelty_;
  Steering steering_;                                        // For the case that is being drawn.
  int turned_down_ = 0;                                      // Candidates for that case.
  Codegen codegen_ = Codegen::cpp;                           // For that case too.
  std::map<std::pair<std::string, Codegen>, Sweep> sweeps_;  // By backend.
  std::optional<CallCases> calls_;
  std::map<std::string, Usage> usage_;      // By route.
  std::vector<std::vector<Need>> avoided_;  // The needs of each cause that has been met.
};

}  // namespace stalemate
