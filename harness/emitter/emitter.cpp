#include "harness/emitter/emitter.hpp"

#include <ranges>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/direct_calls.hpp"
#include "harness/emitter/functions.hpp"
#include "harness/emitter/general_python.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/nudge.hpp"
#include "harness/emitter/source.hpp"
#include "harness/emitter/user_model.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kProgramValues =
    "from stalemate_worker.program_values import contents, gradients, python_values";
constexpr std::string_view kZeroFeeding =
    "from stalemate_worker.zero_feeding import ZeroFeeding\n\nfeeding = ZeroFeeding()";

std::string knobs_function(const Program& program, const Device& device) {
  const bool for_model = program.model.has_value();
  std::vector<std::string> entries;
  const auto add = [&](std::string_view name, std::string_view getter) {
    const std::string value = for_model ? fmt::format("readable(lambda: {})", getter) : std::string(getter);
    entries.push_back(fmt::format("        \"knob.{}\": {},\n", name, value));
  };
  for (const Knob& knob : all_knobs()) add(knob.name, device.of_row(knob.getter));
  add(kTorchRngName, python_rng_digest(device));
  add(kPythonRngName, kPythonRngDigest);
  return fmt::format("def knobs():\n    return {{\n{}    }}\n", fmt::join(entries, ""));
}

std::string state_function(const Program& program) {
  std::vector<std::string> entries;
  entries.reserve(program.slots.size());
  for (const Slot& slot : program.slots) {
    entries.push_back(fmt::format(R"("state.{}": {})", slot.name, python_slot(slot)));
  }
  return fmt::format("state = lambda: {{{}}}", fmt::join(entries, ", "));
}

std::string worker_settings(const Case& subject) {
  const std::string settings = python_settings(subject);
  std::string imports;
  for (const SettingsModule& each : modules_needed_by(settings))
    imports += fmt::format("from stalemate_worker.{} import {}\n", each.module, each.name);
  return imports + settings;
}

// Writes the scripts that the worker runs, in which every Call and Backward is observed.
class ScriptWriter {
 public:
  // `preamble` stands first in each part, and `compile` is the argument of its `run`.
  ScriptWriter(const Case& subject, const Style& style, std::string preamble, std::string compile,
               CompiledVariant variant = {})
      : subject_(subject),
        device_(style.device),
        history_(subject, style),
        preamble_(std::move(preamble)),
        compile_(std::move(compile)),
        variant_(std::move(variant)) {
    // No row says how a gradient rounds, and nothing discrete is computed from one.
    if (style.nudged) backward_contexts_.push_back(nudge_context(Rounding::approximate));
    if (style.nudged && subject.program.model) call_contexts_.push_back(nudge_context(std::nullopt));
  }

  // Each call also records what it starts from.
  ScriptWriter& noting_writes() {
    notes_writes_ = true;
    return *this;
  }

  ScriptWriter& feeding_zeros() {
    feeds_zeros_ = true;
    call_contexts_.emplace_back("feeding");
    return *this;
  }

  ScriptWriter& watched_by(const Watching& watching) {
    variant_.after_start =
        fmt::format("from stalemate_worker import {0}\n\nwatcher = {0}.{1}", watching.module, watching.watcher);
    if (watching.is_context) call_contexts_.emplace_back("watcher");
    is_watched_ = true;
    return *this;
  }

  Script write() {
    Script script;
    for (const StepRange process : processes_of(subject_)) script.parts.push_back(write_part(process));
    return script;
  }

 private:
  std::string write_part(StepRange process) {
    Source body;
    body.add(history_.start(process, {.torch = true, .python = true}));
    body.add(variant_.after_start);
    const std::optional<UserModel>& model = subject_.program.model;
    if (!model) body.add(state_function(subject_.program));
    if (has_python(subject_)) body.add("observe.note_traced_names()");
    body.add("args, returned = {}, {}");
    for (std::size_t index = process.first; index < process.last; ++index) {
      const Step& step = subject_.history[index];
      if (const auto* call = std::get_if<Call>(&step)) {
        write_call(body, *call, index);
      } else if (const auto* backward = std::get_if<Backward>(&step)) {
        write_backward(body, *backward, index);
      } else {
        body.add(history_.change(step));
      }
    }

    Source out;
    for (const std::string_view piece : std::initializer_list<std::string_view>{
             variant_.at_start, preamble_, knobs_function(subject_.program, device_),
             model ? python_hosting(*model) : std::string(kProgramValues), feeds_zeros_ ? kZeroFeeding : "",
             history_.definitions()}) {
      out.add(piece);
      out.separate();
    }
    out.block("def run(compile)", [&] { out.add(body.text()); });
    out.separate();
    out.add(fmt::format("run({})", compile_));
    return fmt::format("{}\n{}", imports_for(out.text()), out.text());
  }

  void write_call(Source& out, const Call& step, std::size_t index) const {
    CallText call = history_.call(step, /*named=*/true);
    std::vector<std::string> entries;
    for (const auto& [place, argument] : std::views::enumerate(step.arguments)) {
      if (!is_of_setup(subject_.program, argument))
        entries.push_back(fmt::format(R"("args[{}]": {})", place, call.arguments[place]));
    }
    call.contexts.insert(call.contexts.begin(), fmt::format("observe({})", index));
    call.contexts.insert(call.contexts.end(), call_contexts_.begin(), call_contexts_.end());
    const bool is_model = subject_.program.model.has_value();
    // What the call before has left goes first, since a model's tensors may be large.
    if (is_model) out.add("args, kwargs, result, returned = (), {}, None, {}");
    out.add(call.setup);
    if (!is_model) out.add(fmt::format("args, returned = {{{}}}, {{}}", fmt::join(entries, ", ")));
    out.add(variant_.before_each_call);
    std::string values = is_model ? "after_call(returned, args, kwargs, model)" : "returned | contents(args | state())";
    if (has_python(subject_)) {
      values = fmt::format("python_values(returned, {}, dict({})) | contents(args | state())",
                           subject_.program.main.results.size(), python_setup_keywords(subject_));
    }
    if (notes_writes_) out.add(fmt::format("observe.before({} | knobs())", values));
    out.add_within(call.contexts, fmt::format(R"(returned["result"] = {}({}))",
                                              index < variant_.compile_from ? history_.entry() : "fn",
                                              fmt::join(call.arguments, ", ")));
    record(out, values);
  }

  void write_backward(Source& out, const Backward& step, std::size_t index) const {
    out.block(fmt::format("with observe({})", index), [&] {
      out.block("if returned", [&] {
        out.add(R"(result = returned["result"])");
        out.add_within(backward_contexts_, feeds_zeros_ ? "feeding.backward()" : history_.backward(step));
      });
    });
    record(out, subject_.program.model ? "after_backward(args, kwargs, model)" : "gradients(contents(args | state()))");
    if (subject_.program.model) out.add("drop_gradients(model)");
  }

  void record(Source& out, std::string_view values) const {
    out.add(is_watched_ ? "observe.record(watcher.shown())" : fmt::format("observe.record({} | knobs())", values));
  }

  const Case& subject_;
  Device device_;
  HistoryEmitter history_;
  std::string preamble_;
  std::string compile_;
  CompiledVariant variant_;
  std::vector<std::string> call_contexts_;
  std::vector<std::string> backward_contexts_;
  bool notes_writes_ = false;
  bool feeds_zeros_ = false;
  bool is_watched_ = false;
};

}  // namespace

Script emit_eager(const Case& subject, const EagerVariant& variant, const Device& device) {
  const Style style{.precision = variant.precision,
                    .nudged = variant.nudge.has_value(),
                    .compiled = false,
                    .moved = true,
                    .device = device};
  const auto [argument, definition] = python_reference(subject);
  std::string preamble =
      fmt::format("{}{}\n{}", device.of_row(definition), variant.nudge ? nudge_definitions(*variant.nudge) : "",
                  python_requirements(subject));
  if (subject.program.model && variant.nudge.value_or(kNoNudge) != kNoNudge)
    preamble += "\nfrom stalemate_worker.optimizer_steps import count_steps_in_tensors\n\ncount_steps_in_tensors()";
  if (variant.fill)
    preamble += fmt::format("\nfrom stalemate_worker.filling import Filling\n\nFilling({}).__enter__()", *variant.fill);
  if (variant.fill == 1 && has_direct_calls(subject.program))
    preamble += "\nfrom stalemate_worker.open_results import OtherAnswers\n\nOtherAnswers().__enter__()";
  ScriptWriter writer(subject, style, preamble, std::string(argument),
                      {.before_each_call = variant.reseed == 0 ? "" : python_reseeding(variant.reseed)});
  if (variant == EagerVariant{}) writer.noting_writes();
  if (variant.zero_fed) writer.feeding_zeros();
  return writer.write();
}

std::string python_reseeding(int seed) {
  return fmt::format("from stalemate_worker.draws import reseed\nreseed({})", seed);
}

Script emit_compiled(const Case& subject, const CompiledVariant& variant, const Device& device) {
  const std::string delivery = python_delivery(subject.options, needs_of_delivery(subject));
  const std::string compile = delivery.empty() ? python_compile(subject.options) : std::string(kObservedDelivery);
  return ScriptWriter(subject, {.moved = true, .device = device}, worker_settings(subject) + delivery, compile, variant)
      .write();
}

Script emit_draw_probe(const CompileOptions& options, const Device& device) {
  return {.parts = {fmt::format(R"(import torch
from stalemate_worker.draws import draws_alike

torch._inductor.config.fallback_random = True
returned = {{}}
with observe(0):
    returned["result"] = draws_alike({}, torch.device({}))
observe.record(returned)
)",
                                python_compile({.backend = options.backend}), device.name())}};
}

Script emit_watched(const Case& subject, const Watching& watching, const Device& device) {
  return ScriptWriter(subject, {.compiled = watching.compiled, .moved = true, .device = device},
                      watching.compiled ? worker_settings(subject) : "",
                      watching.compiled ? python_compile(subject.options) : "lambda f: f")
      .watched_by(watching)
      .write();
}

Script emit_weighing(const UserModel& model) {
  return {.parts = {fmt::format(
              "from stalemate_worker.surveying import weigh\n{}weigh(observe, lambda: build(load_file(), {}))\n",
              python_hosting(model), python_text(model.name))}};
}

Script emit_script_survey(const std::string& file) {
  return {.parts = {fmt::format("from stalemate_worker.script_calls import "
                                "describe_script\n{}seed_all(0)\ndescribe_script(observe, load_file)\n",
                                python_hosting({.file = file}))}};
}

Script emit_survey(const UserModel& model, Precision precision, const Device& device) {
  const std::string start = python_model_start(model, {.precision = precision, .moved = true, .device = device});
  const std::string checked = fmt::format(R"(require_name(load_file(), "{}"))", model.name);
  const std::string body = fmt::format(
      "from stalemate_worker.surveying import require_name, survey\n{}{}{}survey(observe, file, model, inputs, "
      "knobs)\n",
      python_hosting(model), knobs_function({.model = model}, device), replace_all(start, "load_file()", checked));
  return {.parts = {imports_for(body) + body}};
}

std::string emit_knob_reset() {
  Source out;
  for (const Knob& knob : knobs_of_every_device()) {
    if (!knob.setter.empty()) {
      out.add(python_setter({.knob = std::string(knob.name), .value = std::string(knob.values.front().name)}));
    }
    out.add(knob.reset);
  }
  return out.text();
}

std::string emit_knob_probe() {
  std::vector<std::string_view> getters;
  for (const Knob& knob : knobs_of_every_device()) getters.push_back(knob.getter);
  return fmt::format("({})", fmt::join(getters, ", "));
}

}  // namespace stalemate
