#include "oracles/refusals.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/operator.hpp"

namespace stalemate {
namespace {

// Without fullgraph, Dynamo turns what it cannot trace into a graph break, and an error that escapes is a bug.
bool wants_one_graph(const Case& subject) { return subject.options.fullgraph || subject.options.path != Path::compile; }

bool has_marks(const Argument& argument) {
  const auto* tensor = std::get_if<TensorSpec>(&argument);
  return tensor != nullptr && !tensor->marks.empty();
}

bool constrains_sizes(const Case& subject) {
  const auto marks_an_argument = [](const Call* call) { return std::ranges::any_of(call->arguments, has_marks); };
  return subject.options.path != Path::compile || std::ranges::any_of(steps_of<Call>(subject), marks_an_argument) ||
         std::ranges::any_of(subject.program.slots, has_marks, &Slot::initial) ||
         std::ranges::any_of(steps_of<SetSlot>(subject), has_marks, &SetSlot::value);
}

bool asks_about_data(const Case& subject) { return is_steered_by_data(subject.program); }

bool writes(const Case& subject) {
  const auto is_a_write = [](const Statement* statement) { return is_write(*statement); };
  return !steps_of<Redefine>(subject).empty() || std::ranges::any_of(statements_of(subject.program), is_a_write);
}

bool transforms(const Case& subject) { return has_form(subject.program, Form::transform); }

bool writes_and_transforms(const Case& subject) { return writes(subject) && transforms(subject); }

bool changes_determinism(const Case& subject) { return knobs_in(subject).contains("deterministic"); }

// An error of this type, or of any type, whose message has this phrase.
struct Refusal {
  std::string_view type;
  std::string_view phrase;
  bool (*applies)(const Case& subject);
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {"Unsupported", "", wants_one_graph},
    {"UserError", "", wants_one_graph},
    {"FailOnRecompileLimitHit", "", wants_one_graph},
    {"RecompileLimitExceeded", "", wants_one_graph},
    {"DataDependentOutputException", "", wants_one_graph},
    {"DynamicOutputShapeException", "", wants_one_graph},
    {"UnsupportedOperatorException", "", wants_one_graph},
    {"UnsupportedFakeTensorException", "", wants_one_graph},
    {"SkipFrame", "", wants_one_graph},
    {"", "found no compiled frames", wants_one_graph},
    {"UncapturedHigherOrderOpError", "", transforms},
    {"", "combine_mode='pointwise' is not supported on", transforms},
    {"RuntimeError", "body_fn might be modifying the input", writes_and_transforms},
    {"ConstraintViolationError", "", constrains_sizes},
    {"GuardOnDataDependentSymNode", "", asks_about_data},
    {"", "Could not guard on data-dependent expression", asks_about_data},
    {"", "Could not extract specialized integer from data-dependent expression", asks_about_data},
    {"", "aot_autograd() does not yet handle non-differentiable view input mutations", writes},
    {"", "aot_autograd() does not yet handle input mutations on views with different dtypes", writes},
    {"", "Encountered aliased inputs that are mutated in the graph", writes},
    {"", "as_strided() is non-compositional", writes},
    {"", "This compiled backward function is being run with", changes_determinism},
});

bool is_resized(const Step& step) {
  const auto* call = std::get_if<Call>(&step);
  return call != nullptr && std::ranges::any_of(call->variations, [](const Variation& variation) {
           return std::holds_alternative<Resize>(variation);
         });
}

}  // namespace

bool is_refusal(const RaisedError& error, const Case& subject, std::size_t step) {
  if (error.declined) return true;
  if (subject.program.model) return error.type == "ConstraintViolationError" && is_resized(subject.history.at(step));
  return std::ranges::any_of(kRefusals, [&](const Refusal& row) {
    return (row.type.empty() || row.type == error.type) && error.message.contains(row.phrase) && row.applies(subject);
  });
}

bool is_steered_by_data(const Program& program) {
  return program.model || has_direct_calls(program) ||
         std::ranges::any_of(statements_of(program), [](const Statement* statement) {
           const Operator* row = operator_of(*statement);
           return row != nullptr && (row->family == Family::data_dependent || operator_of_row(row->name) == "item");
         });
}

}  // namespace stalemate
