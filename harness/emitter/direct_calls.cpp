#include "harness/emitter/direct_calls.hpp"

#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/calls/direct_call.hpp"
#include "corpus/calls/transforms.hpp"
#include "corpus/ir/walk.hpp"
#include "harness/emitter/functions.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/snippets.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {

std::string python_direct_call(const Statement& call, std::vector<std::string> operands, const Device& device) {
  std::string callee = replace_all(call.op, "torch.nn.functional.", "F.");
  if (form_of(call) == Form::transform) callee = find_transform(call.op)->function;
  if (call.op.starts_with(kOptimizerPrefix)) operands.insert(operands.begin(), std::exchange(callee, "optimized"));
  if (call.op == kModuleCall || call.op.starts_with(kMethodPrefix)) {
    callee = operands.front() + (call.op == kModuleCall ? "" : "." + call.op.substr(kMethodPrefix.size()));
    operands.erase(operands.begin());
  }
  std::vector<std::string> keywords = call.keywords;
  // An operator that is given no tensor, such as `normal` of two numbers, is a factory in that call.
  const bool makes_tensor = form_of(call) == Form::direct && !call.op.starts_with(kMethodPrefix) &&
                            (is_factory(operator_of_function(call.op)) || (call.draws && reads_of(call).empty()));
  if (makes_tensor && !device.is_cpu() && !std::ranges::contains(keywords, "device") &&
      !std::ranges::contains(keywords, "out")) {
    keywords.emplace_back("device");
    operands.push_back(device.name());
  }
  return python_call(callee, std::move(operands), keywords);
}

std::string python_call_definitions(const Program& program) {
  std::set<std::string> definitions;
  for (const Statement* statement : statements_of(program)) {
    if (form_of(*statement) == Form::transform) definitions.insert(find_transform(statement->op)->python + "\n");
    if (statement->op.starts_with(kOptimizerPrefix)) definitions.insert(emitter_snippet("optimized"));
  }
  return fmt::to_string(fmt::join(definitions, "\n"));
}

std::string python_requirements(const Case& subject) {
  std::set<std::string> names;
  for (const Statement* statement : statements_of(subject.program)) {
    if (form_of(*statement) == Form::direct) names.insert(statement->op);
  }
  names.insert_range(std::views::keys(subject.options.settings) |
                     std::views::filter([](const std::string& name) { return name.contains('.'); }));
  if (names.empty()) return "";
  return fmt::format("from stalemate_worker.requirements import require\n\nrequire({})",
                     python_text(fmt::to_string(fmt::join(names, " "))));
}

Script emit_screening(std::span<const CallSample> samples) {
  Source out;
  out.add("from stalemate_worker.screening import screen");
  for (const auto& [step, sample] : std::views::enumerate(samples)) {
    const Case subject = case_of_sample(sample);
    const CallText call = HistoryEmitter(subject, {.compiled = false}).call({.arguments = sample.arguments}, false);
    out.add(python_function(subject.program, subject.program.main, {}));
    out.block("def arguments()",
              [&] { out.add(fmt::format("{}return [{}]", call.setup, fmt::join(call.arguments, ", "))); });
    out.add(fmt::format("screen(observe, {}, f, arguments, {})", step, subject.program.main.results.size()));
  }
  return {.parts = {imports_for(out.text()) + out.text()}};
}

}  // namespace stalemate
