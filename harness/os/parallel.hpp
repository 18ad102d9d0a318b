// Runs the rounds of a loop on several threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

namespace stalemate {

// Calls `work` with each index below `count`, in order of beginning. A thread whose call throws takes no further index,
// and the exception is rethrown once all have ended.
template <class Work>
void for_each_index(std::size_t count, int threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  for (; threads > 0; --threads) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace stalemate
