// What the oracles say of a case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "corpus/ir/program.hpp"

namespace stalemate {

// In order of precedence: a step's kind is the first that applies.
enum class Kind : std::uint8_t {
  structure,
  dtype,
  shape,
  device,
  requires_grad,
  value,
  gradient,
  mutation,
  aliasing,
  state_leak,
  exception,
  crash,
  hang,
  strides,
  missed_error,
};

enum class Severity : std::uint8_t { silent, loud, minor };

std::string_view name_of(Kind kind);  // With hyphens: "requires-grad".
Severity severity_of(Kind kind);

// What the failed check compares. A `mutation`, say, can be a difference in elements, in shape or in a Python value.
enum class Property : std::uint8_t {
  python_value,  // The type or repr, which covers a container's length and a tensor against anything else.
  dtype,
  shape,
  device,
  requires_grad,
  elements,
  shares_memory,  // Whether `path` and `other_path` share a storage.
  strides,        // Of the dimensions longer than 1.
  raises,
  finishes,
};

// An element differs if |compiled - eager| > atol + rtol * |eager|, or if only one of them is NaN.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

struct DifferingElement {
  Ints index;
  std::string eager;
  std::string compiled;
  std::string referee;  // Empty without one.
};

struct ElementReport {
  Tolerance tolerance;  // One that rounding stays within and the bug does not.
  std::int64_t total = 0;
  bool sampled = false;  // The elements are those of a sample, and so are their indices: see TensorData.
  std::int64_t differing = 0;
  std::vector<DifferingElement> worst;  // A few, the worst first.
  std::optional<double> eager_error;    // The greatest absolute error against the float64 referee.
  std::optional<double> compiled_error;
};

// The concrete check that failed. A reproducer asserts just this.
struct Divergence {
  Kind kind = Kind::value;
  std::size_t step = 0;
  Property property = Property::elements;
  std::string path;  // Empty for `raises` and `finishes`.
  std::string other_path;
  std::string eager;  // What each side showed, in a few words: "torch.float64", "RuntimeError: ...".
  std::string compiled;
  std::string symptom;  // For a loud kind, what tells it from others: "AssertionError in _inductor/ir.py:realize".
  std::optional<ElementReport> elements;
};

enum class Reason : std::uint8_t {
  not_compiled,  // The call ran eagerly, so agreement would prove nothing.
  eager_failed,  // The reference crashed, hung or raised outside a step.
  both_raised,
  refused,          // The compiler declined in a way that it documents: a graph break under fullgraph, a violated mark.
  ill_conditioned,  // Eager itself moves this much under rounding.
  closer_to_float64,
  unspecified,    // PyTorch leaves the result open.
  no_evidence,    // The runs that would tell rounding from a bug failed.
  state_differs,  // An earlier step has left the two sides in different states.
  out_of_memory,
  not_run,
  not_captured,     // The delivery path declined to capture the program, or to save it.
  guard_failed,     // What was captured declined the call, as it should where it cannot answer.
  outside_promise,  // The delivery path promises nothing about this program, or after this history.
  rejected,         // Eager does not accept this call of a user's model.
};

struct Agree {};
struct Abstain {
  Reason reason = Reason::not_run;
};
using Verdict = std::variant<Agree, Abstain, Divergence>;

struct StepVerdict {
  std::size_t step = 0;
  Verdict verdict;
};

// One verdict for each Call and Backward of the history, in order.
using Judgement = std::vector<StepVerdict>;

// The earliest divergence that is silent or loud, those of aliasing last, or else the earliest minor one, or else null.
const Divergence* main_divergence(const Judgement& judgement);

}  // namespace stalemate
