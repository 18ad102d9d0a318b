#include "reports/reproducer/reproducer.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/files.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/source.hpp"
#include "harness/emitter/user_model.hpp"
#include "harness/pool/pool.hpp"
#include "reports/reproducer/check.hpp"
#include "reports/reproducer/comparison.hpp"
#include "reports/reproducer/runs.hpp"
#include "reports/text/escaping.hpp"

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

// A loud failure after the last observed step is laid at that step's door, so what follows that one has to stay.
Case cut_after(Case subject, const Divergence& divergence) {
  const auto rest = subject.history | std::views::drop(divergence.step + 1);
  const bool is_last_observed = std::ranges::all_of(
      rest, [](const Step& step) { return !is_observed(step) && !std::holds_alternative<Restart>(step); });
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
  return standalone(
      cut, python_runs(cut, &divergence, options.device),
      python_earlier_processes(cut, {compile}) + verdict_of(divergence, compile, python_reference(cut).argument),
      options);
}

std::string write_comparison(const Case& subject, const ReproducerOptions& options) {
  const std::string compile = python_compile(subject.options);
  const std::string check =
      joined_sections({python_earlier_processes(subject, {fmt::format(R"("compiled", {})", compile)}),
                       fmt::format(kCompareEveryCall, compile, python_reference(subject).argument)});
  return standalone(subject, python_runs(subject, nullptr, options.device), check, options);
}

std::string write_listing(const Case& subject, std::string_view device) {
  const std::string compile = python_compile(subject.options);
  const std::vector<std::string> sides = {fmt::format(R"("eager", {})", python_reference(subject).argument),
                                          fmt::format(R"("compiled", {})", compile)};
  const std::string body =
      joined_sections({cache_setup(subject) + python_settings(subject), python_runs(subject, nullptr, device),
                       delivery_definitions(subject),
                       python_earlier_processes(subject, sides) + fmt::format("run({})\nrun({})", sides[0], sides[1])});
  const std::string script = joined_sections({model_definitions(subject, body, ""), on_device(body, device)});
  return joined_sections({imports_for(script), script});
}

}  // namespace stalemate
