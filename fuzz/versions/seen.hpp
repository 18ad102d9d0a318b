// Records how a case diverged, and holds a later run to that record.
#pragma once

#include <vector>

#include "corpus/ir/case.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

SeenDivergence seen_of(const Divergence& divergence);
std::vector<SeenDivergence> seen_in(const Judgement& judgement);

// The divergences of two runs on one version, without the details in which they differ, such as uninitialised memory.
std::vector<SeenDivergence> common_to(std::vector<SeenDivergence> first, const std::vector<SeenDivergence>& second);

// Whether one of those on record is in the same place, and went wrong in the same way.
bool is_on_record(const Divergence& divergence, const std::vector<SeenDivergence>& record);

// The first divergence that the expectation's record lacks, or null. A minor one counts only if its kind is expected.
// An expectation without a record lacks none.
const Divergence* first_unseen(const Judgement& judgement, const Expectation& expectation);

// Whether each value on record has been compared. Without a record that is every value which PyTorch specifies.
bool was_compared_where_seen(const Judgement& judgement, const Expectation& expectation);

inline bool is_as_seen(const Judgement& judgement, const Expectation& expectation) {
  return first_unseen(judgement, expectation) == nullptr;
}

}  // namespace stalemate
