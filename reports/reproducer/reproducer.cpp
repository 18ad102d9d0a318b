#include "reports/reproducer/reproducer.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <regex>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/python/python_walk.hpp"
#include "corpus/tables/delivery.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/device.hpp"
#include "harness/emitter/history.hpp"
#include "harness/emitter/source.hpp"
#include "harness/emitter/user_model.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/pool.hpp"
#include "reports/reproducer/check.hpp"
#include "reports/reproducer/line_wrapping.hpp"
#include "reports/reproducer/runs.hpp"
#include "reports/reproducer/snippets.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

// A bare interpreter starts with cold caches, so it gets several times as long as the run that timed out.
constexpr int kHangAllowance = 3;

// A path may hold any bytes. Python spells one that is not ASCII as a surrogate, whatever the locale.
std::string python_file_name(const std::string& path) {
  if (one_line(path) == path) return python_text(path);
  std::string literal;
  for (const unsigned char byte : python_text(path)) {
    literal += std::isprint(byte) != 0 ? std::string(1, static_cast<char>(byte))
                                       : fmt::format("\\u{}{:02x}", byte < 0x80 ? "00" : "dc", byte);
  }
  return literal;
}

std::string joined_sections(const std::vector<std::string>& sections) {
  Source out;
  for (const std::string& section : sections) {
    out.separate();
    out.add(section);
  }
  return out.text();
}

// Whether an import statement can load the file under its own name.
bool is_plain_module(const std::filesystem::path& file) {
  static const std::regex name("[A-Za-z][A-Za-z0-9_-]*[.]py");
  return std::regex_match(file.filename().string(), name) && !is_there(file.parent_path() / "__init__.py");
}

// Loads the user's files by their paths, and defines the part of the scaffold that `body` uses.
std::string user_files(const Case& subject, const std::string& body, const ReproducerOptions& options) {
  const auto& model = subject.program.model;
  if (!model && options.imports.empty()) return "";
  const auto loading = [&](std::string_view name, const std::string& file) {
    return snippet(name, {{"FILE", python_file_name(file)}, {"FOLDER", python_file_name(options.folder)}});
  };
  if (!model && options.imports.size() == 1 && is_plain_module(options.imports.front())) {
    const std::filesystem::path& file = options.imports.front();
    return snippet(
        "plain_import",
        {{"FILE", python_file_name(file)}, {"FOLDER", python_file_name(options.folder)}, {"MODULE", file.stem()}});
  }
  std::string imports;
  for (const std::filesystem::path& file : options.imports) imports += loading("one_import", file);
  std::vector sections = {snippet("run_file")};
  if (!imports.empty()) sections.insert(sections.end(), {snippet("import_file"), imports});
  if (model) {
    const std::string file = options.model.empty() ? model->file : options.model.string();
    sections.insert(sections.end(), {loading("load_model", file), python_scaffold_for(body)});
  }
  return joined_sections(sections);
}

// Raises unless the compiled side, which has just agreed with eager, went through the backend that it names.
std::string require_compiled(const CompileOptions& options, bool expects_graph = true) {
  if (!delivery_of(options.path).has_backend) return options.path == Path::jit_trace ? snippet("require_tracing") : "";
  const bool counts = expects_graph && options.path == Path::compile;
  return snippet("require_compiled", {{"GRAPH_COUNT", counts ? snippet("graph_count") : "True"}});
}

// Drops the steps after the diverging one. They stay if it is the last observed step and the failure is loud, because
// such a failure may have happened in any of them.
Case cut_after(Case subject, const Divergence& divergence) {
  const auto rest = subject.history | std::views::drop(divergence.step + 1);
  const bool is_last_observed = std::ranges::all_of(
      rest, [](const Step& step) { return !is_observed(step) && !std::holds_alternative<Restart>(step); });
  if (severity_of(divergence.kind) != Severity::loud || !is_last_observed) {
    subject.history.erase(rest.begin(), rest.end());
  }
  return subject;
}

// A path can hold a key of the user's, with any characters. Those that would break an f-string are replaced.
std::string in_f_string(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return std::string_view("{}\\").contains(letter); }, '_');
  return replace_all(std::move(text), "\"", "'");
}

// The last part of a script, which runs both sides and exits 1 if they diverge.
std::string verdict_of(const Case& subject, const Divergence& divergence) {
  const std::string compile = python_compile(subject.options);
  // Once a missed error has been fixed, the call may raise before there is a graph.
  const std::string was_compiled = require_compiled(subject.options, !eager_raises(divergence));
  const auto part = [&](std::string_view name, std::map<std::string_view, std::string> values = {}) {
    values.insert({{"COMPILE", compile}, {"EAGER", std::string(python_reference(subject).argument)}});
    return snippet(name, values);
  };
  const bool is_model = subject.program.model.has_value();
  const auto check_values = [&](const std::string& condition, const std::string& what) {
    return part(is_model ? "run_both_apart" : "run_both") +
           (knobs_in(subject).contains("flush_denormal") ? part("stop_flushing") : "") +
           part("check_values", {{"CONDITION", condition}, {"WHAT", in_f_string(what)}}) + was_compiled;
  };
  const std::string run = fmt::format("run({})\n", compile) + was_compiled;
  switch (divergence.kind) {
    case Kind::exception:
      if (eager_raises(divergence)) return check_values("eager != compiled", "what is raised");
      return (delivery_of(subject.options.path).has_backend ? part("raise_errors") : "") +
             part(is_model ? "run_eager_apart" : "run_eager") +
             part("check_exception", {{"ERROR_TYPE", divergence.compiled.substr(0, divergence.compiled.find(':'))}}) +
             was_compiled;
    case Kind::crash:
      return part("check_finishes", {{"RUNS()", run}, {"CONDITION", "status not in (0, 2)"}});
    case Kind::hang: {
      const std::string alarm = part("alarm", {{"SECONDS", fmt::to_string(kHangAllowance * Job{}.time_limit.count())}});
      return part("check_finishes", {{"RUNS()", alarm + run}, {"CONDITION", "status == -signal.SIGALRM"}});
    }
    case Kind::missed_error:
      return check_values("eager is not None and compiled is None", "what is raised");
    default:
      return check_values(python_condition(subject.program, divergence),
                          divergence.property == Property::shares_memory
                              ? fmt::format("whether {} aliases {}", divergence.path, divergence.other_path)
                              : divergence.path);
  }
}

// The functions that take the place of torch.compile on another path, and of eager where that needs one.
std::string delivery_definitions(const Case& subject, const Device& device) {
  if (subject.options.path == Path::compile) return "";
  return joined_sections({python_delivery(subject.options, needs_of_delivery(subject)), python_deliver_function(),
                          device.of_row(python_reference(subject).definition)});
}

std::string cache_setup(const Case& subject) {
  const bool reloads = std::ranges::any_of(
      subject.history, [](const Step& step) { return std::holds_alternative<ReloadArtifacts>(step); });
  return std::string(generates_kernels(subject.options) || reloads ? snippet("empty_caches") : "");
}

// A case that was interpreted runs on a GPU wherever there is one.
bool chooses_device(const Case& subject, std::string_view device) {
  return asks_for_triton(subject.options) && device == "cpu";
}

Device device_of_script(const Case& subject, std::string_view device) {
  return chooses_device(subject, device) ? Device::in_variable("device") : Device(device);
}

// The compiler's settings, with what makes Triton's kernels follow them and run.
std::string compiler_setup(const Case& subject, std::string_view device) {
  const std::string settings = python_settings(subject);
  std::vector<std::string> sections;
  if (chooses_device(subject, device))
    sections = {python_definitions_in("interpreting.py"), snippet("interpret_without_gpu")};
  for (const SettingsModule& each : modules_needed_by(settings))
    sections.insert(sections.end(),
                    {python_definitions_in(fmt::format("{}.py", each.module)), std::string(each.start)});
  sections.push_back(settings);
  return joined_sections(sections);
}

// Triton decides whether to interpret as it is imported, which any of the script's imports may do.
std::string with_imports(const Case& subject, std::string_view device, const std::string& script) {
  return wrapped_python(
      joined_sections({chooses_device(subject, device) ? imports_for("os.") + snippet("choose_device") : "",
                       imports_for(script), script}));
}

// The definitions of the runs and the check that calls them, with all that they need.
std::string standalone(const Case& subject, const std::string& definitions, const std::string& check,
                       const ReproducerOptions& options) {
  Source preamble;
  // Precompiled code is also right if its guards decline the call.
  preamble.add(
      snippet(subject.options.path == Path::precompile ? "failed_guard_exits_zero" : "other_failures_exit_two"));
  preamble.add(cache_setup(subject));
  // The kernels need libsleef in this process, and Inductor's probe for vector instructions needs it in another.
  if (options.needs_vector_code && !asks_for_triton(subject.options)) preamble.add(snippet("load_sleef"));
  // What Triton needs is long, so it follows the program.
  const std::string setup = compiler_setup(subject, options.device);
  const bool is_long = setup != python_settings(subject);
  if (!is_long) preamble.add(setup);
  std::string helpers = has_python(subject) ? python_scaffold_for(definitions + check) : "";
  for (const std::string_view name : {"widened", "outline"}) {
    if (uses(definitions + check, fmt::format("{}(", name))) helpers += snippet(name);
  }
  const std::string body = joined_sections(
      {definitions, delivery_definitions(subject, Device(options.device)), helpers, is_long ? setup : "", check});

  const std::string script = joined_sections({preamble.text(), user_files(subject, body, options), body});
  return with_imports(subject, options.device, script);
}

}  // namespace

ReproducerOptions reproducer_options(const Case& subject, const Target& target) {
  ReproducerOptions options{.device = target.device, .folder = std::filesystem::current_path()};
  for (const std::filesystem::path& file : target.imports) options.imports.push_back(absolute(file));
  for (const std::filesystem::path& file : target.models) {
    if (subject.program.model && file.filename() == subject.program.model->file) options.model = absolute(file);
  }
  return options;
}

std::string write_reproducer(const Case& subject, const Divergence& divergence, const ReproducerOptions& options) {
  const Case cut = cut_after(subject, divergence);
  const std::string compile = python_compile(cut.options);
  return standalone(cut, python_runs(cut, &divergence, device_of_script(cut, options.device)),
                    python_earlier_processes(cut, {compile}) + verdict_of(cut, divergence), options);
}

std::string write_comparison(const Case& subject, const ReproducerOptions& options) {
  const std::string compile = python_compile(subject.options);
  const std::string check =
      joined_sections({python_earlier_processes(subject, {fmt::format(R"("compiled", {})", compile)}),
                       snippet(has_python(subject) ? "check_every_description" : "check_every_call",
                               {{"COMPILE", compile}, {"EAGER", std::string(python_reference(subject).argument)}})});
  return standalone(subject, python_runs(subject, nullptr, device_of_script(subject, options.device)),
                    check + require_compiled(subject.options), options);
}

std::string write_listing(const Case& subject, std::string_view device) {
  const std::string compile = python_compile(subject.options);
  const std::vector<std::string> sides = {fmt::format(R"("eager", {})", python_reference(subject).argument),
                                          fmt::format(R"("compiled", {})", compile)};
  const std::string body = joined_sections(
      {cache_setup(subject) + compiler_setup(subject, device),
       python_runs(subject, nullptr, device_of_script(subject, device)), delivery_definitions(subject, Device(device)),
       python_earlier_processes(subject, sides) + fmt::format("run({})\nrun({})", sides[0], sides[1])});
  const std::string script = joined_sections({user_files(subject, body, {}), body});
  return with_imports(subject, device, script);
}

}  // namespace stalemate
