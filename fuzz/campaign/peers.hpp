// What a shard reads of the others. It never writes in their folders, and they may be running, dead or half started.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "reports/finding.hpp"
#include "reports/summary.hpp"

namespace stalemate {

class Peers {
 public:
  // The peers are the other shards of `shared`, and whatever that folder holds itself.
  Peers(std::filesystem::path shared, std::filesystem::path own) : shared_(std::move(shared)), own_(std::move(own)) {}

  struct News {
    std::vector<std::filesystem::path> campaigns;  // All on the same target.
    std::vector<FindingReport> findings;           // Those not given before, unless they are fixed.
  };
  News look(const Summary& own);

 private:
  void add_findings(const std::filesystem::path& campaign, const Summary& own, News& news);

  std::filesystem::path shared_;
  std::filesystem::path own_;
  std::set<std::filesystem::path> given_;  // The names of findings' folders.
};

}  // namespace stalemate
