// What one eager call shows of a user's model. Its histories are designed from that alone.
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <string>
#include <vector>

#include "corpus/ir/user_model.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

struct TensorInput {
  InputPath path;
  std::string dtype;
  Ints shape;
  bool requires_grad = false;
};

struct NumberInput {
  InputPath path;
  Scalar value;
};

// A call makes an input longer, as it does a KV cache.
struct Growth {
  std::int64_t dim = 0;
  std::int64_t size = 0;
  std::int64_t by = 0;  // Zero if there is no such input.
};

struct Survey {
  UserModel model;
  std::vector<TensorInput> tensors;
  std::vector<NumberInput> numbers;
  bool has_modules = false;  // It is a module, or reaches one.
  bool has_parameters = false;
  bool training = false;            // Some module is.
  bool draws = false;               // From PyTorch's generator.
  bool writes = false;              // To an input.
  bool differentiable = false;      // Some result requires grad.
  std::int64_t footprint = 0;       // Bytes that loading and calling it take.
  std::chrono::seconds patience{};  // How long a whole history may take in eager.
  bool keeps_state = false;         // A call changes what the model holds, as a training step does.
  Growth growth;
  std::string checksum;    // Of the modules that it imports, and of its result.
  std::string no_referee;  // Why it cannot run in float64, or empty.
};

// On the pool's device. Throws Abandoned if the pool is cancelled.
Observation run_alone(Pool& pool, Script script, std::chrono::seconds time_limit);

// Why an eager run of a model did not finish, or empty if it did.
std::string failure_of(const Ending& ending, bool with_trace);

// Or else the user's own error. Throws Abandoned if the pool is cancelled.
std::expected<Survey, std::string> survey(Pool& pool, const UserModel& model);

// The bytes of the model's own tensors, found without memory for them. Zero if the model cannot be built that way.
std::int64_t weight_of(Pool& pool, const UserModel& model);

}  // namespace stalemate
