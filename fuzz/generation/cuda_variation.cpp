#include "fuzz/generation/cuda_variation.hpp"

#include <algorithm>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/variation.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

constexpr double kWithCudaKnob = 0.5;  // Of the cases that one can affect.
constexpr double kWithCudaGraphs = 0.3;
// A graph is warmed up in its first call, recorded in its second, and replayed from then on.
constexpr int kCallsToReplay = 3;

// The last call, with its backward pass and whatever else follows it.
std::vector<Step> last_call_of(const Case& subject) {
  const auto last =
      std::ranges::find_last_if(subject.history, [](const Step& step) { return std::holds_alternative<Call>(step); });
  return {last.begin(), last.end()};
}

bool append_if_valid(Case& subject, const std::vector<Step>& steps) {
  Case longer = subject;
  longer.history.append_range(steps);
  if (!is_valid(longer)) return false;
  subject = std::move(longer);
  return true;
}

// A replay must read new inputs at new addresses, and must not hand back what the call before has left.
void append_with_other_values(Case& subject, std::vector<Step> steps, Rng& rng) {
  const std::vector<Step> same = steps;
  if (!change_values(rng, std::get<Call>(steps.front())) || !append_if_valid(subject, steps))
    append_if_valid(subject, same);
}

void change_cuda_knob(Case& subject, Rng& rng) {
  const std::set<Family> families = families_in(subject.program);
  std::vector<const Knob*> related;
  for (const Knob& knob : cuda_knobs()) {
    if (std::ranges::any_of(knob.affects, [&](Family family) { return families.contains(family); }))
      related.push_back(&knob);
  }
  if (related.empty() || !rng.chance(kWithCudaKnob)) return;
  std::vector<Step> steps = last_call_of(subject);
  steps.insert(steps.begin(), draw_setting(rng, *rng.pick(related)));
  append_if_valid(subject, steps);
}

// After the last graph has been replayed, the first call comes back, which must not find its memory reused.
void replay_cuda_graphs(Case& subject, Rng& rng) {
  subject.options.mode = "reduce-overhead";
  const std::vector<Step> last = last_call_of(subject);
  const Call first = *steps_of<Call>(subject).front();
  for (int call = 0; call < kCallsToReplay; ++call) append_with_other_values(subject, last, rng);
  for (int call = 0; call < kCallsToReplay; ++call) append_with_other_values(subject, {first}, rng);
  append_with_other_values(subject, last, rng);
}

}  // namespace

void vary_for_cuda(Case& subject, Rng& rng) {
  change_cuda_knob(subject, rng);
  if (subject.options.path == Path::compile && uses_inductor(subject.options) && rng.chance(kWithCudaGraphs))
    replay_cuda_graphs(subject, rng);
}

}  // namespace stalemate
