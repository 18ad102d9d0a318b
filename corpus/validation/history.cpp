#include "corpus/validation/history.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "corpus/ir/walk.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/validation/program.hpp"
#include "corpus/validation/state.hpp"

namespace stalemate::validation {
namespace {

const TensorSpec& earlier_tensor(std::span<const Argument> earlier, std::size_t index, const Trail& at) {
  require(index < earlier.size() && is_any<TensorSpec>(earlier[index]), at, "argument {} is no earlier tensor", index);
  return std::get<TensorSpec>(earlier[index]);
}

void check_overlap(const Overlap& overlap, const TensorSpec& base, const Trail& at) {
  require(base.layout == Layout::contiguous && !base.shape.empty() && !base.requires_grad, at,
          "its base must be contiguous, of rank 1 or more, and without requires_grad");
  check_range(overlap.start, 0, kMaxElements, at / "start");
  check_range(overlap.rows, 0, kMaxElements, at / "rows");
  Ints shape = base.shape;
  shape.front() = overlap.start + overlap.rows;
  check_shape(shape, at);
}

void check_variation(const Variation& variation, const Trail& at) {
  constexpr std::int64_t kMaxSeed = std::numeric_limits<std::uint32_t>::max();  // NumPy's.
  constexpr std::int64_t kMaxSize = std::numeric_limits<std::int64_t>::max();   // The user's own tensors decide.
  std::visit(Overloaded{[&](const Redraw& redraw) { check_range(redraw.seed, 0, kMaxSeed, at); }, [](const Refill&) {},
                        [&](const Resize& resize) {
                          check_range(resize.size, 1, kMaxSize, at);
                          require(resize.to >= 0 && (resize.to - std::int64_t{kMaxItems}) / 4 <= resize.size, at,
                                  "it grows too much");
                        },
                        [&](const Relayout& relayout) {
                          require(relayout.layout != Layout::expanded && relayout.layout != Layout::conjugate, at,
                                  "this layout would change the elements");
                        },
                        [&](const Share& share) {
                          check_prose(share.input, at);
                          check_prose(share.other, at);
                          check_range(share.shift.value_or(0), 0, kMaxSize, at);
                        },
                        [&](const ScriptCall& call) { check_range(call.number, 0, kMaxSize, at); },
                        [&](const auto& of_one_input) { check_prose(of_one_input.input, at); }},
             variation);
}

void check_call(const Program& program, const Call& call, const Trail& at) {
  require(program.model || call.variations.empty(), at / "variations", "only a user's model has them");
  check_each(call.variations, at / "variations", check_variation, kMaxNesting);
  require(call.arguments.size() == program.main.parameters.size(), at / "arguments", "expected {} of them, found {}",
          program.main.parameters.size(), call.arguments.size());
  check_each(call.arguments, at / "arguments", [&](const Argument& argument, const Trail& argument_at) {
    const auto earlier = std::span(call.arguments).first(argument_at.index);
    require(!is_any<Layer, AutocastObject>(argument), argument_at, "only a slot can hold this");
    check_data(argument, argument_at);
    if (const auto* ref = std::get_if<Ref>(&argument); ref != nullptr && !is_of_setup(program, argument))
      slot_named(program, ref->name, argument_at);
    if (const auto* same = std::get_if<Same>(&argument)) earlier_tensor(earlier, same->argument, argument_at);
    if (const auto* overlap = std::get_if<Overlap>(&argument)) {
      check_overlap(*overlap, earlier_tensor(earlier, overlap->argument, argument_at), argument_at / Overlap::tag);
    }
  });
  check_each(
      call.contexts, at / "contexts",
      [&](const SetKnob& setting, const Trail& setting_at) { check_context(program, setting, setting_at); },
      kMaxNesting);
}

void check_backward(const Program& program, const Backward& backward, const Trail& at) {
  require(program.model || !backward.results.empty(), at, "it needs a result to start from");
  check_each(backward.results, at, [&](std::size_t result, const Trail& result_at) {
    require(result < program.main.results.size(), result_at, "the main function has no result {}", result);
  });
}

}  // namespace

void check_history(const Program& program, const std::vector<Step>& history, const Trail& at) {
  const std::size_t rewrites = std::ranges::count_if(history, [](const Step& step) {
    return std::holds_alternative<Redefine>(step) || std::holds_alternative<Restart>(step);
  });
  require(rewrites <= kMaxRewrites, at, "its {} twins and restarts are over the limit of {}", rewrites, kMaxRewrites);
  bool called = false;
  const auto check_step = Overloaded{
      [&](const Call& call, const Trail& step_at) {
        check_call(program, call, step_at);
        called = true;
      },
      [&](const Backward& backward, const Trail& step_at) {
        require(called, step_at, "no call comes before it in this process");
        check_backward(program, backward, step_at / "results");
      },
      [](const SetKnob& setting, const Trail& step_at) { check_setter(setting, step_at); },
      [&](const SetSlot& set, const Trail& step_at) {
        check_slot_value(slot_named(program, set.slot, step_at / "slot"), set.value, step_at / "value");
      },
      [&](const ChangeModule& change, const Trail& step_at) {
        require(has_module(program), step_at, "there is no module");
        require(!program.model || (change.change != ModuleChange::cast && change.change != ModuleChange::hook), step_at,
                "a user's model cannot be changed in this way");
      },
      [&](const Redefine& twin, const Trail& step_at) { check_twin(program, twin, step_at); },
      [&](const Restart&, const Trail&) { called = false; },
      [](const Reset&, const Trail&) {},
      [](const ReloadArtifacts&, const Trail&) {},
      [](const Run&, const Trail&) {},  // See python.hpp.
  };
  check_each(
      history, at,
      [&](const Step& step, const Trail& step_at) {
        std::visit([&](const auto& form) { check_step(form, step_at / form.tag); }, step);
      },
      kMaxSteps);
}

}  // namespace stalemate::validation
