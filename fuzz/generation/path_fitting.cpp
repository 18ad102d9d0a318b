#include "fuzz/generation/path_fitting.hpp"

#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/backends.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/generation/knob_choice.hpp"
#include "fuzz/generation/swarm_config.hpp"
#include "fuzz/generation/variation.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "harness/emitter/delivery.hpp"
#include "oracles/promise.hpp"
#include "oracles/reference/model.hpp"

namespace stalemate {
namespace {

constexpr double kStrict = 0.3;
constexpr double kReloaded = 0.5;
constexpr double kResized = 0.6;  // For a short program. Symbolic sizes multiply the cost of a long one.
constexpr double kFrozenKnobChanged = 0.3;
// TorchScript profiles a graph in its first run, and optimises it for the third.
constexpr int kCallsAdded = 2;

class Fitter {
 public:
  Fitter(Case& subject, Rng& rng) : subject_(subject), rng_(&rng) {}

  bool fit() {
    const std::vector<Step> history = std::exchange(subject_.history, {});
    // Each episode ends with a call or a backward pass.
    auto episodes = history | std::views::chunk_by([](const Step& step, const Step&) { return !is_observed(step); });
    bool varied = false;
    for (const auto episode : episodes) {
      const bool is_call = std::holds_alternative<Call>(episode.back());
      if (is_call && !subject_.history.empty() && !std::exchange(varied, true)) add_calls();
      if (subject_.history.empty()) first_call_ = episode.size() - 1;
      if (!append(episode) && subject_.history.empty()) return false;
    }
    if (!varied) add_calls();
    if (subject_.options.path == Path::aoti && rng_->chance(kFrozenKnobChanged)) change_frozen_knob();
    return true;
  }

 private:
  [[nodiscard]] const Call& first_call() const { return std::get<Call>(subject_.history[first_call_]); }

  // Only if the case then is valid, and the last of the steps is promised.
  bool append(std::span<const Step> steps) {
    Case longer = subject_;
    longer.history.insert(longer.history.end(), steps.begin(), steps.end());
    const auto* call = std::get_if<Call>(&steps.back());
    if (call != nullptr && longer.options.path != Path::jit_trace) {
      mark_resized(std::get<Call>(longer.history[first_call_]), *call);
    }
    if (!promised_steps(longer).back() || !is_valid(longer)) return false;
    subject_ = std::move(longer);
    return true;
  }

  void add_calls() {
    Call call = first_call();
    const std::vector<Step> backward(subject_.history.begin() + static_cast<std::ptrdiff_t>(first_call_) + 1,
                                     subject_.history.end());
    const bool resizes = subject_.options.path != Path::jit_trace &&
                         statements_of(subject_.program).size() <= kLongProgram && rng_->chance(kResized);
    const CallChange change = resizes ? change_of_size(*rng_, call) : CallChange(change_values);
    for (int added = 0; added < kCallsAdded; ++added) {
      Call next = call;
      if (change(*rng_, next) && append(std::vector<Step>{next})) {
        call = std::move(next);
      } else if (!append(std::vector<Step>{call})) {
        return;
      }
      if (!backward.empty()) append(backward);
    }
  }

  void change_frozen_knob() {
    const Knob& knob = *find_knob(rng_->pick(kFrozenKnobs));
    append(std::vector<Step>{draw_setting(*rng_, knob), first_call()});
  }

  Case& subject_;
  Rng* rng_;
  std::size_t first_call_ = 0;
};

}  // namespace

std::string backend_like(Path path) {
  return std::string(backend_at(uses_inductor({.path = path}) ? Stage::code_generation : Stage::autograd).name);
}

bool fit_to_path(Case& subject, Path path, Rng& rng) {
  if (path == Path::compile) return true;
  if (has_python(subject)) return false;
  subject.options.strict = rng.chance(kStrict);
  subject.options.reloaded = rng.chance(kReloaded);
  subject.options = on_path(std::move(subject.options), path);
  // AOTInductor would first precompile two more headers for each width, and torch.compile tests the same kernels.
  if (path == Path::aoti) subject.options.settings.erase("vector_width");
  if (has_module(subject.program)) subject.program.main.kind = FunctionKind::module;

  // It would be refused, which tests nothing.
  if (has_form(subject.program, Form::graph_break)) return false;
  return Fitter(subject, rng).fit();
}

}  // namespace stalemate
