// What the oracles say of a case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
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
  // Rounding moves other elements further than any tolerance could allow, so only the first of `worst` is checked.
  bool isolated = false;
};

// What a side shows of Property::raises if it does not raise.
inline constexpr std::string_view kNoError = "no error";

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

// Why a value or a step neither agrees nor diverges. The two reasons for which `is_rounding` holds mean that it is
// within rounding, and the others that it was not compared.
enum class Reason : std::uint8_t {
  not_compiled,  // The call or the statement ran eagerly, so agreement would prove nothing.
  eager_failed,  // The reference crashed, hung or raised outside a step.
  both_raised,
  refused,            // The compiler declined in a documented way: a graph break under fullgraph, a violated mark.
  ill_conditioned,    // Rounding alone can make this element anything: it is at a pole, or is an index at a tie.
  closer_to_float64,  // The compiled value is the more accurate one.
  unspecified,        // PyTorch leaves the result open.
  no_evidence,        // The runs that would tell rounding from a bug failed.
  state_differs,      // An earlier step has left the two sides in different states.
  out_of_memory,
  not_run,
  not_captured,      // The delivery path declined to capture the program, or to save it.
  guard_failed,      // What was captured declined the call, as it should where it cannot answer.
  outside_promise,   // The delivery path promises nothing about this program, or after this history.
  rejected,          // Eager does not accept this call of a user's model.
  rounding,          // Rounding alone moves eager as far.
  other_draws,       // The backend draws other random numbers, and the value is within the spread of reseeded runs.
  opaque,            // The worker cannot open this object.
  no_triton_kernel,  // The call agrees, but asked for Triton and launched no kernel of it.
  not_interpreted,   // Triton's interpreter cannot run a kernel, or lacks what a GPU would do here.
};

bool is_rounding(Reason reason);

// The error of the element that came nearest to its allowance.
struct RoundingError {
  double error = 0;
  double allowance = 0;
};

struct Agree {};
struct Abstain {
  Reason reason = Reason::not_run;
  std::optional<RoundingError> nearest;  // For a value that is within rounding.
};
using Verdict = std::variant<Agree, Abstain, Divergence>;

struct ValueVerdict {
  std::string path;
  Verdict verdict;
};

// The groups of further runs that the oracles can ask for: see Evidence.
enum class Rerun : std::uint8_t { first_rounding, more_rounding, zero_fed, draw_probe, reseeded, reseeded_compiled };

struct StepVerdict {
  std::size_t step = 0;
  // The divergence of the first kind, or else a reason why a value was not compared, or else one why a value is within
  // rounding. It is Agree only if every value agrees.
  Verdict verdict;
  std::vector<ValueVerdict> values;  // Every value that does not agree. Empty unless both sides finished the step.
  bool compared_output = false;      // Some element of a result, a gradient or a written tensor was held to a bound.
  std::set<Rerun> wanted;            // The verdict is provisional until these have been made.
};

// Whether the step tested the compiler: it agrees, diverges, is within rounding, or leaves only part of its output out.
bool was_compared(const StepVerdict& step);

// One verdict for each Call and Backward of the history, in order.
using Judgement = std::vector<StepVerdict>;

// The earliest divergence that is silent or loud, those of aliasing last, or else the earliest minor one, or else null.
const Divergence* main_divergence(const Judgement& judgement);

// One for each diverging value of each step, and for each step that diverges as a whole, in the order of the steps.
std::vector<const Divergence*> all_divergences(const Judgement& judgement);

}  // namespace stalemate
