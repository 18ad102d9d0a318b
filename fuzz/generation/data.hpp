// Random tensors and Python numbers.
#pragma once

#include <cstdint>
#include <vector>

#include "corpus/operators/chooser.hpp"
#include "fuzz/generation/swarm_config.hpp"

namespace stalemate {

struct DataRequest {
  DType dtype = DType::float32;
  std::int64_t elements = 1;
  DataStyle style = DataStyle::exact;
  Domain domain = Domain::any;
  std::int64_t bound = 0;
};

std::vector<Number> draw_values(Rng& rng, const DataRequest& request);

// A Python bool, int or float: see Chooser::scalar.
Operand draw_scalar(Rng& rng, DType like, Domain domain, DataStyle style);

// The layouts that suit a tensor, contiguous first.
std::vector<Layout> layouts_for(const TensorSpec& tensor);

bool within(const Bounds& bounds, Domain domain, std::int64_t bound = 0);

// A bool, an int or a float, from one variant to another. Anything else gives None.
template <class To, class From>
To as_number(const From& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return None{};
}

}  // namespace stalemate
