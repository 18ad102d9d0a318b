// Which cells share a case.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "fuzz/conformance/cell.hpp"

namespace stalemate::conformance {

// The items of each key, in the order of their first appearance.
template <class Item>
std::vector<std::vector<Item>> grouped_by(const std::vector<Item>& items, const auto& key_of) {
  std::vector<std::vector<Item>> groups;
  std::map<decltype(key_of(items.front())), std::size_t> places;
  for (const Item& item : items) {
    const auto [place, is_new] = places.try_emplace(key_of(item), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(item);
  }
  return groups;
}

// Every cell is in one batch, among cells that go through the same history.
std::vector<Batch> plan_batches(const Batch& cells);

// At most so many parts of about equal size. The cells of one example stay together.
std::vector<Batch> split_batch(const Batch& cells, std::size_t parts);

std::size_t count_examples(const Batch& cells);

}  // namespace stalemate::conformance
