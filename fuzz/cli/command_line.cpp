#include "fuzz/cli/command_line.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/errors.hpp"
#include "corpus/suggestion.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/spelling.hpp"
#include "harness/emitter/device.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// More than any one machine has cores. Each job keeps several Python processes alive.
constexpr int kMaxJobs = 1024;
// Slurm's own bound on the size of an array.
constexpr int kMaxShards = 4'000'000;

constexpr const char* kOverview = R"(Examples:
  stalemate fuzz --time 5m
  stalemate replay stalemate-out
  stalemate check model.py
  stalemate fuzz --help

Exit status: 0 done, 1 an unexpected divergence, 2 a wrong option or file, 3 PyTorch cannot be run.)";

// CLI11's own conversion would read "010" as octal, and let a number that is too large saturate.
template <class Number, class Destination>
void add_number(CLI::App& app, const std::string& name, Destination& destination, Number low, Number high,
                const std::string& help) {
  const auto assign = [&destination, name, low, high](const std::string& text) {
    const std::optional<Number> number = number_in<Number>(text);
    if (!number || *number < low || *number > high) {
      throw CLI::ValidationError(name, fmt::format("{:?} is not a whole number from {} to {}", text, low, high));
    }
    const Number checked = *number;  // The destination may be optional or not.
    destination = checked;
  };
  app.add_option_function<std::string>(name, assign, help)->type_name("N");
}

template <class Destination>
CLI::Option* add_text(CLI::App& app, const std::string& name, Destination& destination, const std::string& placeholder,
                      const std::string& help) {
  CLI::Option* option = app.add_option(name, destination, help)->option_text(placeholder);
  // An empty word is usually a shell variable that was never set, and must not pass for the default.
  option->check([](const std::string& word) { return word.empty() ? "it is empty" : ""; });
  return option->allow_extra_args(option->get_positional() && option->get_expected_max() > 1);
}

constexpr const char* kListPlaceholder = "NAMES";

// An option that takes names with commas or spaces between them, and may be repeated.
void add_list(CLI::App& app, const std::string& name, const std::string& help,
              std::function<void(const std::string&)> take) {
  const auto take_all = [take = std::move(take)](const std::vector<std::string>& words) {
    for (const std::string& word : words) std::ranges::for_each(split_list(word), take);
  };
  app.add_option_function<std::vector<std::string>>(name, take_all, help)
      ->option_text(kListPlaceholder)
      ->check([](const std::string& word) { return split_list(word).empty() ? "it is empty" : ""; })
      ->allow_extra_args(false);
}

std::string path_choices() {
  return fmt::to_string(fmt::join(all_deliveries() | std::views::transform(&Delivery::name), ", "));
}

[[noreturn]] void refuse_name(const std::string& option, const std::string& name, const std::string& choices) {
  const auto meant = suggestion_for(boost::to_lower_copy(name), split_list(choices));
  throw CLI::ValidationError(option, fmt::format("{:?} is not one of {}{}", name, choices,
                                                 meant ? fmt::format(". Did you mean {:?}?", *meant) : ""));
}

Path path_in(const std::string& name) {
  const std::optional<Path> path = path_named(boost::replace_all_copy(boost::to_lower_copy(name), "_", "-"));
  if (!path) refuse_name("--path", name, path_choices());
  return *path;
}

// The options that change the Python that a case becomes.
void add_delivery_options(CLI::App& app, TargetOptions& target) {
  add_text(app, "--backend", target.backend, "NAME", "The backend for every case, such as aot_eager");
  const auto set_path = [&target](const std::string& name) {
    target.path = path_in(name);
    if (target.backend && !delivery_of(*target.path).has_backend) {
      throw CLI::ValidationError("--path", fmt::format("{} has no backend to choose, so leave out --backend", name));
    }
  };
  app.add_option_function<std::string>("--path", set_path, "The delivery path for every case: " + path_choices())
      ->type_name("NAME");
  const auto set_codegen = [&target](const std::string& name) {
    target.codegen = magic_enum::enum_cast<Codegen>(boost::replace_all_copy(boost::to_lower_copy(name), "+", "p"));
    if (!target.codegen) refuse_name("--codegen", name, "cpp, triton");
  };
  app.add_option_function<std::string>("--codegen", set_codegen,
                                       "Inductor's code generator: cpp, or triton, which a CPU interprets")
      ->type_name("NAME");
  add_text(app, "--device", target.device, "NAME", "The device for every tensor (default: cpu)")
      ->check([](const std::string& name) { return is_device_name(name) ? "" : "write it like cpu, cuda or cuda:1"; });
}

void add_target_options(CLI::App& app, TargetOptions& target) {
  add_number(app, "--jobs", target.jobs, 1, kMaxJobs, "Cores to keep busy (default: all)");
  app.add_flag("--stock", target.stock, "Build each kernel as PyTorch does, without the fast executor");
  app.add_flag("--json", target.json, "End standard output with one line of JSON");
  app.option_defaults()->group("TARGET");
  CLI::Option* torch = add_text(app, "--torch", target.torch, "VERSION",
                                fmt::format("The PyTorch to test, from conda-forge (default: {})", kNewestTorch));
  add_text(app, "--python", target.python, "PATH", "Or else your own interpreter with PyTorch, or its environment")
      ->excludes(torch);
  add_text(app, "--import", target.imports, "FILE.py", "Run this before the first case, to register a backend, say")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
  add_list(app, "--unsupported", "The exceptions by which the backend declines a graph, such as NotImplementedError",
           [&target](const std::string& name) { target.unsupported.push_back(name); });
  add_delivery_options(app, target);
}

void add_selection(CLI::App& app, conformance::Selection& selection) {
  add_list(app, "--ops", "Operators, families or shell patterns, with commas between. -NAME leaves one out",
           [&selection](const std::string& name) { selection.ops.push_back(name); });
  add_list(app, "--dtypes,--dtype", "Dtypes, likewise", [&selection](const std::string& name) {
    const std::size_t mark = conformance::is_exclusion(name) ? 1 : 0;
    selection.dtypes.push_back(name.substr(0, mark) + plain_dtype(name.substr(mark)));
  });
}

CLI::Option* add_base(CLI::App& app, std::string& base) {
  return add_text(app, "--base", base, "VERSION|PYTHON",
                  "Report only what this other PyTorch, with no --import, gets right");
}

void add_model_option(CLI::App& app, TargetOptions& target) {
  add_text(app, "--model", target.models, "FILE.py", "Let the cases that `check` wrote for this file run it")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
}

// The target's options, with --torch and --python as often as wanted, and in any mix.
void add_version_options(CLI::App& app, TargetOptions& target) {
  add_target_options(app, target);
  add_model_option(app, target);
  CLI::Option* torch = app.get_option("--torch");
  CLI::Option* python = app.get_option("--python");
  torch->remove_excludes(python);
  python->remove_excludes(torch);
  torch->trigger_on_parse()->each([&](const std::string& word) { target.versions.push_back({.torch = word}); });
  python->trigger_on_parse()->each([&](const std::string& word) { target.versions.push_back({.python = word}); });
  python->description("Your own interpreter with PyTorch, or its environment. Both may be repeated, and mixed");
}

void add_known_issues(CLI::App& app, std::vector<std::filesystem::path>& known) {
  add_text(app, "--known", known, "DIR", "Known issues of your own, beside those that ship with Stalemate");
}

void add_time(CLI::App& app, std::optional<double>& seconds, std::string_view usual) {
  const auto set_time = [&seconds](const std::string& text) {
    seconds = parse_duration(text);
    if (!seconds)
      throw CLI::ValidationError("--time", fmt::format("{:?} is not a time such as 90s, 5m or 1h30m", text));
  };
  app.add_option_function<std::string>("--time", set_time,
                                       fmt::format("Stop after 90s, 5m, 1h30m... (default: {})", usual))
      ->type_name("TIME");
}

// Those that `fuzz` and `submit` share.
void add_campaign_options(CLI::App& app, FuzzCommand& command) {
  add_time(app, command.campaign.seconds, "at Ctrl-C");
  add_number<std::int64_t>(app, "--cases", command.campaign.cases, 1, std::numeric_limits<std::int64_t>::max(),
                           "Stop searching after this many cases");
  add_number<std::uint64_t>(app, "--seed", command.seed, 0, std::numeric_limits<std::uint64_t>::max(),
                            "Seed of the generators (default: random)");
  add_text(app, "--out", command.campaign.folder, "DIR",
           fmt::format("The campaign's folder (default: {})", kDefaultFolder));
  add_text(app, "--seeds", command.seeds, "DIR", "Stored cases to start from");
  add_known_issues(app, command.known);
  app.add_flag("--blind", command.blind, "Generate without feedback, to measure what guidance is worth");
  app.add_flag("--fail-on-new", command.fail_on_new,
               "Exit 1 on a silent or loud finding that is new, or back after a fix");
  app.add_flag("--drain", command.campaign.drain, "Do not search: triage the divergences that earlier runs have left")
      ->excludes("--cases");
  app.add_flag("--recheck", command.campaign.recheck, "Recheck the folder's findings, even if the build is the same");

  app.option_defaults()->group("AIM");
  AimOptions& aim = command.campaign.aim;
  add_selection(app, aim.selection);
  add_text(app, "--focus", aim.focus.places, "FILE[:FUNCTION]", "Aim at these lines of PyTorch or of an imported file");
  add_text(app, "--focus-diff", aim.focus.patches, "PATCH", "Aim at the lines that this patch changes")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
  add_text(app, "--supports", command.supports, "FILE", "A conformance.json: generate only what the backend accepted");
  add_base(app, command.base);
  app.option_defaults()->group("OPTIONS");
}

void describe(CLI::App& app, FuzzCommand& command) {
  app.name("fuzz")->description("Search for divergences, and reduce, blame and report each one");
  app.footer(R"(Examples:
  stalemate fuzz --time 5m
  stalemate fuzz --torch 2.10.0 --time 3m --seed 1
  stalemate fuzz --python pr/bin/python --base main/bin/python --focus-diff pr.patch --time 10m --fail-on-new
  stalemate fuzz --python .venv/bin/python --import my_backend.py --backend my_backend --out my-out --fail-on-new)");
  add_campaign_options(app, command);
  add_number<std::int64_t>(app, "--shard", command.campaign.shard, 0, kMaxShards,
                           "Run as one of several campaigns that share DIR");
  add_text(app, "--job-id", command.campaign.job_id, "ID", "Runs with the same ID share one --time and --cases");
  add_target_options(app, command.target);
}

void describe(CLI::App& app, MinimizeCommand& command) {
  app.name("minimize")->description("Shrink a campaign's corpus to few cases with the same coverage");
  app.footer("Example:\n  stalemate minimize stalemate-out");
  add_text(app, "DIR", command.folder, "", "The campaign's folder")->required();
  add_target_options(app, command.target);
}

void describe(CLI::App& app, MergeCommand& command) {
  app.name("merge")->description("Gather shards and campaigns into one folder and report");
  app.footer("Examples:\n  stalemate merge stalemate-out\n  stalemate merge laptop server --out all");
  add_text(app, "DIR", command.sources, "", "Campaign folders, each with its shards")->required();
  add_text(app, "--out", command.folder, "DIR",
           fmt::format("Where to (default: the only DIR, or else {})", kDefaultFolder));
  app.add_flag("--fail-on-new", command.fail_on_new,
               "Exit 1 if it gains a silent or loud finding that is no known issue");
  app.add_flag("--json", command.json, "End standard output with one line of JSON for each target");
}

// The options that were given, as words that would give them again.
std::vector<std::string> given_options(const CLI::App& app, const std::vector<std::string>& left_out) {
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options()) {
    const std::string name = option->get_name();
    if (std::ranges::contains(left_out, name)) continue;
    for (const std::string& value : option->results())
      words.push_back(option->get_expected_max() == 0 && value == "true" ? name : fmt::format("{}={}", name, value));
  }
  return words;
}

void describe(CLI::App& app, SubmitCommand& command) {
  app.name("submit")->description("Run a campaign as a Slurm job array, and merge it afterwards");
  app.footer(R"(Examples:
  stalemate submit --shards 32 --jobs 4 --time 8h --out /shared/fuzz --sbatch=--partition=cpu --sbatch=--mem=8G
  stalemate submit --shards 2 --time 10m --dry-run)");
  add_campaign_options(app, command.fuzz);
  add_target_options(app, command.fuzz.target);
  command.fuzz.target.jobs = 1;
  app.get_option("--jobs")->description("Cores for each shard (default: 1)");
  app.get_option("--time")->description("For each shard: 90s, 5m, 1h30m... (default: until Slurm's limit)");
  app.option_defaults()->group("SLURM");
  add_number(app, "--shards", command.shards, 1, kMaxShards, "Tasks in the array, one shard each");
  app.get_option("--shards")->required();
  add_text(app, "--sbatch", command.sbatch, "OPTION", "One more word for sbatch, as in --sbatch=--partition=cpu");
  app.add_flag("--dry-run", command.dry_run, "Print the sbatch commands and their scripts, and submit nothing");
  app.parse_complete_callback([&app, &command] {
    command.forwarded = given_options(app, {"--shards", "--sbatch", "--dry-run", "--out", "--jobs", "--python",
                                            "--torch", "--base", "--fail-on-new"});
  });
}

// The shell splits `--dtype fp16, bf16` after the comma. This joins such a list again.
void join_lists(const CLI::App& command, std::vector<std::string>& words) {
  for (std::size_t at = 1; at + 1 < words.size();) {
    const std::string& name = words[at].starts_with('-') ? words[at] : words[at - 1];
    const CLI::Option* option = command.get_option_no_throw(name.substr(0, name.find('=')));
    const bool continues = words[at].ends_with(',') && !words[at + 1].starts_with('-');
    if (continues && option != nullptr && option->get_option_text() == kListPlaceholder) {
      words[at] += words[at + 1];
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(at) + 1);
    } else {
      ++at;
    }
  }
}

void set_inductor_option(CompileOptions& options, const std::string& word) {
  const std::size_t equals = word.find('=');
  const std::string name = boost::replace_all_copy(word.substr(0, equals), "-", "_");
  const std::string value = boost::to_lower_copy(word.substr(std::min(equals, word.size() - 1) + 1));
  std::optional<Scalar> scalar = number_in<double>(value);
  if (const auto whole = number_in<std::int64_t>(value)) scalar = *whole;
  if (value == "true" || value == "false") scalar = value == "true";
  if (!scalar) {
    throw CLI::ValidationError("--option",
                               fmt::format("write {:?} as NAME=True, NAME=False or NAME=NUMBER. Set an option of "
                                           "another type in the model's file",
                                           word));
  }
  options.inductor[name] = *scalar;
}

void add_compile_options(CLI::App& app, CheckCommand& command) {
  app.option_defaults()->group("THE COMPILED CALL");
  CompileOptions& options = command.compiled;
  add_text(app, "--mode", options.mode, "NAME", "The mode of torch.compile, such as max-autotune");
  app.add_flag_function(
      "--dynamic,!--no-dynamic", [&options](std::int64_t count) { options.dynamic = count > 0; },
      "Pass dynamic=True, or dynamic=False");
  app.add_flag("--fullgraph", options.fullgraph, "Pass fullgraph=True");
  add_list(app, "--option,--options", "Inductor's options, each as NAME=VALUE",
           [&options](const std::string& word) { set_inductor_option(options, word); });
  add_text(app, "--optimizer", command.optimizer, "NAME",
           "Compile a whole training step with this class of torch.optim");
}

void describe(CLI::App& app, CheckCommand& command) {
  app.name("check")->description("Put your own function or model through histories, dtypes and delivery paths");
  app.footer(R"(The file makes the inputs with get_inputs(), and a class's arguments with get_init_inputs().

Examples:
  stalemate check model.py --python .venv/bin/python
  stalemate check model.py:Encoder --dtype float16,bfloat16 --path compile,aoti --time 10m)");
  add_text(app, "model", command.model, "FILE.py[:NAME]",
           "A function, a module or a module class (default NAME: Model)")
      ->required();
  add_list(app, "--dtype,--dtypes", "Cast to each of these: float16, bfloat16, float32, float64",
           [&command](const std::string& name) {
             const std::optional<DType> dtype = dtype_named(plain_dtype(name));
             if (!dtype || !kFloats.contains(*dtype))
               refuse_name("--dtype", name, "float16, bfloat16, float32, float64");
             if (!std::ranges::contains(command.dtypes, *dtype)) command.dtypes.push_back(*dtype);
           });
  add_time(app, command.seconds, "about a minute for each dtype and path");
  add_text(app, "--out", command.folder, "DIR", fmt::format("For the findings (default: {})", command.folder.string()));
  const auto choose = [&command](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      for (const auto part : word | std::views::split(','))
        command.histories.push_back(boost::trim_copy(std::string(std::string_view(part))));
    }
    std::erase(command.histories, "");
    if (command.histories.empty()) throw CLI::ValidationError("--histories", "it is empty");
  };
  app.add_option_function<std::vector<std::string>>("--histories", choose,
                                                    "Run only those whose title holds one of these")
      ->option_text("TEXT,...")
      ->allow_extra_args(false);
  app.add_flag("--require-all", command.require_all, "Run every history, and fail if --time does not allow that");
  app.add_flag("--resume", command.resume, "Leave out the histories that agreed in the last run in DIR");
  add_text(app, "--graphs", command.graphs, "DIR", "Write pieces of the model there, as seeds for fuzz");
  add_known_issues(app, command.known);
  add_target_options(app, command.target);
  app.remove_option(app.get_option("--path"));
  add_list(app, "--path", fmt::format("all, or some of {} (default: compile)", path_choices()),
           [&command](const std::string& name) {
             command.all_paths = command.all_paths || name == "all";
             if (name != "all") command.paths.push_back(path_in(name));
           });
  add_compile_options(app, command);
}

void describe(CLI::App& app, ConformCommand& command) {
  app.name("conform")->description("Grade a backend on a fixed matrix of operators, dtypes and knobs");
  app.footer(R"(Examples:
  stalemate conform --ops 'conv*,softmax' --dtypes float32,bfloat16
  stalemate conform --import my_backend.py --backend my_backend --baseline accepted.json)");
  add_selection(app, command.selection);
  add_list(app, "--knobs", "Knobs, likewise, or none",
           [&command](const std::string& name) { command.selection.knobs.push_back(name); });
  app.add_flag("--list", command.list, "Print the names of the selected cells, and run nothing");
  app.add_flag("--reduce", command.reduce, "Turn the failing cells into findings, one for each cause");
  add_text(app, "--baseline", command.baseline, "FILE", "An earlier conformance.json: fail only on what got worse");
  add_base(app, command.base)->excludes("--baseline");
  add_text(app, "--out", command.folder, "DIR", fmt::format("For the reports (default: {})", command.folder.string()));
  add_text(app, "--junit", command.junit, "FILE", "Write the JUnit XML here too");
  add_target_options(app, command.target);
}

void describe(CLI::App& app, ReplayCommand& command) {
  app.name("replay")->description("Run stored cases against their expectations");
  app.footer(R"(Examples:
  stalemate replay corpus/regressions --junit replay.xml
  stalemate replay stalemate-out/findings --torch 2.10.0
  stalemate replay corpus/regressions --torch 2.10.0 --torch 2.14.1 --python nightly/bin/python)");
  add_text(app, "PATH", command.paths, "", "Case files, folders of them, or campaign folders")->required();
  add_text(app, "--junit", command.junit, "FILE", "Also write the results as JUnit XML");
  add_version_options(app, command.target);
}

void describe(CLI::App& app, BisectCommand& command) {
  app.name("bisect")->description("Find the release that brought a bug in, and the one that fixed it");
  app.footer(R"(Without --torch or --python, it installs the releases that it needs. Examples:
  stalemate bisect stalemate-out/findings/NAME
  stalemate bisect case.json --torch 2.10.0 --torch 2.13.0 --torch 2.14.1
  git bisect run stalemate bisect case.json --git --python .venv/bin/python)");
  add_text(app, "CASE", command.subject, "", "A case file, or a finding's folder")->required();
  app.add_flag("--git", command.git,
               "Try one PyTorch, and exit 0 without the bug, 1 with it and 125 if that is unclear");
  app.add_flag("--git-fix", command.git_fix, "The same with 0 and 1 swapped, to find the fix")->excludes("--git");
  add_version_options(app, command.target);
}

void describe(CLI::App& app, PromoteCommand& command) {
  app.name("promote")->description("Keep findings as regression cases, with expectations measured on each version");
  app.footer(R"(Examples:
  stalemate promote stalemate-out --to regressions --torch 2.10.0 --torch 2.14.1
  stalemate promote stalemate-out/findings/NAME --to known --name flip --title "flip reads out of bounds")");
  add_text(app, "PATH", command.paths, "", "Findings' folders, campaign folders or case files")->required();
  add_text(app, "--to", command.folder, "DIR", "The regression folder")->required();
  add_text(app, "--name", command.name, "NAME", "Write DIR/NAME.json (default: the finding's own name)");
  add_text(app, "--title", command.title, "TEXT", "Make it a known issue with this title");
  add_text(app, "--upstream", command.upstream, "URL", "Make it a known issue with this link to its report");
  app.add_flag("--intended", command.intended, "Make it a known issue that PyTorch documents or accepts");
  app.add_flag("--force", command.force, "Replace a file that exists");
  add_version_options(app, command.target);
}

void describe(CLI::App& app, DeriveCommand& command) {
  app.name("derive")->description("Find by experiment what each known issue needs, and keep that in its file");
  app.footer(R"(Examples:
  stalemate derive known
  stalemate derive corpus/regressions --torch 2.14.1 --torch 2.10.0)");
  add_text(app, "PATH", command.paths, "", "Case files or folders of them")->required();
  add_version_options(app, command.target);
}

void describe(CLI::App& app, ExportCommand& command) {
  app.name("export")->description("Write findings and cases as a pytest file that needs only torch");
  app.footer(R"(Examples:
  stalemate export stalemate-out/findings/NAME --out test_flip.py
  stalemate export corpus/regressions --out test_regressions.py --torch 2.10.0 --torch 2.14.1)");
  add_text(app, "PATH", command.paths, "", "Findings' folders, campaign folders, case files or folders of them")
      ->required();
  add_text(app, "--out", command.file, "FILE.py", "The file to write")->required();
  app.add_flag("--force", command.force, "Replace the file if it exists");
  add_version_options(app, command.target);
}

void describe(CLI::App& app, ReduceCommand& command) {
  app.name("reduce")->description("Turn one diverging case, or a script that shows a bug, into findings");
  app.footer("Examples:\n  stalemate reduce case.json --torch 2.10.0\n  stalemate reduce pasted_from_an_issue.py");
  add_text(app, "CASE", command.subject, "", "A case file, a finding's folder, or a SCRIPT.py that calls torch.compile")
      ->required();
  add_text(app, "--out", command.folder, "DIR", fmt::format("Write to DIR/findings (default: {})", kDefaultFolder));
  add_known_issues(app, command.known);
  add_target_options(app, command.target);
  add_model_option(app, command.target);
}

void describe(CLI::App& app, ShowCommand& command) {
  app.name("show")->description("Print a case as a Python script");
  app.footer("Example:\n  stalemate show case.json > case.py");
  add_text(app, "CASE", command.subject, "", "A case file, or a finding's folder")->required();
  add_delivery_options(app, command.target);
}

void describe(CLI::App& app, ReportCommand& command) {
  app.name("report")->description("Write a campaign's report.html, or set two results of conform side by side");
  app.footer(
      "Examples:\n  stalemate report stalemate-out\n  stalemate report before/conformance.json after/conformance.json");
  add_text(app, "DIR", command.folder, "", "The campaign's folder, or the first result")->required();
  CLI::Option* other = add_text(app, "OTHER", command.other, "", "A second conformance.json, or its folder");
  add_text(app, "--out", command.page, "FILE.html", "The page of the two (default: comparison.html beside the second)")
      ->needs(other);
}

void describe(CLI::App& app, DoctorCommand& command) {
  app.name("doctor")->description("Describe the target, and check that a planted fault is caught on it");
  app.footer("Examples:\n  stalemate doctor\n  stalemate doctor --python .venv/bin/python");
  add_target_options(app, command.target);
}

template <class OneCommand>
void add_command(CLI::App& app, std::optional<Command>& chosen) {
  const auto command = std::make_shared<OneCommand>();
  CLI::App* parser = app.add_subcommand();
  describe(*parser, *command);
  parser->callback([command, &chosen] { chosen = *command; });
}

template <class... Commands>
void add_commands(CLI::App& app, std::optional<std::variant<Commands...>>& chosen) {
  (add_command<Commands>(app, chosen), ...);
}

void require_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (std::ranges::contains(names, word)) return;
  const auto meant = suggestion_for(word, names);
  throw InputError(fmt::format("there is no command {:?}. {}", word,
                               meant ? fmt::format("Did you mean {:?}?", *meant) : "See stalemate --help"));
}

// Adds to a parser's complaint what the first option that the command lacks was meant to be.
std::string with_suggestion(const CLI::App& command, const std::string& complaint) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
  for (const std::string& word : command.remaining()) {
    if (word.size() <= 2 || !word.starts_with('-')) continue;
    const std::string given = word.substr(0, word.find('='));
    if (const auto meant = suggestion_for(given, names))
      return fmt::format("there is no option {}. Did you mean {}?", given, *meant);
  }
  return complaint;
}

}  // namespace

std::optional<Command> parse_command_line(int count, const char* const* words) {
  CLI::App app("Stalemate fuzzes torch.compile against eager PyTorch, with its caches on.", "stalemate");
  app.set_version_flag("--version", "stalemate " STALEMATE_VERSION);
  app.require_subcommand(1)->footer(kOverview);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->right_column_width(90);
  std::optional<Command> chosen;
  add_commands(app, chosen);

  if (count < 2) throw InputError(fmt::format("name a command\n\n{}", app.help()));
  std::vector<std::string> line(words + 1, words + count);
  if (line.front() == "help") {  // `help fuzz` is `fuzz --help`.
    line.erase(line.begin());
    line.emplace_back("--help");
  }
  if (!line.front().starts_with('-')) {
    require_command(app, line.front());
    join_lists(*app.get_subcommand(line.front()), line);
  }
  try {
    std::ranges::reverse(line);  // CLI11 takes its words from the back.
    app.parse(line);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    throw InputError(fmt::format("{}\nSee stalemate {}--help",
                                 with_suggestion(commands.empty() ? app : *commands.front(), error.what()),
                                 commands.empty() ? "" : commands.front()->get_name() + " "));
  }
  return chosen;
}

}  // namespace stalemate
