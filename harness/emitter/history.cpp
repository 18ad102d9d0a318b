#include "harness/emitter/history.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/layers.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/knobs.hpp"
#include "harness/emitter/direct_calls.hpp"
#include "harness/emitter/functions.hpp"
#include "harness/emitter/general_python.hpp"
#include "harness/emitter/snippets.hpp"
#include "harness/emitter/source.hpp"
#include "harness/emitter/user_model.hpp"

namespace stalemate {
namespace {

// Five shares no factor with a vector width, so neighbouring rows and lanes get different weights.
constexpr std::string_view kWeights = "(torch.arange({0}.numel()) % 5 + 1).view({0}.shape).to({0}.dtype)";

bool has_place(const Program& program, Place place) {
  return std::ranges::contains(program.slots, place, &Slot::place);
}

bool sets_autocast(const Case& subject) {
  return std::ranges::contains(steps_of<SetKnob>(subject), "autocast", &SetKnob::knob) ||
         std::ranges::any_of(statements_of(subject.program), [](const Statement* statement) {
           return form_of(*statement) == Form::set_knob && setting_of(*statement).knob == "autocast";
         });
}

// How many rows the base of a call's argument needs to hold every Overlap of it.
std::int64_t rows_of_base(const Call& step, std::size_t argument) {
  std::int64_t rows = 0;
  for (const Argument& other : step.arguments) {
    const auto* overlap = std::get_if<Overlap>(&other);
    if (overlap != nullptr && overlap->argument == argument) rows = std::max(rows, overlap->start + overlap->rows);
  }
  return rows;
}

bool is_shared(const Call& step, std::size_t argument) {
  return std::ranges::any_of(step.arguments, [&](const Argument& other) {
    const auto* same = std::get_if<Same>(&other);
    const auto* overlap = std::get_if<Overlap>(&other);
    return (same != nullptr && same->argument == argument) || (overlap != nullptr && overlap->argument == argument);
  });
}

}  // namespace

std::string python_rng_digest(const Device& device) {
  const std::string state =
      device.type() == Device().type()
          ? "torch.get_rng_state()"
          : fmt::format("torch.get_device_module({}).get_rng_state({})", device.type(), device.name());
  return fmt::format("hash(tuple({}.view(torch.int64).tolist()))", state);
}

std::vector<StepRange> processes_of(const Case& subject) {
  std::vector<StepRange> processes(1);
  for (std::size_t index = 0; index < subject.history.size(); ++index) {
    if (std::holds_alternative<Restart>(subject.history[index])) {
      processes.push_back({.first = index + 1, .last = index + 1});
    } else {
      processes.back().last = index + 1;
    }
  }
  return processes;
}

std::span<const Step> opening_steps(const Case& subject, StepRange process) {
  const auto steps = std::span(subject.history).subspan(process.first, process.last - process.first);
  return {steps.begin(),
          std::ranges::find_if(steps, [](const Step& step) { return std::holds_alternative<Call>(step); })};
}

HistoryEmitter::HistoryEmitter(const Case& subject, Style style)
    : subject_(subject), style_(std::move(style)), program_(subject.program), sets_autocast_(sets_autocast(subject)) {}

std::string HistoryEmitter::definitions() const {
  if (program_.model) return "";
  Source out;
  const auto define = [&](Place place, std::string_view text) {
    if (!has_place(program_, place)) return;
    out.add(text);
    out.separate();
  };
  define(Place::class_attribute, "class Settings:\n    pass");
  define(Place::object_attribute, "class Config:\n    pass\n\nconfig = Config()");
  define(Place::default_argument, "def with_default(default):\n    return lambda value=default: value");
  if (std::ranges::contains(rows_of(subject_), "custom_copy", &Operator::name)) out.add(emitter_snippet("custom_copy"));
  out.add(style_.device.of_row(python_call_definitions(program_)));
  out.separate();
  return out.text() + functions(/*nested=*/false);
}

// A function that a step redefines is defined inside `run`, so that each side starts from the original.
bool HistoryEmitter::is_nested(const Function& function) const {
  return has_place(program_, Place::closure) || !program_.setup.empty() ||
         std::ranges::contains(steps_of<Redefine>(subject_), function.name, &Redefine::function);
}

std::string HistoryEmitter::functions(bool nested) const {
  Source out;
  for (const Function* function : functions_of(program_)) {
    if (is_nested(*function) != nested) continue;
    out.add(python_function(program_, *function, style_));
    out.separate();
  }
  return out.text();
}

std::vector<std::string> HistoryEmitter::globals() const {
  std::set<std::string> names;
  for (const Slot& slot : program_.slots) {
    const Place place = slot.place;
    if (place == Place::global || place == Place::default_argument || place == Place::list_item ||
        place == Place::dict_item) {
      names.insert(slot.name);
    }
    if (belongs_to_module(place) && (program_.main.kind != FunctionKind::module || !program_.helpers.empty())) {
      names.emplace(kModule);
    }
  }
  for (const Redefine* twin : steps_of<Redefine>(subject_)) {
    if (twin->function != kMainFunction) names.insert(defined_name(*find_function(program_, twin->function)));
  }
  for (const Name& name : setup_variables(program_) | std::views::filter(is_global_name))
    names.insert(outer_python_writer(program_).name(name));
  return {names.begin(), names.end()};
}

std::string HistoryEmitter::entry() const {
  if (program_.model) return "model";
  return std::string(program_.main.kind == FunctionKind::module ? kModule : kMainFunction);
}

std::string HistoryEmitter::start(StepRange process, Generators seeded, std::string_view knob_resets) {
  program_ = subject_.program;
  if (program_.model) {
    const bool exports = style_.compiled && subject_.options.path != Path::compile;
    return fmt::format("{}{}{}fn = compile(model)\n", knob_resets, python_model_start(*program_.model, style_),
                       exports ? "register_containers(file, inputs)\n" : "");
  }
  // A definition that is replaced before any call need not be written at all.
  for (const Step& step : opening_steps(subject_, process)) {
    if (const auto* twin = std::get_if<Redefine>(&step)) {
      redefine(program_, *twin);
      ++twins_made_early_;
    }
  }
  Source out;
  if (const auto names = globals(); !names.empty()) out.add(fmt::format("global {}", fmt::join(names, ", ")));
  // The side that ran before in this process may have left a builtin hidden.
  std::set<std::string_view> hidden;
  for (const Statement* statement : python_statements(subject_)) {
    const PythonRow& row = *find_python_row(statement->op);
    if (row.is(RowFlag::shadows) && hidden.insert(row.protocol()).second)
      out.add(fmt::format(R"(globals().pop("{}", None))", row.protocol()));
  }
  out.add(style_.device.of_row(outer_python_writer(program_).block(program_.setup)));
  if (!program_.setup.empty()) out.separate();
  std::string text = out.text() + functions(/*nested=*/true);
  text += knob_resets;
  const bool draws_weights = std::ranges::any_of(layers_of(subject_), &LayerType::has_parameters);
  if (seeded.torch || draws_weights) text += "torch.manual_seed(0)\n";
  if (seeded.python) text += "random.seed(0)\n";
  if (has_module(program_)) {
    const bool is_main = program_.main.kind == FunctionKind::module;
    text += fmt::format("{} = {}()\n", kModule, is_main ? defined_name(program_.main) : "torch.nn.Module");
  }
  for (const Slot& slot : program_.slots) text += create(slot);
  // Only now, because layers draw other weights under another default dtype.
  if (style_.precision == Precision::float64) text += "torch.set_default_dtype(torch.float64)\n";
  return text + fmt::format("fn = compile({})\n", entry());
}

std::string HistoryEmitter::slot_value(const Slot& slot, const Argument& value) const {
  const auto* spec = std::get_if<TensorSpec>(&value);
  if (slot.place == Place::parameter && spec != nullptr) {
    TensorSpec data = *spec;
    data.requires_grad = false;
    return fmt::format("torch.nn.Parameter({}{})", python_tensor(data, style_),
                       spec->requires_grad ? "" : ", requires_grad=False");
  }
  const bool widened_layer = std::holds_alternative<Layer>(value) && style_.precision == Precision::float64;
  return python_argument(value, style_) + (widened_layer ? ".double()" : "");
}

std::string HistoryEmitter::marks(const Argument& value, const std::string& tensor) const {
  const auto* spec = std::get_if<TensorSpec>(&value);
  return spec != nullptr && style_.compiled ? python_marks(*spec, tensor) : "";
}

std::string HistoryEmitter::create(const Slot& slot) const {
  const std::string value = slot_value(slot, slot.initial);
  const auto statement = [&] {
    switch (slot.place) {
      case Place::default_argument:
        return fmt::format("{} = with_default({})", slot.name, value);
      case Place::list_item:
        return fmt::format("{} = [{}]", slot.name, value);
      case Place::dict_item:
        return fmt::format(R"({} = {{"key": {}}})", slot.name, value);
      case Place::buffer:
        return fmt::format(R"({}.register_buffer("{}", {}))", kModule, slot.name, value);
      default:
        return fmt::format("{} = {}", python_slot(slot), value);
    }
  };
  return fmt::format("{}\n{}", statement(), marks(slot.initial, python_slot(slot)));
}

CallText HistoryEmitter::call(const Call& step, bool named) const {
  CallText text;
  // Outside every autocast context nothing empties the cache of cast weights, and eager would use stale ones.
  if (sets_autocast_) text.setup = "torch.clear_autocast_cache()\n";
  for (const SetKnob& setting : step.contexts) {
    text.contexts.push_back(names_autocast_object(setting) ? python_slot(*find_slot(program_, setting.value))
                                                           : python_context(setting, style_));
  }
  if (program_.model) {
    text.setup += python_model_inputs(step);
    text.arguments = {"*args", "**kwargs"};
  }
  std::vector<std::string> bases;
  for (std::size_t index = 0; index < step.arguments.size(); ++index) {
    const Argument& argument = step.arguments[index];
    const Name& name = program_.main.parameters[index];
    bases.push_back(name);
    std::string value = std::visit(
        Overloaded{
            [&](const Same& same) { return text.arguments[same.argument]; },
            [&](const Ref& ref) { return python_state(program_, ref.name); },
            [&](const Overlap& overlap) {
              return fmt::format("{}[{}:{}]", bases[overlap.argument], overlap.start, overlap.start + overlap.rows);
            },
            [&](const TensorSpec& spec) {
              const std::int64_t rows = rows_of_base(step, index);
              if (spec.shape.empty() || rows <= spec.shape.front()) return python_tensor(spec, style_);
              TensorSpec base = spec;
              base.shape.front() = rows;
              bases.back() = fmt::format("base{}", index);
              text.setup += fmt::format("{} = {}\n", bases.back(), python_tensor(base, style_));
              return fmt::format("{}[:{}]", bases.back(), spec.shape.front());
            },
            [&](const auto&) { return python_argument(argument, style_); },
        },
        argument);
    const bool is_tensor = std::holds_alternative<TensorSpec>(argument) || std::holds_alternative<Overlap>(argument);
    const bool is_object = is_tensor || std::holds_alternative<Container>(argument) ||
                           (std::holds_alternative<Ref>(argument) && !is_of_setup(program_, argument));
    const std::string marking = marks(argument, name);
    if ((named && is_object) || (is_tensor && !step.contexts.empty()) || !marking.empty() || is_shared(step, index)) {
      text.setup += fmt::format("{} = {}\n{}", name, value, marking);
      value = name;
    }
    text.arguments.push_back(std::move(value));
  }
  return text;
}

std::string HistoryEmitter::backward(const Backward& step) const {
  if (program_.model) return std::string(kModelBackward);
  std::vector<std::string> outputs;
  outputs.reserve(step.results.size());
  for (const std::size_t index : step.results) {
    outputs.push_back(program_.main.results.size() == 1 ? "result" : fmt::format("result[{}]", index));
  }
  if (outputs.size() == 1) {
    const std::string& output = outputs.front();
    return step.weighted ? fmt::format("{}.backward({})", output, fill(style_.device.of_row(kWeights), output))
                         : output + ".sum().backward()";
  }
  if (!step.weighted) return fmt::format("({}.sum()).backward()", fmt::join(outputs, ".sum() + "));
  return fmt::format("outputs = [{}]\ntorch.autograd.backward(outputs, [{} for y in outputs])",
                     fmt::join(outputs, ", "), fill(style_.device.of_row(kWeights), "y"));
}

std::string HistoryEmitter::change(const Step& step) {
  return std::visit(
      Overloaded{
          [&](const SetKnob& setting) { return python_setter(setting, style_); },
          [&](const SetSlot& assignment) { return set_slot(assignment); },
          [&](const ChangeModule& module_change) { return change_module(module_change); },
          [&](const Redefine& twin) { return define_twin(twin); },
          [&](const Reset&) { return std::string(style_.compiled ? "torch._dynamo.reset()" : ""); },
          [&](const ReloadArtifacts&) { return style_.compiled ? emitter_snippet("reload_artifacts") : ""; },
          [&](const Run& run) { return style_.device.of_row(outer_python_writer(program_).block(run.body)); },
          [](const OneOf<Call, Backward, Restart> auto&) { return std::string(); },
      },
      step);
}

std::string HistoryEmitter::set_slot(const SetSlot& step) const {
  const Slot& slot = *find_slot(program_, step.slot);
  const std::string place = python_slot(slot);
  if (const auto* object = std::get_if<AutocastObject>(&step.value)) {
    return fmt::format("{}.fast_dtype = {}", place, python_dtype(object->dtype));
  }
  if (slot.place == Place::default_argument)
    return create({.name = slot.name, .place = slot.place, .initial = step.value});
  std::string text = fmt::format("{} = {}\n{}", place, slot_value(slot, step.value), marks(step.value, place));
  if (!std::holds_alternative<Layer>(step.value)) return text;

  // A layer's weights must depend neither on the default dtype nor on how much a wider run has drawn.
  if (generators_of(subject_).torch) text.insert(0, "torch.manual_seed(1)\n");
  if (style_.precision != Precision::float64 && !knobs_in(subject_).contains("default_dtype")) return text;
  return fmt::format(
      "default = torch.get_default_dtype()\ntorch.set_default_dtype(torch.float32)\n{}torch.set_default_dtype(default)",
      text);
}

std::string HistoryEmitter::change_module(const ChangeModule& step) const {
  if (program_.model) return python_model_change(step.change);
  const auto pattern = [&]() -> std::string {
    switch (step.change) {
      case ModuleChange::train:
        return "{0}.train()";
      case ModuleChange::eval:
        return "{0}.eval()";
      case ModuleChange::cast: {
        const DType wide = widen(step.dtype, style_.precision);
        const std::string cast = fmt::format("{{0}}.to({})", python_dtype(step.dtype));
        return wide == step.dtype ? cast : fmt::format("{}.to({})", cast, python_dtype(wide));
      }
      case ModuleChange::freeze:
        return "{0}.requires_grad_(False)";
      case ModuleChange::unfreeze:
        return "{0}.requires_grad_(True)";
      case ModuleChange::update:
        return "for parameter in {0}.parameters():\n    parameter.detach().add_(1)";
      case ModuleChange::hook:
        return "for layer in {0}.children():\n    layer.register_forward_hook(lambda module, args, output: output * 2)";
    }
    std::unreachable();
  };
  return fill(pattern(), kModule);
}

std::string HistoryEmitter::define_twin(const Redefine& step) {
  if (twins_made_early_ > 0) {
    --twins_made_early_;
    return "";
  }
  redefine(program_, step);
  const Function& twin = *find_function(program_, step.function);
  std::string text = fmt::format("\n{}\n", python_function(program_, twin, style_));
  if (twin.kind == FunctionKind::module) text += fmt::format("{}.__class__ = {}\n", kModule, defined_name(twin));
  if (twin.name == kMainFunction) text += fmt::format("fn = compile({})\n", entry());
  return text;
}

}  // namespace stalemate
