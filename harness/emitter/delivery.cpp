#include "harness/emitter/delivery.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/ir/walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/literals.hpp"
#include "harness/emitter/snippets.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// Dynamo's own, past which it runs a function eagerly.
constexpr std::size_t kRecompileLimit = 8;

// The argument of `run` that gives eager.
constexpr std::string_view kNoCompile = "lambda f: f";

constexpr std::string_view kDeliver = "deliver";

// The last line of the snippet flat_module, and what takes its place where the results may be nested.
constexpr std::string_view kFlatReturn = "return self.model(*args, **kwargs)";
constexpr const char* kNestedReturn =
    "Flat.leaves, Flat.nesting = tree_flatten(self.model(*args, **kwargs))\nreturn flat_tensors(Flat.leaves)";

constexpr std::string_view kFlatten = "model, args, kwargs = Flat(model, args, kwargs), flat_tensors(args, kwargs), {}";

constexpr std::string_view kAsModule =
    R"(model = type("Model", (torch.nn.Module,), {"forward": staticmethod(model)})())";

constexpr std::string_view kMarkedDimensions =
    R"([dim for mark in ("dynamic", "weak_dynamic", "unbacked") for dim in getattr(x, f"_dynamo_{mark}_indices", ())])";

// Those that torch.compile is given, each after a comma.
std::string python_compile_keywords(const CompileOptions& options) {
  std::string keywords;
  if (options.backend != "inductor") keywords += ", backend=" + python_text(options.backend);
  if (options.dynamic) keywords += fmt::format(", dynamic={}", *options.dynamic ? "True" : "False");
  if (options.fullgraph) keywords += ", fullgraph=True";
  return keywords + python_inductor_keywords(options);
}

class DeliveryWriter {
 public:
  DeliveryWriter(const CompileOptions& options, const DeliveryNeeds& needs)
      : options_(options),
        needs_(needs),
        flat_(needs.any_inputs && (options.path == Path::jit_trace || options.path == Path::nativert)) {}

  std::string write() {
    if (flat_ && needs_.any_results) {
      out_.add(emitter_snippet("flat_module", {{kFlatReturn, kNestedReturn}}) + '\n' + emitter_snippet("nest_results"));
    } else if (flat_) {
      out_.add(emitter_snippet("flat_module"));
    }
    out_.separate();
    out_.block("def capture(model, args, kwargs)", [&] {
      if (flat_) out_.add(kFlatten);
      if (delivery_of(options_.path).exports) return capture_export();
      return options_.path == Path::precompile ? capture_precompile() : capture_trace();
    });
    out_.separate();
    out_.block("def load(program)", [&] { load(); });
    return out_.text();
  }

 private:
  // Adds the lines for a module alone, or for a function alone, with a test where the program may be either.
  void add_for(bool module, std::string_view lines) {
    if (!(module ? needs_.module : needs_.function)) return;
    if (!needs_.module || !needs_.function) return out_.add(lines);
    out_.block(fmt::format("if {}isinstance(model, torch.nn.Module)", module ? "" : "not "), [&] { out_.add(lines); });
  }

  void capture_export() {
    if (!flat_) add_for(/*module=*/false, kAsModule);
    const bool all_vary = options_.dynamic.value_or(false);
    // The snippet marks them AUTO, which lets export fix a dimension where the program needs it to.
    const std::string dimensions(all_vary ? "range(x.dim())" : kMarkedDimensions);
    if (all_vary || needs_.marks) out_.add(emitter_snippet("dynamic_shapes", {{"DIMENSIONS", dimensions}}));
    out_.add(fmt::format("return torch.export.export(model, args, kwargs{}{})",
                         all_vary || needs_.marks ? ", dynamic_shapes=shapes" : "",
                         options_.strict ? ", strict=True" : ""));
  }

  // A module is the first argument of its forward, which puts its state under the guards.
  void capture_precompile() {
    out_.add("torch._dynamo.config.enable_aot_compile = True");
    if (needs_.function) out_.add("f, bound = model, ()");
    if (needs_.hooks) add_for(/*module=*/true, emitter_snippet("refuse_hooks"));
    add_for(/*module=*/true, "f, bound = type(model).forward, (model,)");
    CompileOptions whole = options_;
    whole.fullgraph = true;
    out_.add(fmt::format("return torch.compile(f{}).aot_compile((bound + args, kwargs)), f, bound",
                         python_compile_keywords(whole)));
  }

  // Tracing really runs the program, so what that changes is put back.
  void capture_trace() {
    if (needs_.buffers)
      add_for(/*module=*/true, "state = {x: x.detach().clone() for x in (*model.parameters(), *model.buffers())}");
    std::vector<std::string> contexts;
    if (needs_.random) contexts.emplace_back("torch.random.fork_rng()");
    out_.add_within(contexts, fmt::format("program = torch.jit.trace(model, copy.deepcopy(args), check_trace=False{})",
                                          needs_.any_inputs ? ", strict=False" : ""));
    if (needs_.buffers) add_for(/*module=*/true, "for x, old in state.items():\n    x.detach().copy_(old)");
    out_.add(options_.reloaded ? "file = io.BytesIO()\ntorch.jit.save(program, file)\nreturn file" : "return program");
  }

  void load() {
    switch (options_.path) {
      case Path::exported:
        if (options_.decomposed) out_.add("program = program.run_decompositions()");
        if (options_.reloaded) out_.add(emitter_snippet("reload_export"));
        return out_.add("return program.module()");
      case Path::aoti:
        return load_unguarded(emitter_snippet("load_aoti"));
      case Path::nativert:
        return load_unguarded(emitter_snippet("load_nativert"));
      case Path::precompile:
        out_.add("program, f, bound = program");
        // PyTorch may replace the file that it saves to, so the snippet opens it only afterwards.
        if (options_.reloaded) out_.add(emitter_snippet("reload_precompiled"));
        return out_.add("return functools.partial(program, *bound)");
      default:
        if (options_.reloaded) out_.add("program = torch.jit.load(io.BytesIO(program.getvalue()))");
        return out_.add(flat_ ? "return lambda *args, **kwargs: " + renested("program(*flat_tensors(args, kwargs))")
                              : "return program");
    }
  }

  [[nodiscard]] std::string renested(const std::string& result) const {
    return flat_ && needs_.any_results ? fmt::format("nested({})", result) : result;
  }

  // These runtimes trust their caller to keep to what export assumed of the shapes, so export's guards are asked first.
  void load_unguarded(std::string_view loading) {
    if (needs_.other_shapes) out_.add(R"(guards = getattr(program.module(), "_guards_fn", lambda *_: None))");
    out_.add(loading);
    if (!needs_.other_shapes && !flat_) return out_.add("return runner");
    out_.block("def call(*args, **kwargs)", [&] {
      if (flat_) out_.add("args, kwargs = flat_tensors(args, kwargs), {}");
      if (needs_.other_shapes) out_.add("guards(*tree_leaves((args, kwargs)))");
      out_.add("return " + renested("runner(*args, **kwargs)"));
    });
    out_.add("return call");
  }

  const CompileOptions& options_;
  const DeliveryNeeds& needs_;
  bool flat_;  // TorchScript's types hold no mixed container, and a trace takes no Python value.
  Source out_;
};

}  // namespace

std::string python_inductor_keywords(const CompileOptions& options) {
  if (options.inductor.empty()) return options.mode.empty() ? "" : ", mode=" + python_text(options.mode);
  std::vector<std::string> entries;
  // torch.compile takes a mode or options, and not both.
  if (!options.mode.empty())
    entries.push_back(fmt::format("**torch._inductor.list_mode_options({})", python_text(options.mode)));
  for (const auto& [name, value] : options.inductor)
    entries.push_back(fmt::format("{}: {}", python_text(name), python_scalar(value)));
  return fmt::format(", options={{{}}}", fmt::join(entries, ", "));
}

std::string python_compile(const CompileOptions& options) {
  if (options.path != Path::compile) return std::string(kDeliver);
  const std::string keywords = python_compile_keywords(options);
  return keywords.empty() ? "torch.compile" : fmt::format("lambda f: torch.compile(f{})", keywords);
}

std::vector<SettingsModule> modules_needed_by(std::string_view settings) {
  std::vector<SettingsModule> modules = {{"kernel_choices", "KernelChoices", "follow_kernel_choices()"},
                                         {"custom_pass", "inlining_pass", ""}};
  std::erase_if(modules, [&](const SettingsModule& each) { return !settings.contains(each.name); });
  return modules;
}

std::string python_settings(const Case& subject) {
  Source out;
  for (const auto& [name, value] : subject.options.settings) {
    const Setting setting = find_setting(name).value();
    out.add(fmt::format("{} = {}", setting.config, std::ranges::find(setting.values, value, &KnobValue::name)->python));
  }
  if (generators_of(subject).torch || subject.program.model) out.add("torch._inductor.config.fallback_random = True");
  if (subject.program.model && steps_of<Call>(subject).size() > kRecompileLimit) {
    out.add(fmt::format("torch._dynamo.config.recompile_limit = {}", steps_of<Call>(subject).size()));
  }
  // A compiled backward pass assumes the autocast state of its forward pass unless it is told that it runs outside it.
  const auto is_backward = [](const Step& step) { return std::holds_alternative<Backward>(step); };
  if (std::ranges::any_of(subject.history, is_backward) && knobs_in(subject).contains("autocast")) {
    out.add(R"(torch._functorch.config.backward_pass_autocast = "off")");
  }
  return out.text();
}

DeliveryNeeds needs_of_delivery(const Case& subject) {
  if (const auto& model = subject.program.model) {
    // Strict export would not run the statement that notes how the results are nested.
    return {.function = !model->is_module, .module = model->is_module, .any_results = !subject.options.strict};
  }
  const bool module = subject.program.main.kind == FunctionKind::module;
  DeliveryNeeds needs{.function = !module,
                      .module = module,
                      .buffers = std::ranges::any_of(subject.program.slots, belongs_to_module, &Slot::place),
                      .hooks = false,
                      .random = generators_of(subject).torch,
                      .any_inputs = false,
                      .any_results = false,
                      .marks = false,
                      .other_shapes = false};
  const std::vector<const Call*> calls = steps_of<Call>(subject);
  for (const Call* call : calls) {
    for (const auto& [argument, first] : std::views::zip(call->arguments, calls.front()->arguments)) {
      const auto* tensor = std::get_if<TensorSpec>(&argument);
      const auto* first_tensor = std::get_if<TensorSpec>(&first);
      needs.any_inputs |= tensor == nullptr;
      needs.marks |= tensor != nullptr && !tensor->marks.empty();
      needs.other_shapes |= tensor != nullptr && first_tensor != nullptr && tensor->shape != first_tensor->shape;
    }
  }
  return needs;
}

std::string python_delivery(const CompileOptions& options, const DeliveryNeeds& needs) {
  return options.path == Path::compile ? "" : DeliveryWriter(options, needs).write();
}

std::string python_deliver_function() { return emitter_snippet("deliver"); }

Reference python_reference(bool frozen) {
  return frozen ? Reference{.argument = "as_at_capture", .definition = emitter_snippet("as_at_capture")}
                : Reference{.argument = kNoCompile};
}

Reference python_reference(const Case& subject) {
  if (subject.options.path != Path::aoti || steps_of<Call>(subject).size() < 2) return python_reference(false);
  const std::set<std::string> knobs = knobs_in(subject);
  return python_reference(
      std::ranges::any_of(kFrozenKnobs, [&](std::string_view knob) { return knobs.contains(std::string(knob)); }));
}

}  // namespace stalemate
