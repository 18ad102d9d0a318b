// The source of every random choice: RapidCheck's splittable generator, drawn from in sequence.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include <rapidcheck/Gen.h>
#include <rapidcheck/Random.h>

namespace stalemate {

// Unlike rc::gen::exec it keeps no record of the draws, which would serve only to shrink them, and badly. Cases are
// shrunk by the reducer's edits: see shrinking.hpp.
class Rng {
 public:
  explicit Rng(const rc::Random& random) : random_(random) {}

  // At the nominal size, because RapidCheck's ranges narrow at smaller ones.
  template <class T>
  T roll(const rc::Gen<T>& generator) {
    return generator(random_.split(), rc::kNominalSize).value();
  }

  // From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return high <= low ? low
                       : low + static_cast<std::int64_t>(random_.next() % static_cast<std::uint64_t>(high - low + 1));
  }

  std::size_t below(std::size_t count) { return between(0, static_cast<std::int64_t>(count) - 1); }
  double fraction() { return static_cast<double>(random_.next() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

  template <class Range>
  decltype(auto) pick(Range& options) {
    return *std::next(std::begin(options), static_cast<std::ptrdiff_t>(below(std::size(options))));
  }

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return pick(options);
  }

  // An index, in proportion to its weight. With no positive weight it is the size.
  std::size_t weighted(const std::vector<double>& weights) {
    double total = 0;
    for (const double weight : weights) total += weight;
    double left = fraction() * total;
    for (std::size_t index = 0; index < weights.size(); ++index) {
      left -= weights[index];
      if (left < 0) return index;
    }
    return weights.size();
  }

  // At least one weight must be positive.
  template <class T>
  T weighted(std::initializer_list<std::pair<double, T>> options) {
    std::vector<double> weights;
    for (const auto& option : options) weights.push_back(option.first);
    return std::next(options.begin(), static_cast<std::ptrdiff_t>(weighted(weights) % options.size()))->second;
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count)]);
  }

 private:
  rc::Random random_;
};

}  // namespace stalemate
