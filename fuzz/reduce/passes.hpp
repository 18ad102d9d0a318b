// The ways in which a case can be made simpler. A pass only proposes: the reducer checks validity and asks the target.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fuzz/reduce/symptom.hpp"

namespace stalemate {

// Any selection of one pass's edits can be applied together, in the order given, to the case that they were made for.
using Edit = std::function<void(Case&)>;
using Edits = std::vector<Edit>;

// The elements of each result of each call, as eager computes them. Any may be missing or empty.
using Samples = std::vector<std::vector<std::vector<Number>>>;
using Sampler = std::function<Samples(const Case&)>;

// History and options.
std::vector<Case> short_histories(const FailingCase& failing);  // Alternatives, the boldest first.
Case first_and_last_call(const FailingCase& failing);           // With every change of state between them.
Edits remove_steps(const FailingCase& failing);
Edits remove_options(const FailingCase& failing);
Edits simplify_steps(const FailingCase& failing);
Edits remove_variations(const FailingCase& failing);  // Of a user's model, and its cast too.

// The program.
std::optional<Case> with_intermediates_returned(const Case& subject);  // And without Backward steps.
std::vector<Case> earlier_results(const FailingCase& failing);         // Alternatives, the boldest first.
Edits remove_results(const FailingCase& failing);
Edits remove_statements(const FailingCase& failing);                      // Then the parameters, slots and helpers.
Edits flatten(const FailingCase& failing);                                // Blocks, helpers, graph breaks, the module.
Edits feed_operators(const FailingCase& failing, const Sampler& sample);  // A new input takes an operator's place.
Edits bypass_operators(const FailingCase& failing);                       // One of its operands does.
Edits simplify_operators(const FailingCase& failing);

// General Python, in the setup and in steps too.
// A statement that raises on one side only spoils all that it writes, so its own result is the more basic symptom.
std::vector<Case> guarded_results_alone(const FailingCase& failing);
Edits remove_python(const FailingCase& failing);
Edits bypass_python(const FailingCase& failing);  // A block or an operand takes a statement's place.
Edits feed_python(const FailingCase& failing, const Operand& literal);  // It takes the place of a computed scalar.
Edits simplify_python(const FailingCase& failing);  // Plainer rows, fewer guards, and less that is made outside.

// The data.
Edits simplify_inputs(const FailingCase& failing);  // Slots, aliasing, layouts, marks, requires_grad.
Edits simplify_dtypes(const FailingCase& failing);
Edits simplify_values(const FailingCase& failing);
Edits shrink_shapes(const FailingCase& failing);

}  // namespace stalemate
