// The cases that showed something new, in DIR/corpus/, with the features that each was the first to show.
//
// The features are in a log, one line for each case, so that a resumed campaign need not run the corpus again. Each
// PyTorch version has a log of its own, because lines differ between versions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "fuzz/search/parent_picker.hpp"

namespace stalemate {

class Corpus {
 public:
  struct Entry {
    CaseId id = 0;
    std::vector<Feature> features;
  };

  // Takes up what an earlier run left in the folder, which the caller has locked. Of the other versions, all but the
  // latest few are removed.
  Corpus(const std::filesystem::path& campaign, std::string_view torch_version);

  // Keeps the case if any of its features is new, and returns how many are.
  std::size_t offer(CaseId id, const Case& subject, const std::vector<Feature>& features);

  // The cases that another campaign's corpus has gained since the last call, if they show something new here. Its
  // files stay where they are, and it may be running.
  std::vector<Entry> follow(const std::filesystem::path& campaign);

  // Copies those cases instead.
  void absorb(const std::filesystem::path& campaign);

  // These entries become the whole corpus, and the files of other cases and other versions go.
  void reduce_to(const std::vector<Entry>& kept);

  // Nothing if its file has been removed or damaged since.
  [[nodiscard]] std::optional<Case> load(CaseId id) const;

  [[nodiscard]] const std::vector<Entry>& resumed() const { return resumed_; }

  // The cases that only other versions have run. What they cover here is unknown, but they are still good parents.
  [[nodiscard]] const std::vector<CaseId>& inherited() const { return inherited_; }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t lines() const { return lines_; }

 private:
  [[nodiscard]] std::filesystem::path log_in(const std::filesystem::path& folder) const;
  [[nodiscard]] std::vector<std::filesystem::path> other_logs() const;
  std::vector<Feature> learn(const std::vector<Feature>& features);
  void inherit();
  void remove_cases_but(const std::unordered_set<CaseId>& kept) const;

  std::filesystem::path folder_;
  std::string version_;
  std::ofstream log_;
  std::vector<Entry> resumed_;
  std::vector<CaseId> inherited_;
  std::unordered_set<Feature> seen_;
  std::map<std::filesystem::path, std::streamoff> followed_;        // How far the log in each folder has been read.
  std::unordered_map<CaseId, const std::filesystem::path*> homes_;  // Of followed cases: keys of the above.
  std::int64_t size_ = 0;
  std::int64_t lines_ = 0;
};

}  // namespace stalemate
