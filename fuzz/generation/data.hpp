// Random tensors and Python numbers.
#pragma once

#include <cstdint>
#include <vector>

#include "corpus/ir/user_model.hpp"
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
Scalar draw_scalar(Rng& rng, DType like, Domain domain, DataStyle style);

// The layouts that suit a tensor, contiguous first.
std::vector<Layout> layouts_for(const TensorSpec& tensor);

bool within(const Bounds& bounds, Domain domain, std::int64_t bound = 0);

// A Python bool, int or float.
template <class Variant>
bool is_number(const Variant& value) {
  return std::holds_alternative<bool>(value) || std::holds_alternative<std::int64_t>(value) ||
         std::holds_alternative<double>(value);
}

}  // namespace stalemate
