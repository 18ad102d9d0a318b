// The C++ model of eager semantics: it interprets a case on metadata alone.
#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "corpus/ir/case.hpp"
#include "corpus/operators/operator.hpp"
#include "harness/observation.hpp"

namespace stalemate {

// One operator that a call runs and whose effect can be seen: in a result, through a write, or as an error.
struct OperatorUse {
  const Operator* row = nullptr;
  Spelling spelling = Spelling::function;
  std::optional<DType> dtype;  // Of its first tensor operand, or else of its result.
  bool requires_grad = false;
};

struct CallPrediction {
  std::size_t step = 0;
  bool raises = false;
  bool may_raise = false;  // It runs general Python or a direct call, so eager decides.
  std::vector<Value> results;
  std::vector<OperatorUse> live;
  bool can_run_backward = false;  // No write can have spoilt a tensor that autograd saved.
};

using Prediction = std::vector<CallPrediction>;  // One for each Call.

// What eager will do with a well-formed case, or why the case is not valid: eager would refuse it, PyTorch leaves its
// result open, or the model cannot tell.
std::expected<Prediction, std::string> predict(const Case& subject);

// Well-formed, and accepted by the model. Of a user's model, only the history is looked at.
bool is_valid(const Case& subject);

// Where an eager run departs from the prediction, or nothing if it went as predicted.
std::optional<std::string> find_surprise(const Prediction& prediction, const Observation& eager);

}  // namespace stalemate
