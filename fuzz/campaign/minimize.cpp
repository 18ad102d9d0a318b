#include "fuzz/campaign/minimize.hpp"

#include <queue>
#include <utility>

#include "fuzz/run/runs_in_flight.hpp"

namespace stalemate {

void Cover::add(CaseId id, const std::vector<Feature>& features) {
  Row& row = rows_.emplace_back(id);
  for (const Feature feature : features) {
    const auto [place, is_new] = places_.try_emplace(feature, features_.size());
    if (is_new) features_.push_back(feature);
    row.bits.resize(features_.size());
    row.bits.set(place->second);
  }
}

std::vector<Corpus::Entry> Cover::choose() const {
  boost::dynamic_bitset<> covered(features_.size());
  // What a row adds can only fall, so it is counted again only when it comes to the top.
  std::priority_queue<std::pair<std::size_t, std::size_t>> gains;
  for (std::size_t row = 0; row < rows_.size(); ++row) gains.emplace(features_.size(), row);

  std::vector<Corpus::Entry> chosen;
  while (!gains.empty()) {
    const std::size_t index = gains.top().second;
    gains.pop();
    boost::dynamic_bitset<> fresh = rows_[index].bits;
    fresh.resize(covered.size());
    fresh -= covered;
    if (fresh.none()) continue;
    if (!gains.empty() && fresh.count() < gains.top().first) {
      gains.emplace(fresh.count(), index);
      continue;
    }
    covered |= fresh;
    Corpus::Entry& entry = chosen.emplace_back(rows_[index].id);
    for (std::size_t place = fresh.find_first(); place < fresh.size(); place = fresh.find_next(place))
      entry.features.push_back(features_[place]);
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
