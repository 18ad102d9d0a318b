#include "oracles/promise.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "corpus/calls/direct_call.hpp"
#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/delivery.hpp"
#include "oracles/elements.hpp"
#include "oracles/paths.hpp"

namespace stalemate {
namespace {

using namespace std::string_view_literals;

// See harness/worker/delivery.py.
constexpr const char* kFailedCaptureCounter = "delivery.capture_failed";

constexpr std::array kGuardMessages = {"GuardManager check failed"sv, "Guard failed: "sv, "Expected input at "sv};

// No path declines with one of these, so they are crashes even while it captures.
constexpr std::array kAccidentTypes = {"SyntaxError"sv, "NameError"sv, "UnboundLocalError"sv, "KeyError"sv};

// What a path says, once it has captured, of a program that it cannot save or load.
constexpr std::array kLateRefusalMessages = {"Unknown higher order op"sv};

// The contexts that export records in its graph.
constexpr std::array kExportedContexts = {"grad_mode"sv, "autocast"sv};

bool is_guarded(Path path) { return delivery_of(path).has_backend; }

bool is_owned_by_module(Place place) {
  return place == Place::parameter || place == Place::buffer || place == Place::submodule;
}

// A captured graph holds tensor operators. What the Python around them does happens once, at capture, or never.
bool is_captured(const Statement& statement, const Program& program, Path path) {
  switch (form_of(statement)) {
    case Form::apply: {
      const Operator& row = *operator_of(statement);
      if (row.family != Family::python) return true;
      // A trace turns sizes into tensors, and the answers to other questions into constants.
      return path != Path::jit_trace && !row.writes && !row.python_random;
    }
    case Form::assign:
      return !binds_slot(program, statement);
    case Form::with_knob:
      return is_guarded(path) ||
             (delivery_of(path).exports && std::ranges::contains(kExportedContexts, setting_of(statement).knob));
    case Form::set_knob:
    case Form::attempt:
      return is_guarded(path);
    case Form::transform:
    case Form::python:
      return path == Path::compile;
    case Form::direct:
      return path != Path::jit_trace && !statement.op.starts_with(kOptimizerPrefix);
    case Form::invoke:
    case Form::branch:
    case Form::for_range:
    case Form::graph_break:
      return true;
  }
  std::unreachable();
}

// Any tensor but an input or one of the module's own becomes a constant, which is neither written nor trained.
bool is_captured(const Slot& slot, const Program& program, bool program_writes) {
  if (belongs_to_module(slot.place) && program.main.kind != FunctionKind::module) return false;
  const auto* tensor = std::get_if<TensorSpec>(&slot.initial);
  if (tensor == nullptr) return true;
  return is_owned_by_module(slot.place) ? tensor->layout != Layout::expanded
                                        : !tensor->requires_grad && !program_writes;
}

// A trace keeps the result of torch.tensor as one constant for all calls, and warns of it.
bool makes_trace_constant(const Statement* statement) {
  const Operator* row = operator_of(*statement);
  const std::string_view python = row == nullptr ? "" : row->python;
  return python.starts_with("torch.tensor(") || python.starts_with("torch.as_tensor(");
}

bool is_captured(const Program& program, Path path) {
  if (const auto& model = program.model) {
    return model->capturable && (model->traceable || (path != Path::jit_trace && path != Path::nativert));
  }
  const std::vector<const Statement*> statements = statements_of(program);
  const bool writes = std::ranges::any_of(statements, [](const Statement* statement) { return is_write(*statement); });
  if (path == Path::jit_trace && writes && std::ranges::any_of(statements, makes_trace_constant)) return false;
  return std::ranges::all_of(statements, [&](const Statement* each) { return is_captured(*each, program, path); }) &&
         std::ranges::all_of(program.slots, [&](const Slot& slot) { return is_captured(slot, program, writes); });
}

// TorchScript removes a draw that is unused, and adds one for a dropout that drops nothing.
bool may_lose_draws(const Case& subject) {
  return subject.options.path == Path::jit_trace && generators_of(subject).torch;
}

// Export gives a dimension a symbol only if it has two elements or more, and assumes as much of it afterwards.
bool may_be_resized(const TensorSpec& captured, std::int64_t dim, std::int64_t size, const CompileOptions& options) {
  const auto frees = [&](const Mark& mark) { return mark.dim == dim && mark.kind != MarkKind::is_static; };
  return delivery_of(options.path).exports && std::min(captured.shape.begin()[dim], size) >= 2 &&
         (options.dynamic.value_or(false) || std::ranges::any_of(captured.marks, frees));
}

bool fits(const TensorSpec& tensor, const TensorSpec& captured, const CompileOptions& options) {
  if (tensor.dtype != captured.dtype || tensor.layout != captured.layout ||
      tensor.requires_grad != captured.requires_grad || tensor.shape.size() != captured.shape.size()) {
    return false;
  }
  return std::ranges::all_of(std::views::enumerate(tensor.shape), [&](const auto& entry) {
    const auto [dim, size] = entry;
    return size == captured.shape.begin()[dim] || may_be_resized(captured, dim, size, options);
  });
}

// Python values are constants of the graph, and its inputs are taken not to share memory.
bool fits(const Argument& argument, const Argument& captured, const CompileOptions& options) {
  return std::visit(
      Overloaded{
          [&](const TensorSpec& now, const TensorSpec& then) { return fits(now, then, options); },
          [](const double& now, const double& then) {
            return std::bit_cast<std::uint64_t>(now) == std::bit_cast<std::uint64_t>(then);
          },
          [](const Container& now, const Container& then) { return now.kind == then.kind && now.items == then.items; },
          []<class Now, class Then>(const Now& now, const Then& then) {
            if constexpr (std::is_same_v<Now, Then> && (std::is_integral_v<Now> || std::is_same_v<Now, None>)) {
              return now == then;
            }
            return false;
          },
      },
      argument, captured);
}

// Export's guards decline a size that the model's own marks do not free.
bool fits(const std::vector<Variation>& variations, const std::vector<Variation>& captured, Path path) {
  const auto keeps_promise = [&](const Variation& variation) {
    const auto* resize = std::get_if<Resize>(&variation);
    if (resize != nullptr) return delivery_of(path).exports && std::min(resize->size, resize->to) >= 2;
    return std::holds_alternative<Redraw>(variation) || std::holds_alternative<Refill>(variation);
  };
  return std::ranges::all_of(variations, keeps_promise) && std::ranges::all_of(captured, keeps_promise);
}

// Follows the steps of one process.
class Promise {
 public:
  explicit Promise(const Case& subject)
      : subject_(&subject),
        path_(subject.options.path),
        broken_(!is_captured(subject.program, path_) || may_lose_draws(subject)) {}

  bool holds_at(const Step& step) {
    broken_ = broken_ || !survives(step);
    return !broken_ && (!std::holds_alternative<Backward>(step) || covers_backward());
  }

 private:
  using Knobs = std::map<std::string, std::string>;

  // Those that must stay as they were at capture, and are off their starting values.
  [[nodiscard]] Knobs binding_knobs(const Call& call) const {
    Knobs knobs = knobs_;
    for (const SetKnob& context : call.contexts) knobs[context.knob] = context.value;
    // Entering inference mode sets grad mode too, even where it is entered as off.
    const bool resets_grad_mode = knobs.contains("inference_mode");
    std::erase_if(knobs, [&](const auto& entry) {
      const auto& [name, value] = entry;
      if (name == "seed" || (path_ == Path::aoti && std::ranges::contains(kFrozenKnobs, name))) return true;
      return !resets_grad_mode && value == find_knob(name)->values.front().name;
    });
    return knobs;
  }

  bool covers(const Call& call) {
    if (captured_ == nullptr) {
      captured_ = &call;
      captured_knobs_ = binding_knobs(call);
    }
    // Guards on globals are dropped, and with them the one that tells whether an argument is a global too.
    if (is_guarded(path_)) {
      return std::ranges::none_of(call.arguments,
                                  [](const Argument& each) { return std::holds_alternative<Ref>(each); });
    }
    // A trace records autocast's casts, and TorchScript then adds casts of its own.
    if (path_ == Path::jit_trace && captured_knobs_.contains("autocast")) return false;
    return binding_knobs(call) == captured_knobs_ && fits(call.variations, captured_->variations, path_) &&
           std::ranges::all_of(std::views::zip(call.arguments, captured_->arguments), [&](const auto& pair) {
             return fits(std::get<0>(pair), std::get<1>(pair), subject_->options);
           });
  }

  // Export traces through an autograd.Function's forward, and so loses its backward. A user's model may have one.
  [[nodiscard]] bool covers_backward() const {
    const Delivery& delivery = delivery_of(path_);
    if (subject_->program.model) return delivery.has_backend;
    return !delivery.inference_only &&
           !(delivery.exports &&
             std::ranges::contains(subject_->program.helpers, FunctionKind::autograd_function, &Function::kind));
  }

  // Whether the promise outlasts this step.
  bool survives(const Step& step) {
    const Program& program = subject_->program;
    // A helper reaches the module through a global.
    const bool guards_module =
        is_guarded(path_) && program.helpers.empty() && (!program.model || program.model->is_module);
    return std::visit(Overloaded{
                          [&](const Call& call) { return covers(call); },
                          [&](const SetKnob& setting) {
                            knobs_[setting.knob] = setting.value;
                            return true;
                          },
                          [&](const SetSlot& change) {
                            const Slot changed{.place = find_slot(program, change.slot)->place,
                                               .initial = change.value};
                            return (captured_ == nullptr || (guards_module && belongs_to_module(changed.place))) &&
                                   is_captured(changed, program, /*program_writes=*/true);
                          },
                          [&](const ChangeModule& change) {
                            return captured_ == nullptr || (guards_module && change.change != ModuleChange::hook);
                          },
                          [&](const Redefine& twin) {
                            if (twin.replacement && !is_captured(*twin.replacement, program, path_)) return false;
                            if (captured_ == nullptr) return true;
                            if (twin.function != kMainFunction || hides_state(*subject_)) return false;
                            captured_ = nullptr;
                            return true;
                          },
                          [](const OneOf<Backward, Reset, Restart, ReloadArtifacts, Run> auto&) { return true; },
                      },
                      step);
  }

  const Case* subject_;
  Path path_;
  bool broken_;
  Knobs knobs_;
  const Call* captured_ = nullptr;
  Knobs captured_knobs_;
};

bool is_accident(const RaisedError& error) {
  return std::ranges::contains(kAccidentTypes, error.type) || error.message.contains("INTERNAL ASSERT FAILED") ||
         error.message.contains("This is a bug") || (error.type == "AssertionError" && error.message.empty());
}

bool is_of_slot(const std::string& path) {
  return role_of(path) == Role::slot || (role_of(path) == Role::gradient && !path.starts_with("grad.args"));
}

void forget_open_properties(Observation& observation, Path path) {
  const bool inference_only = delivery_of(path).inference_only;
  for (StepObservation& step : observation.steps) {
    if (!is_guarded(path)) std::erase_if(step.values, [](const auto& entry) { return is_of_slot(entry.first); });
    for (auto& [place, leaf] : step.values) {
      auto* tensor = std::get_if<TensorData>(&leaf);
      if (tensor == nullptr) continue;
      if (inference_only || is_of_slot(place) || path == Path::jit_trace) tensor->storage = 0;
      if (!inference_only) continue;
      tensor->requires_grad = false;
      std::ranges::fill(tensor->strides, 0);
    }
  }
}

// AOTInductor returns tensors alone, so a Python number comes back in one without dimensions.
void unbox_numbers(const StepObservation& eager, StepObservation& compiled) {
  for (auto& [path, leaf] : compiled.values) {
    const auto* number = std::get_if<PythonData>(leaf_at(eager, path));
    const auto* box = std::get_if<TensorData>(&leaf);
    if (number == nullptr || !as_scalar_tensor(*number) || box == nullptr || !box->shape.empty()) continue;
    const std::optional<Elements> elements = Elements::of(*box);
    if (elements && elements->size() == 1) leaf = PythonData{.type = number->type, .repr = elements->print(0)};
  }
}

}  // namespace

std::vector<bool> promised_steps(const Case& subject) {
  std::vector<bool> promised(subject.history.size(), true);
  if (subject.options.path == Path::compile) return promised;
  Promise promise(subject);
  for (const auto& [index, step] : std::views::enumerate(subject.history)) {
    if (std::holds_alternative<Restart>(step)) promise = Promise(subject);
    promised[index] = promise.holds_at(step);
  }
  return promised;
}

void keep_promised_part(Observation& eager, Observation& compiled, Path path) {
  if (path == Path::compile) return;
  forget_open_properties(eager, path);
  forget_open_properties(compiled, path);
  if (path != Path::aoti) return;
  for (auto&& [expected, actual] : std::views::zip(eager.steps, compiled.steps)) unbox_numbers(expected, actual);
}

bool hides_state(const Case& subject) {
  return !subject.program.setup.empty() || (!is_guarded(subject.options.path) && has_module(subject.program));
}

std::optional<Reason> excuse_for(const StepObservation& compiled, Path path) {
  if (path == Path::compile || !compiled.error) return std::nullopt;
  const auto mentioned = [&](std::string_view phrase) { return compiled.error->message.contains(phrase); };
  if (compiled.counters.contains(kFailedCaptureCounter) && !is_accident(*compiled.error)) return Reason::not_captured;
  if (std::ranges::any_of(kLateRefusalMessages, mentioned)) return Reason::not_captured;
  return std::ranges::any_of(kGuardMessages, mentioned) ? std::optional(Reason::guard_failed) : std::nullopt;
}

}  // namespace stalemate
