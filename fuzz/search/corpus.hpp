// The cases that showed something new, in DIR/corpus/, with the features that each was the first to show.
//
// The features are in a log, one line for each case, so that a resumed campaign need not run the corpus again. Each
// PyTorch version has a log of its own, because lines differ between versions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "fuzz/search/scheduler.hpp"

namespace stalemate {

class Corpus {
 public:
  struct Entry {
    CaseId id = 0;
    std::vector<Feature> features;
  };

  // Takes up what an earlier run left in the folder.
  Corpus(const std::filesystem::path& campaign, std::string_view torch_version);

  // Keeps the case if any of its features is new, and returns how many are.
  std::size_t offer(CaseId id, const Case& subject, const std::vector<Feature>& features);

  // Nothing if its file has been removed or damaged since.
  [[nodiscard]] std::optional<Case> load(CaseId id) const;

  [[nodiscard]] const std::vector<Entry>& resumed() const { return resumed_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t lines() const { return lines_; }

 private:
  [[nodiscard]] std::filesystem::path file_of(CaseId id) const;
  std::vector<Feature> learn(const std::vector<Feature>& features);

  std::filesystem::path folder_;
  std::filesystem::path log_file_;
  std::ofstream log_;
  std::vector<Entry> resumed_;
  std::unordered_set<Feature> seen_;
  std::int64_t size_ = 0;
  std::int64_t lines_ = 0;
};

}  // namespace stalemate
