#include "reports/reproducer.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/delivery.hpp"
#include "corpus/files.hpp"
#include "corpus/knobs.hpp"
#include "corpus/walk.hpp"
#include "harness/device.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/source.hpp"
#include "harness/emitter/user_model.hpp"
#include "harness/pool.hpp"
#include "oracles/reference/model.hpp"
#include "reports/escaping.hpp"
#include "reports/reproducer/check.hpp"
#include "reports/reproducer/comparison.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kOtherFailuresExitTwo =
    "sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(2))  # Exit 1 is for the bug alone.";

// To decline a call is one way to be right.
constexpr std::string_view kFailedGuardExitsZero = R"(sys.excepthook = lambda *error: (
    sys.__excepthook__(*error), sys.exit(0 if "GuardManager check failed" in str(error[1]) else 2)))";

constexpr std::string_view kEmptyCaches = R"(cache = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache.name
)";

// The kernels need it in this process, and Inductor's probe for vector instructions needs it in another.
constexpr std::string_view kLoadSleef =
    R"(for sleef in glob.glob(f"{sys.prefix}/lib/libsleef.so"):  # Without it, conda-forge's Inductor does not vectorise.
    os.environ["LD_PRELOAD"] = ctypes.CDLL(sleef, ctypes.RTLD_GLOBAL)._name
)";

// {0} is the argument of `run`, {1} the type of the error, and {2} the argument that gives eager.
constexpr std::string_view kExceptionCheck = R"(run({2})
try:
    run({0})
except Exception:
    if "{1}" not in (report := traceback.format_exc()):
        raise
    print("DIVERGES: only the compiled side raises", report, sep="\n")
    sys.exit(1)
)";

// {0} is the argument of `run`, {1} what the child does first, {2} the statuses that show the bug, and {3} eager's.
constexpr std::string_view kFinishesCheck = R"(if os.fork() == 0:{1}
    run({0})
    os._exit(0)
status = os.waitstatus_to_exitcode(os.wait()[1])
run({3})
if {2}:
    print("DIVERGES: eager finishes, and the compiled side ends with status", status)
    sys.exit(1)
sys.exit(0 if status == 0 else 2)
)";

// {0} is the argument of `run`, {1} the condition, {2} what is compared, and {3} eager's argument.
constexpr std::string_view kComparison = R"(eager, compiled = run({3}), run({0})
if {1}:
    print(f"DIVERGES in {2}: eager gives {{eager!r}}, compiled gives {{compiled!r}}")
    sys.exit(1)
)";

// {0} is the file's name, and {1} its text. Each side runs it afresh.
constexpr std::string_view kLoadFile = R"(SOURCE = {1}

def load_file():
    file = sys.modules["user_model"] = types.ModuleType("user_model")
    file.__file__ = {0}
    exec(compile(SOURCE, file.__file__, "exec"), vars(file))
    return file
)";

// A bare interpreter starts with cold caches, so it gets several times as long as the run that timed out.
constexpr int kHangAllowance = 3;

bool generates_kernels(const CompileOptions& options) {
  if (!delivery_of(options.path).has_backend) return uses_inductor(options);
  return options.backend != "eager" && options.backend != "aot_eager";
}

bool has_marks(const Call& call) {
  return std::ranges::any_of(call.arguments, [](const Argument& argument) {
    const auto* spec = std::get_if<TensorSpec>(&argument);
    return spec != nullptr && !spec->marks.empty();
  });
}

// Each runs as a module of its own, so that its names cannot meet those of the script.
std::string carried_import(const std::string& text, std::size_t index) {
  return fmt::format(
      "exec('''\\\n{1}{2}''', vars(sys.modules.setdefault(\"import{0}\", types.ModuleType(\"import{0}\"))))", index,
      in_triple_quotes(text), text.ends_with('\n') ? "" : "\n");
}

std::string joined_sections(const std::vector<std::string>& sections) {
  Source out;
  for (const std::string& section : sections) {
    out.separate();
    out.add(section);
  }
  return out.text();
}

// The user's file, and the scaffold that `body` uses.
std::string model_definitions(const Case& subject, const std::string& body, std::string_view text) {
  if (!subject.program.model) return "";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::string name = python_text(subject.program.model->file);
  const std::string source =
      text.empty() ? fmt::format(R"(open({}, "rb").read())", name)
                   : fmt::format("'''\\\n{}{}'''", in_triple_quotes(text), text.ends_with('\n') ? "" : "\n");
  return joined_sections({fmt::format(kLoadFile, name, source), python_scaffold_for(body)});
}

// Writes a history as functions that run either side: `run` for the last process, and one for each before it.
class RunWriter {
 public:
  // Without a divergence, each call's result is printed. With one, the history's last step is the one that diverges,
  // unless the divergence is loud.
  RunWriter(const Case& subject, const Divergence* divergence, std::string_view device)
      : subject_(subject),
        divergence_(divergence),
        history_(subject, {.moved = device != "cpu"}),
        processes_(processes_of(subject)),
        prediction_(predict(subject).value_or(Prediction{})) {}

  std::string definitions() {
    Source out;
    out.add(history_.definitions());
    for (std::size_t index = 0; index < processes_.size(); ++index) {
      out.separate();
      const std::string_view parameters = divergence_ == nullptr ? "side, compile" : "compile";
      out.block(fmt::format("def {}({})", function_name(index), parameters),
                [&] { write_process(out, processes_[index]); });
    }
    return out.text();
  }

  // Forks before the script has done any work, so that nothing but the disk caches outlives each restart.
  // Each of `sides` is the arguments of one run.
  [[nodiscard]] std::string earlier_processes(const std::vector<std::string>& sides) const {
    Source out;
    for (std::size_t index = 0; index + 1 < processes_.size(); ++index) {
      out.block("if os.fork() == 0", [&] {
        for (const std::string& side : sides) out.add(fmt::format("{}({})", function_name(index), side));
        out.add("os._exit(0)");
      });
      out.add("os.wait()");
    }
    return out.text();
  }

 private:
  [[nodiscard]] std::string function_name(std::size_t process) const {
    return process + 1 == processes_.size() ? "run" : fmt::format("process{}", process + 1);
  }

  [[nodiscard]] bool diverges_at(std::size_t step) const { return divergence_ != nullptr && divergence_->step == step; }
  [[nodiscard]] bool checks(std::string_view text) const {
    return divergence_ != nullptr && (divergence_->path.contains(text) || divergence_->other_path.contains(text));
  }
  [[nodiscard]] bool is_probed(std::size_t step) const { return diverges_at(step) && !divergence_->path.empty(); }

  // The second side must not inherit what the first one has set.
  [[nodiscard]] std::string knob_resets(StepRange process) const {
    std::set<std::string> names;
    for (const Statement* statement : statements_of(subject_.program)) {
      if (const auto* setting = std::get_if<SetKnob>(statement)) names.insert(setting->knob);
    }
    for (const Step& step : subject_.history) {
      if (const auto* setting = std::get_if<SetKnob>(&step)) names.insert(setting->knob);
    }
    // The workers start with one thread, and kernels for several are not the same code.
    if (generates_kernels(subject_.options) && depends_on_kernels()) names.insert("threads");
    // A knob that the history sets at once needs no reset, unless the slots are made under it first.
    for (const Step& step : opening_steps(subject_, process)) {
      const auto* setting = std::get_if<SetKnob>(&step);
      if (setting != nullptr && subject_.program.slots.empty() && !subject_.program.model) names.erase(setting->knob);
    }
    Source out;
    for (const std::string& name : names) {
      out.add(python_setter({.knob = name, .value = std::string(find_knob(name)->values.front().name)}));
    }
    return out.text();
  }

  [[nodiscard]] bool depends_on_kernels() const {
    return divergence_ == nullptr || (divergence_->kind > Kind::requires_grad && divergence_->kind != Kind::state_leak);
  }

  void write_process(Source& out, StepRange process) {
    Generators seeded = generators_of(subject_);
    seeded.torch |= checks(kTorchRngName) || checks("knob.seed");
    seeded.python |= checks(kPythonRngName);
    out.add(history_.start(process, seeded, knob_resets(process)));
    call_ = nullptr;
    for (std::size_t index = process.first; index < process.last; ++index) {
      const Step& step = subject_.history[index];
      if (const auto* call = std::get_if<Call>(&step)) {
        write_call(out, *call, index);
      } else if (const auto* backward = std::get_if<Backward>(&step)) {
        write_backward(out, *backward, index);
      } else {
        out.add(history_.change(step));
      }
    }
  }

  // The steps after this call and before the next one.
  [[nodiscard]] auto steps_after(std::size_t call) const {
    return std::views::iota(call + 1, subject_.history.size()) | std::views::take_while([this](std::size_t index) {
             return !std::holds_alternative<Call>(subject_.history[index]);
           });
  }

  // Only a first call is sure to pass the guards of what it captures.
  [[nodiscard]] bool follows_guarded_capture(std::size_t call) const {
    const bool is_first = std::ranges::none_of(subject_.history | std::views::take(call),
                                               [](const Step& step) { return std::holds_alternative<Call>(step); });
    return !is_first && (subject_.options.path == Path::precompile || subject_.options.dynamic == true) &&
           subject_.options.path != Path::compile;
  }

  void write_call(Source& out, const Call& step, std::size_t index) {
    const auto predicted = std::ranges::find(prediction_, index, &CallPrediction::step);
    call_ = predicted == prediction_.end() ? nullptr : &*predicted;
    // The compiler may refuse an earlier call, and that is not the bug.
    const bool may_be_refused =
        !diverges_at(index) && (subject_.options.fullgraph || has_marks(step) || follows_guarded_capture(index));
    const bool may_raise = (call_ == nullptr ? !subject_.program.model : call_->raises) || may_be_refused;

    const bool is_latest_call = diverges_at(index) || std::ranges::any_of(steps_after(index), [&](std::size_t later) {
                                  return diverges_at(later);
                                });
    const bool has_backward = std::ranges::any_of(steps_after(index), [&](std::size_t later) {
      return std::holds_alternative<Backward>(subject_.history[later]);
    });
    CallText call = history_.call(step, is_latest_call && checks("args["));
    arguments_ = call.arguments;
    const std::string expression = fmt::format("fn({})", fmt::join(call.arguments, ", "));
    out.add(call.setup);

    if (is_probed(index) && probe().starts_with("result") && probe().rfind("result") == 0) {
      out.add_within(call.contexts, fmt::format("return {}{}", expression, probe().substr(sizeof "result" - 1)));
      return;
    }
    const bool keeps_result = has_backward || divergence_ == nullptr || (diverges_at(index) && checks("result"));
    std::string statement = keeps_result ? fmt::format("result = {}", expression) : expression;
    if (divergence_ == nullptr) statement += fmt::format("\nprint(f\"{{side}}, step {}:\", result, flush=True)", index);
    result_is_certain_ = !may_raise || (is_latest_call && !diverges_at(index));
    write_step(out, std::move(call.contexts), statement, index, !result_is_certain_);
  }

  void write_backward(Source& out, const Backward& step, std::size_t index) {
    if (call_ != nullptr && call_->raises) return;
    const bool may_raise = !result_is_certain_ ||
                           (call_ == nullptr ? !subject_.program.model : !call_->can_run_backward) ||
                           delivery_of(subject_.options.path).inference_only;
    write_step(out, {}, history_.backward(step), index, may_raise);
  }

  void write_step(Source& out, std::vector<std::string> contexts, const std::string& statements, std::size_t index,
                  bool may_raise) const {
    if (diverges_at(index) && divergence_->kind == Kind::missed_error) {
      out.block("try", [&] { out.add_within(contexts, statements); });
      out.block("except Exception as error", [&] { out.add("return error"); });
      return;
    }
    // After a step that raises on both sides, what counts is the knobs, and whether PyTorch still works.
    const bool fails_afterwards =
        diverges_at(index) && divergence_->kind == Kind::exception && call_ != nullptr && call_->raises;
    if (may_raise && (!diverges_at(index) || divergence_->kind == Kind::state_leak || fails_afterwards)) {
      contexts.insert(contexts.begin(), "contextlib.suppress(Exception)");
    }
    out.add_within(contexts, statements);
    if (fails_afterwards) out.add("torch.ones(1) + 1");
    if (is_probed(index)) out.add(fmt::format("return {}", probe()));
  }

  [[nodiscard]] std::string probe() const { return python_probe(subject_.program, *divergence_, arguments_); }

  const Case& subject_;
  const Divergence* divergence_;
  HistoryEmitter history_;
  std::vector<StepRange> processes_;
  Prediction prediction_;  // Empty where the model cannot tell, and then any step may raise.

  // Of the latest call.
  const CallPrediction* call_ = nullptr;
  std::vector<std::string> arguments_;
  bool result_is_certain_ = false;
};

// A loud failure after the last observed step is laid at that step's door, so what follows that one has to stay.
Case cut_after(Case subject, const Divergence& divergence) {
  const auto rest = subject.history | std::views::drop(divergence.step + 1);
  const bool is_last_observed = std::ranges::all_of(rest, [](const Step& step) {
    return !std::holds_alternative<Call>(step) && !std::holds_alternative<Backward>(step) &&
           !std::holds_alternative<Restart>(step);
  });
  if (severity_of(divergence.kind) != Severity::loud || !is_last_observed) {
    subject.history.erase(rest.begin(), rest.end());
  }
  return subject;
}

// A key of the user's may hold anything.
std::string in_f_string(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return std::string_view("{}\\").contains(letter); }, '_');
  return replace_all(std::move(text), "\"", "'");
}

std::string verdict_of(const Divergence& divergence, const std::string& compile, std::string_view eager) {
  switch (divergence.kind) {
    case Kind::exception:
      return fmt::format(kExceptionCheck, compile, divergence.compiled.substr(0, divergence.compiled.find(':')), eager);
    case Kind::crash:
      return fmt::format(kFinishesCheck, compile, "", "status not in (0, 2)", eager);
    case Kind::hang:
      return fmt::format(kFinishesCheck, compile,
                         fmt::format("\n    signal.alarm({})", kHangAllowance * Job{}.time_limit.count()),
                         "status == -signal.SIGALRM", eager);
    case Kind::missed_error:
      return fmt::format(kComparison, compile, "eager is not None and compiled is None", "what is raised", eager);
    default: {
      const std::string what = divergence.property == Property::shares_memory
                                   ? fmt::format("whether {} aliases {}", divergence.path, divergence.other_path)
                                   : divergence.path;
      return fmt::format(kComparison, compile, python_condition(divergence), in_f_string(what), eager);
    }
  }
}

// What the two arguments of `run` need.
std::string delivery_definitions(const Case& subject) {
  if (subject.options.path == Path::compile) return "";
  return joined_sections({python_delivery(subject.options, needs_of_delivery(subject)), python_deliver_function(),
                          std::string(python_reference(subject).definition)});
}

std::string cache_setup(const Case& subject) {
  const bool reloads = std::ranges::any_of(
      subject.history, [](const Step& step) { return std::holds_alternative<ReloadArtifacts>(step); });
  return std::string(generates_kernels(subject.options) || reloads ? kEmptyCaches : "");
}

// The definitions of the runs and the check that calls them, with all that they need.
std::string standalone(const Case& subject, const std::string& definitions, const std::string& check,
                       const ReproducerOptions& options) {
  Source preamble;
  preamble.add(subject.options.path == Path::precompile ? kFailedGuardExitsZero : kOtherFailuresExitTwo);
  preamble.add(cache_setup(subject));
  if (options.needs_vector_code) preamble.add(kLoadSleef);
  preamble.add(python_settings(subject));
  const std::string body =
      on_device(joined_sections({definitions, delivery_definitions(subject), check}), options.device);

  const std::string model = model_definitions(subject, body, options.model);
  std::vector<std::string> sections = {
      imports_for(fmt::format("{}{}{}{}", preamble.text(), model_definitions(subject, body, ""), body,
                              options.imports.empty() ? "" : "types.ModuleType")),
      preamble.text()};
  for (const auto& [index, text] : std::views::enumerate(options.imports)) {
    sections.push_back(carried_import(text, index));
  }
  sections.insert(sections.end(), {model, body});
  return joined_sections(sections);
}

}  // namespace

ReproducerOptions reproducer_options(const Case& subject, const Target& target) {
  ReproducerOptions options{.device = target.device};
  for (const std::filesystem::path& file : target.imports) options.imports.push_back(read_file(file));
  for (const std::filesystem::path& file : target.models) {
    if (subject.program.model && file.filename() == subject.program.model->file) options.model = read_file(file);
  }
  return options;
}

std::string write_reproducer(const Case& subject, const Divergence& divergence, const ReproducerOptions& options) {
  const Case cut = cut_after(subject, divergence);
  const std::string compile = python_compile(cut.options);
  RunWriter runs(cut, &divergence, options.device);
  return standalone(cut, runs.definitions(),
                    runs.earlier_processes({compile}) + verdict_of(divergence, compile, python_reference(cut).argument),
                    options);
}

std::string write_comparison(const Case& subject, const ReproducerOptions& options) {
  const std::string compile = python_compile(subject.options);
  RunWriter runs(subject, nullptr, options.device);
  const std::string check =
      joined_sections({runs.earlier_processes({fmt::format(R"("compiled", {})", compile)}),
                       fmt::format(kCompareEveryCall, compile, python_reference(subject).argument)});
  return standalone(subject, runs.definitions(), check, options);
}

std::string write_listing(const Case& subject, std::string_view device) {
  const std::string compile = python_compile(subject.options);
  RunWriter runs(subject, nullptr, device);
  const std::vector<std::string> sides = {fmt::format(R"("eager", {})", python_reference(subject).argument),
                                          fmt::format(R"("compiled", {})", compile)};
  const std::string body = joined_sections(
      {cache_setup(subject) + python_settings(subject), runs.definitions(), delivery_definitions(subject),
       runs.earlier_processes(sides) + fmt::format("run({})\nrun({})", sides[0], sides[1])});
  const std::string script = joined_sections({model_definitions(subject, body, ""), on_device(body, device)});
  return joined_sections({imports_for(script), script});
}

}  // namespace stalemate
