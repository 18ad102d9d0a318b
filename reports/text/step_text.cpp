#include "reports/text/step_text.hpp"

#include <string_view>
#include <utility>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/calls/direct_call.hpp"
#include "corpus/overloaded.hpp"
#include "corpus/python/row.hpp"
#include "corpus/tables/delivery.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/general_python.hpp"
#include "harness/emitter/literals.hpp"

namespace stalemate {
namespace {

std::string_view calls_of(Path path) {
  switch (path) {
    case Path::compile:
      return "torch.compile({})";
    case Path::exported:
      return "torch.export.export({}).module()";
    case Path::aoti:
      return "torch._inductor.aoti_compile_and_package(torch.export.export({}))";
    case Path::precompile:
      return "torch.compile({}).aot_compile(...)";
    case Path::nativert:
      return "PyModelRunner(package_pt2(torch.export.export({})))";
    case Path::jit_trace:
      return "torch.jit.trace({})";
  }
  std::unreachable();
}

std::string spelled(const TensorSpec& tensor) {
  std::string text = fmt::format("{}[{}]", name_of(tensor.dtype), fmt::join(tensor.shape, ", "));
  if (tensor.layout != Layout::contiguous) text += fmt::format(" {}", magic_enum::enum_name(tensor.layout));
  if (tensor.requires_grad) text += " requires_grad";
  for (const Mark& mark : tensor.marks) text += fmt::format(" {}({})", magic_enum::enum_name(mark.kind), mark.dim);
  return text;
}

std::string spelled(const Argument& argument) {
  return std::visit(
      Overloaded{
          [](None) -> std::string { return "None"; },
          [](bool flag) -> std::string { return flag ? "True" : "False"; },
          [](std::int64_t number) { return fmt::to_string(number); },
          [](double number) {
            const std::string digits = fmt::to_string(number);
            return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
          },
          [](const TensorSpec& tensor) { return spelled(tensor); },
          [](const Same& same) { return fmt::format("args[{}] again", same.argument); },
          [](const Overlap& view) {
            return fmt::format("rows {}:{} of the base of args[{}]", view.start, view.start + view.rows, view.argument);
          },
          [](const Ref& slot) { return slot.name; },
          [](const Container& container) {
            return fmt::format("{}({})", magic_enum::enum_name(container.kind), fmt::join(container.items, ", "));
          },
          [](const Layer& layer) {
            return names_module_class(layer.type) ? python_argument(layer, {})
                                                  : fmt::format("{}({})", layer.type, layer.size);
          },
          [](const AutocastObject& object) { return fmt::format("autocast({})", name_of(object.dtype)); },
      },
      argument);
}

std::string spelled(const Variation& variation) {
  return std::visit(
      Overloaded{
          [](const Redraw&) { return std::string("other data"); },
          [](const Refill&) { return std::string("unequal elements"); },
          [](const Resize& resize) {
            return fmt::format("{} {} → {}", resize.dim ? fmt::format("dim {}:", *resize.dim) : "size", resize.size,
                               resize.to);
          },
          [](const Relayout& relayout) { return std::string(magic_enum::enum_name(relayout.layout)); },
          [](const Replace& replace) {
            return fmt::format("{} = {}", replace.input,
                               std::visit([](auto number) { return spelled(Argument(number)); }, replace.value));
          },
          [](const Share& share) {
            return share.shift ? fmt::format("{} starts {} into {}", share.input, *share.shift, share.other)
                               : fmt::format("{} is {}", share.input, share.other);
          },
          [](const RequireGrad& require) {
            return fmt::format("{} requiring grad", require.input.empty() ? "inputs" : require.input);
          },
          [](const ScriptCall& call) { return fmt::format("as in the script's call {}", call.number + 1); },
      },
      variation);
}

StepText in_words(const Call& call) {
  std::vector<std::string> arguments;
  arguments.reserve(call.arguments.size());
  for (const Argument& argument : call.arguments) arguments.push_back(spelled(argument));
  for (const Variation& variation : call.variations) arguments.push_back(spelled(variation));
  std::string code = fmt::format("{}({})", kMainFunction, fmt::join(arguments, ", "));
  for (const SetKnob& context : call.contexts) code += fmt::format(" with {}={}", context.knob, context.value);
  return {.action = "Call", .code = code};
}

StepText in_words(const Backward& backward) {
  if (backward.results.empty()) return {.action = "Run backward"};
  return {.action = fmt::format("Run backward from result {}", fmt::join(backward.results, " and "))};
}

StepText in_words(const SetKnob& setting) {
  return {.action = "Set the global", .code = fmt::format("{} = {}", setting.knob, setting.value)};
}

StepText in_words(const SetSlot& change) {
  return {.action = "Set", .code = fmt::format("{} = {}", change.slot, spelled(change.value))};
}

StepText in_words(const ChangeModule& change) {
  switch (change.change) {
    case ModuleChange::train:
      return {.action = "Put the module in training mode"};
    case ModuleChange::eval:
      return {.action = "Put the module in evaluation mode"};
    case ModuleChange::cast:
      return {.action = "Cast the module to", .code = std::string(name_of(change.dtype))};
    case ModuleChange::freeze:
      return {.action = "Freeze the module's parameters"};
    case ModuleChange::unfreeze:
      return {.action = "Unfreeze the module's parameters"};
    case ModuleChange::update:
      return {.action = "Update the module's parameters in place"};
    case ModuleChange::hook:
      return {.action = "Register a forward hook on each submodule"};
  }
  std::unreachable();
}

StepText in_words(const Redefine& twin) { return {.action = "Define a near twin of", .code = twin.function}; }
StepText in_words(const Run& step) {
  std::string code = boost::trim_copy(outer_python_writer({}).block(step.body));
  return {.action = "Run",
          .code = code.contains('\n') ? std::string(find_python_row(step.body.back().op)->short_name()) : code};
}

StepText in_words(Reset /*step*/) { return {.action = "Reset Dynamo"}; }
StepText in_words(Restart /*step*/) { return {.action = "Start a new process on the same disk caches"}; }
StepText in_words(ReloadArtifacts /*step*/) { return {.action = "Save the cache artifacts and load them afresh"}; }

}  // namespace

std::string compilation_of(const CompileOptions& options) {
  const bool has_backend = delivery_of(options.path).has_backend;
  std::string text(kMainFunction);
  text += has_backend ? fmt::format(", backend=\"{}\"", options.backend) : ", ...";
  if (options.dynamic && has_backend) text += ", dynamic=" + spelled(Argument(*options.dynamic));
  if (options.fullgraph || options.path == Path::precompile) text += ", fullgraph=True";
  text += python_inductor_keywords(options);
  if (options.strict) text += ", strict=True";
  text = fmt::format(fmt::runtime(calls_of(options.path)), text);
  if (options.dynamic == true && !has_backend) text += " with every dimension dynamic";
  if (options.decomposed) text += ", after run_decompositions()";
  if (options.reloaded) text += ", saved and loaded";
  for (const auto& [setting, value] : options.settings) text += fmt::format(" with {}={}", setting, value);
  return text;
}

std::vector<StepText> history_in_words(const Case& subject) {
  const auto tagged = []<class Alternative>(const Alternative& step) {
    StepText words = in_words(step);
    words.step = Alternative::tag;
    return words;
  };
  std::vector<StepText> steps;
  steps.reserve(subject.history.size());
  for (const Step& step : subject.history) steps.push_back(std::visit(tagged, step));
  return steps;
}

}  // namespace stalemate
