#include "fuzz/generation/shrinking.hpp"

#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/storage/codec.hpp"
#include "fuzz/reduce/passes.hpp"
#include "fuzz/reduce/slice.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

auto extent_of(const Case& subject) {
  return std::tuple(subject.history.size() + statements_of(subject.program).size() + python_statements(subject).size(),
                    print_case(subject).size());
}

// The edits are made one at a time, as RapidCheck asks for them.
rc::Seq<Case> smaller_cases(const Case& subject) {
  // No step is the diverging one, so any may go.
  const FailingCase whole{.subject = subject, .divergence = {.step = subject.history.size()}};
  Edits edits;
  for (const auto pass : {remove_steps, remove_options, remove_results, remove_python, remove_statements, flatten,
                          bypass_operators, bypass_python, simplify_operators, simplify_inputs, shrink_shapes})
    edits.append_range(pass(whole));
  const auto apply = [subject, extent = extent_of(subject)](const Edit& edit) -> rc::Maybe<Case> {
    Case smaller = subject;
    edit(smaller);
    sweep(smaller);
    if (steps_of<Call>(smaller).empty() || !is_valid(smaller) || extent_of(smaller) >= extent) return rc::Nothing;
    return smaller;
  };
  return rc::seq::mapMaybe(rc::seq::fromContainer(std::move(edits)), apply);
}

}  // namespace

rc::Shrinkable<Case> shrinkable(Case subject) { return rc::shrinkable::shrinkRecur(std::move(subject), smaller_cases); }

void showValue(const Case& subject, std::ostream& out) { out << print_case(subject); }

}  // namespace stalemate
