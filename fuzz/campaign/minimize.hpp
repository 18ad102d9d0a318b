// Shrinks a campaign's corpus to few cases that still show all of its features.
#pragma once

#include <unordered_map>
#include <vector>

#include <boost/dynamic_bitset.hpp>

#include "fuzz/search/corpus.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// Takes the entry that adds the most features for as long as one adds any. Each is returned with just those.
class Cover {
 public:
  void add(CaseId id, const std::vector<Feature>& features);
  [[nodiscard]] std::vector<Corpus::Entry> choose() const;

 private:
  // A case reaches thousands of lines, so each has a bit here, by its place in `features_`.
  struct Row {
    CaseId id = 0;
    boost::dynamic_bitset<> bits;
  };

  std::vector<Feature> features_;
  std::unordered_map<Feature, std::size_t> places_;
  std::vector<Row> rows_;
};

// Runs every case once, since the log has only what each was the first to show. The pool must measure coverage. Nothing
// on disk changes before the last case has run.
void minimize(Corpus& corpus, Pool& pool, Executor executor);

}  // namespace stalemate
