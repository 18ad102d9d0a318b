#include "fuzz/check/check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/stop_signal.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/folder_lock.hpp"

namespace stalemate {
namespace {

struct ModelAddress {
  std::filesystem::path file;
  std::string name = "Model";
};

// A file's own name may hold a colon.
ModelAddress address_in(const std::string& word) {
  const std::size_t colon = word.rfind(':');
  if (colon == std::string::npos || is_there(word)) return {.file = word};
  return {.file = word.substr(0, colon), .name = word.substr(colon + 1)};
}

UserModel model_at(const ModelAddress& address, const std::string& optimizer) {
  read_file(address.file);  // A missing file is reported now, and not after PyTorch has loaded.
  UserModel model{.file = address.file.filename(), .name = address.name, .optimizer = optimizer};
  if (const auto flaw = find_flaw({.program = {.model = model}, .history = {Call{}}})) {
    throw InputError(fmt::format("cannot check {}:{}: {}", address.file.string(), address.name, *flaw));
  }
  return model;
}

std::vector<CompileOptions> deliveries_of(const CheckCommand& command) {
  std::vector<CompileOptions> deliveries;
  for (const Delivery& delivery : all_deliveries()) {
    const bool is_default = command.paths.empty() && delivery.path == Path::compile;
    if (command.all_paths || is_default || std::ranges::contains(command.paths, delivery.path)) {
      deliveries.push_back(
          with_codegen(overridden(command.compiled, delivery.path, command.target.backend), command.target.codegen));
    }
  }
  if (command.target.backend &&
      std::ranges::none_of(deliveries, [](const CompileOptions& each) { return delivery_of(each.path).has_backend; })) {
    throw InputError("no such path has a backend to choose, so leave out --backend");
  }
  const auto is_compile = [](const CompileOptions& each) { return each.path == Path::compile; };
  const CompileOptions& given = command.compiled;
  if ((given.fullgraph || !python_inductor_keywords(given).empty()) && std::ranges::none_of(deliveries, is_compile))
    throw InputError("--mode, --option and --fullgraph are for the path compile");
  if (!command.optimizer.empty() && !std::ranges::all_of(deliveries, is_compile))
    throw InputError("only the path compile can take a training step, so leave out --optimizer or --path");
  for (const CompileOptions& delivery : deliveries) {
    if (const auto flaw = find_flaw(
            {.program = {.model = UserModel{.file = "f", .name = "f"}}, .options = delivery, .history = {Call{}}}))
      throw InputError(fmt::format("cannot compile with these options: {}", *flaw));
  }
  return deliveries;
}

// The first dtype or path that was asked for and has no verdict. `--path all` asks only for those that take the model.
std::optional<std::string> find_untested(const CheckCommand& command, const CheckLine& line) {
  std::vector<std::string_view> dtypes;
  for (const DType dtype : command.dtypes) dtypes.push_back(name_of(dtype));
  std::vector<std::string_view> paths;
  for (const Path path : command.paths) paths.push_back(name_of(path));
  for (const std::string_view dtype : dtypes.empty() ? std::vector{std::string_view()} : dtypes) {
    for (const std::string_view path : paths.empty() ? std::vector{std::string_view()} : paths) {
      const auto has_verdict = [&](const CheckRow& row) {
        return row.dtype == dtype && (path.empty() || row.path == path) && row.verdict != "no verdict" &&
               row.verdict != "skipped";
      };
      if (std::ranges::any_of(line.rows, has_verdict)) continue;
      return fmt::format("{}{}{}{}", path.empty() ? "" : " on ", path, dtype.empty() ? "" : " in ", dtype);
    }
  }
  return std::nullopt;
}

std::string problem_of(const CheckCommand& command, const CheckResult& result) {
  const CheckLine& line = result.line;
  if (!result.stuck.empty()) return result.stuck;
  if (const auto untested = find_untested(command, line)) {
    const bool ran_eagerly = line.calls_compared == 0 && result.summary.abstentions.contains("not_compiled");
    return fmt::format("{}no call was compared{}, so this run proves nothing{}",
                       ran_eagerly ? "nothing was compiled and " : "", *untested,
                       untested->empty() ? "" : " about that");
  }
  if (!command.require_all || line.not_reached.empty()) return "";
  return fmt::format("--require-all was given, and {} of the histories were not reached", line.not_reached.size());
}

}  // namespace

ExitCode run(const CheckCommand& command) {
  const ModelAddress address = address_in(command.model);
  CheckOptions options{.model = model_at(address, command.optimizer),
                       .dtypes = {command.dtypes.begin(), command.dtypes.end()},
                       .deliveries = deliveries_of(command),
                       .seconds = command.seconds,
                       .triage = {.campaign = command.folder,
                                  .known_issues = load_known_issues(command.known),
                                  .executor = command.target.executor(),
                                  .jobs = command.target.jobs},
                       .histories = command.histories,
                       .runs_all = command.require_all,
                       .resumes = command.resume,
                       .graphs = command.graphs,
                       .memory = available_memory()};
  if (options.dtypes.empty()) options.dtypes.emplace_back();
  refuse_campaign_folder(command.folder);
  const FileLock lock = lock_folder(command.folder);

  TargetOptions target = command.target;
  target.models = {address.file};
  options.triage.target = resolve_target(target);
  Pool pool(pool_options(options.triage.target, target.jobs, std::ranges::any_of(options.deliveries, uses_inductor)));
  for (const Path path : command.paths) require_path(pool.info(), path);
  std::vector<std::string> unavailable;
  std::erase_if(options.deliveries, [&](const CompileOptions& delivery) {
    const std::optional<std::string> reason = why_unavailable(pool.info(), delivery);
    if (reason) unavailable.push_back("Not checked: " + *reason);
    return reason.has_value();
  });

  fmt::println(stderr, "Checking {}:{} on PyTorch {}", options.model.file, options.model.name,
               pool.info().torch_version);
  const std::atomic<bool>& stop = catch_stop_signals();
  CheckResult result = check(pool, options, stop);
  result.line.notes.insert(result.line.notes.end(), unavailable.begin(), unavailable.end());
  result.line.problem = problem_of(command, result);
  const std::filesystem::path page = save_page(command.folder, result.summary, result.reports, result.module_errors);
  fmt::print("{}", check_summary(result.line, result.summary.elapsed_s, page));
  if (target.json) print_json(result.line);
  if (result.line.unexpected > 0) return ExitCode::diverged;
  if (stop) throw Interrupted{};
  if (!result.line.problem.empty()) throw InputError(result.line.problem);
  return ExitCode::done;
}

}  // namespace stalemate
