#include "fuzz/campaign/minimize.hpp"

#include <algorithm>
#include <bit>
#include <queue>
#include <utility>

#include "fuzz/run/runs_in_flight.hpp"

namespace stalemate {
namespace {

constexpr std::size_t kBits = 64;

}  // namespace

void Cover::add(CaseId id, const std::vector<Feature>& features) {
  Row& row = rows_.emplace_back(id);
  for (const Feature feature : features) {
    const auto [place, is_new] = places_.try_emplace(feature, features_.size());
    if (is_new) features_.push_back(feature);
    row.words.resize(std::max(row.words.size(), (place->second / kBits) + 1));
    row.words[place->second / kBits] |= std::uint64_t{1} << (place->second % kBits);
  }
}

std::vector<Corpus::Entry> Cover::choose() const {
  std::vector<std::uint64_t> covered((features_.size() / kBits) + 1);
  // What a row adds can only fall, so it is counted again only when it comes to the top.
  std::priority_queue<std::pair<std::size_t, std::size_t>> gains;
  for (std::size_t row = 0; row < rows_.size(); ++row) gains.emplace(features_.size(), row);

  std::vector<Corpus::Entry> chosen;
  while (!gains.empty()) {
    const std::size_t index = gains.top().second;
    gains.pop();
    const Row& row = rows_[index];
    Corpus::Entry entry{.id = row.id};
    for (std::size_t word = 0; word < row.words.size(); ++word) {
      for (std::uint64_t bits = row.words[word] & ~covered[word]; bits != 0; bits &= bits - 1)
        entry.features.push_back(features_[(word * kBits) + std::countr_zero(bits)]);
    }
    if (entry.features.empty()) continue;
    if (!gains.empty() && entry.features.size() < gains.top().first) {
      gains.emplace(entry.features.size(), index);
      continue;
    }
    for (std::size_t word = 0; word < row.words.size(); ++word) covered[word] |= row.words[word];
    chosen.push_back(std::move(entry));
  }
  return chosen;
}

void minimize(Corpus& corpus, Pool& pool, Executor executor) {
  std::vector<Corpus::Entry> queue = corpus.resumed();
  for (const CaseId id : corpus.inherited()) queue.push_back({.id = id});

  Cover cover;
  RunsInFlight<std::pair<Corpus::Entry, Case>> runs(pool);
  while (!queue.empty() || runs.in_flight() > 0) {
    for (; !queue.empty() && runs.has_room(); queue.pop_back()) {
      const std::optional<Case> subject = corpus.load(queue.back().id);
      // A process reports each line once, so only a new one tells all that a case reaches.
      if (subject)
        runs.submit(*subject, {.executor = executor, .clean_process = true, .coverage = true},
                    {queue.back(), *subject});
    }
    for (const auto& [label, case_result] : runs.collect()) {
      const auto& [entry, subject] = label;
      // What it showed before still counts, so that one which cannot run here is not lost.
      std::vector<Feature> features = features_of(subject, case_result);
      features.insert(features.end(), entry.features.begin(), entry.features.end());
      cover.add(entry.id, features);
    }
  }
  corpus.reduce_to(cover.choose());
}

}  // namespace stalemate
