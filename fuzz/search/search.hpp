// Decides which case to run next, and learns from each that has run.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/generation/rng.hpp"
#include "fuzz/generation/usage.hpp"
#include "fuzz/search/backend_shares.hpp"
#include "fuzz/search/corpus.hpp"
#include "fuzz/search/novelty.hpp"
#include "fuzz/search/path_shares.hpp"

namespace stalemate {

struct Candidate {
  Case subject;
  Prediction prediction;
  Executor executor = Executor::fast;
};

class Search {
 public:
  // The scheduler must have been started. `cases_so_far` keeps a resumed campaign from making the same cases again.
  Search(const CampaignOptions& options, const TargetInfo& target, std::int64_t cases_so_far);

  Candidate next();
  void learn(const Candidate& candidate, const CaseResult& case_result);

  // From now on, cases that have what this finding needs are less welcome.
  void learn(const FindingReport& report);

  // Takes as parents the cases of another campaign that show something new here. Returns how many there were.
  std::int64_t follow(const std::filesystem::path& campaign);

  [[nodiscard]] const Corpus& corpus() const { return corpus_; }

 private:
  struct Avoided {
    std::vector<std::string> ops;
    std::vector<std::string> knobs;
  };

  std::optional<Candidate> next_seed();
  [[nodiscard]] Path next_path() const;
  std::optional<Case> next_parent(Path path, const std::string& backend);
  Candidate most_novel(Path path);
  [[nodiscard]] double welcome(const Case& subject) const;

  const CampaignOptions* options_;
  TargetInfo target_;
  Rng rng_;
  Corpus corpus_;
  BackendShares shares_;
  PathShares paths_;
  std::size_t seeds_used_ = 0;
  std::deque<CaseId> parents_;
  double barren_ = 0;  // The share of recent cases that showed nothing new.
  Novelty novelty_;
  std::map<std::string, Usage> usage_;  // By route.
  std::vector<Avoided> avoided_;
};

}  // namespace stalemate
