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
std::vector<Case> short_histories(const Specimen& specimen);  // Alternatives, the boldest first.
Edits remove_steps(const Specimen& specimen);
Edits remove_options(const Specimen& specimen);
Edits simplify_steps(const Specimen& specimen);
Edits remove_variations(const Specimen& specimen);  // Of a user's model, and its cast too.

// The program.
std::optional<Case> with_intermediates_returned(const Case& subject);  // And without Backward steps.
std::vector<Case> earlier_results(const Specimen& specimen);           // Alternatives, the boldest first.
Edits remove_results(const Specimen& specimen);
Edits remove_statements(const Specimen& specimen);                      // Then the parameters, slots and helpers.
Edits flatten(const Specimen& specimen);                                // Blocks, helpers, graph breaks, the module.
Edits feed_operators(const Specimen& specimen, const Sampler& sample);  // A new input takes an operator's place.
Edits bypass_operators(const Specimen& specimen);                       // One of its operands does.
Edits simplify_operators(const Specimen& specimen);

// The data.
Edits simplify_inputs(const Specimen& specimen);  // Slots, aliasing, layouts, marks, requires_grad.
Edits simplify_dtypes(const Specimen& specimen);
Edits simplify_values(const Specimen& specimen);
Edits shrink_shapes(const Specimen& specimen);

}  // namespace stalemate
