#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/expectations.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/spelling.hpp"
#include "fuzz/cli/versions.hpp"
#include "fuzz/versions/bisection.hpp"
#include "fuzz/versions/bug_trial.hpp"
#include "harness/os/folders.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/finding_store.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

// Interpreters cannot be sorted before they have run, so a list with one stays in the order in which it was given.
std::vector<Version> versions_to_bisect(const BisectCommand& command) {
  std::vector<Version> versions = command.target.versions;
  if (command.git || command.git_fix) {
    if (versions.size() != 1) throw InputError("--git tries one PyTorch: name the one that is built with --python");
    return versions;
  }
  for (const std::string& release : versions.empty() ? installable_releases() : std::vector<std::string>{})
    versions.push_back({.torch = release});
  for (Version& version : versions | std::views::filter([](const Version& each) { return each.python.empty(); })) {
    version.torch = plain_version(version.torch);
    if (!is_release(version.torch))
      throw InputError(fmt::format("{:?} is not a PyTorch version such as {}", version.torch, kNewestTorch));
  }
  if (std::ranges::all_of(versions, &std::filesystem::path::empty, &Version::python)) {
    std::ranges::sort(versions,
                      [](const auto& a, const auto& b) { return std::is_lt(compare_versions(a.torch, b.torch)); });
    versions.erase(std::ranges::unique(versions, {}, &Version::torch).begin(), versions.end());
  }
  return versions;
}

class Bisect {
 public:
  explicit Bisect(const BisectCommand& command)
      : command_(&command),
        folder_(command.subject.filename() == "case.json" ? command.subject.parent_path() : command.subject),
        subject_(as_replayed(load_one_case(command.subject), replay_options(command.target))),
        report_(is_there(folder_ / "finding.json") ? std::optional(load_finding(folder_)) : std::nullopt),
        trial_(subject_, report_.transform([](const FindingReport& each) { return each.finding; })),
        versions_(versions_to_bisect(command)) {}

  // The newest first, and before all others those on which the case is known to diverge.
  [[nodiscard]] std::vector<std::size_t> order() const {
    auto places =
        std::views::iota(std::size_t{0}, versions_.size()) | std::views::reverse | std::ranges::to<std::vector>();
    std::ranges::stable_partition(places, [this](std::size_t place) { return is_known_bad(versions_[place].torch); });
    return places;
  }

  TrialOutcome try_version(std::size_t place) {
    const Version& version = versions_[place];
    const VersionResult result = run_on(version);
    const std::string label = version.python.empty() ? version.torch : version.python.string();
    const auto word = std::to_array({"bad", "good", "skipped"}).at(std::to_underlying(result.outcome));
    const TriedVersion& tried = tried_[place] = {result.version.empty() ? label : result.version, word, result.detail};
    fmt::println("{}", one_line(fmt::format("{:<8} {}: {}", tried.result, tried.version, tried.detail)));
    return result.outcome;
  }

  [[nodiscard]] BisectLine line_for(const std::optional<BugSpan>& span) const {
    BisectLine line{.versions = tried_ | std::views::values | std::ranges::to<std::vector>()};
    if (!span) return line;
    const auto label = [this](std::size_t place) { return tried_.at(place).version; };
    line.first_bad = label(span->first_bad);
    line.last_good = span->last_good.transform(label);
    line.last_bad = label(span->last_bad);
    line.first_fixed = span->first_fixed.transform(label);
    return line;
  }

  // What was run in another way than the finding was says nothing of it. Nor does a shorter list undo a longer one.
  void amend(const BisectLine& line) {
    const TargetOptions& target = command_->target;
    if (!report_ || target.backend || target.path || target.codegen ||
        target.imports.empty() == report_->finding.needs_imports.value_or(false))
      return;
    Finding& finding = report_->finding;
    if (line.last_good || finding.first_bad.empty()) {
      finding.first_bad = line.first_bad.value_or("");
      finding.last_good = line.last_good.value_or(finding.last_good);
    }
    finding.first_fixed = line.first_fixed.value_or(finding.first_fixed);
    amend_finding(folder_, *report_);
  }

 private:
  [[nodiscard]] bool is_known_bad(const std::string& release) const {
    const Expectation* expected = release.empty() ? nullptr : expectation_for(subject_, release);
    return (expected != nullptr && !expected->diverges.empty()) ||
           (report_ && report_->finding.target.torch_version == release);
  }

  [[nodiscard]] Target target_of(const Version& version) const {
    TargetOptions options = fitted_to(command_->target, subject_);
    options.python = version.python;
    options.torch = version.torch;
    return resolve_any_release(options);
  }

  VersionResult on_worker(const Target& target) {
    // For one case, neither a warm-up nor shared builds save anything.
    OtherVersion version(pool_options(target, command_->target.jobs, /*warm_inductor=*/false), Executor::stock);
    return trial_.on_worker(version);
  }

  VersionResult run_on(const Version& version) {
    try {
      const Target target = target_of(version);
      try {
        return on_worker(target);
      } catch (const TargetError& error) {
        if (!trial_.has_shown()) show_on_known_release();
        VersionResult result = trial_.in_bare_interpreter(target);
        if (result.outcome == TrialOutcome::unclear && !version.python.empty())
          result.detail += fmt::format(" ({})", error.what());
        return result;
      }
    } catch (const TargetError& error) {
      const std::string_view cause = error.what();
      return {.detail = std::string(cause.substr(0, cause.find(". ")))};
    }
  }

  // A reproducer is written from a run that shows the bug.
  void show_on_known_release() {
    std::vector<std::string> releases = {std::string(kNewestTorch)};
    for (const Expectation& expected : subject_.expectations)
      releases.insert(releases.end(), {expected.until, expected.since});
    const auto known = std::ranges::find_if(releases, [this](const std::string& each) { return is_known_bad(each); });
    if (!std::exchange(has_sought_release_, true))
      on_worker(target_of({.torch = known == releases.end() ? releases.front() : *known}));
  }

  const BisectCommand* command_;
  std::filesystem::path folder_;
  Case subject_;
  std::optional<FindingReport> report_;
  BugTrial trial_;
  std::vector<Version> versions_;
  std::map<std::size_t, TriedVersion> tried_;
  bool has_sought_release_ = false;
};

// "in 2.8.0", or "after 2.4.0, by 2.8.0" where a version between the two was skipped.
std::string moment_between(const BisectLine& line, const std::string& before, const std::string& after) {
  const auto place_of = [&](const std::string& version) {
    return std::ranges::find(line.versions, version, &TriedVersion::version);
  };
  const bool is_exact = !std::ranges::contains(place_of(before), std::max(place_of(before), place_of(after)), "skipped",
                                               &TriedVersion::result);
  return is_exact ? "in " + after : fmt::format("after {}, by {}", before, after);
}

std::string conclusion_of(const BisectLine& line) {
  const std::string first_bad = line.first_bad.value_or("");
  const std::string last_bad = line.last_bad.value_or("");
  return one_line(fmt::format(
      "{} {}",
      line.last_good ? fmt::format("The bug came {}.", moment_between(line, *line.last_good, first_bad))
                     : fmt::format("The bug goes back at least to {}: no earlier version gave a verdict.", first_bad),
      line.first_fixed ? fmt::format("It was fixed {}.", moment_between(line, last_bad, *line.first_fixed))
                       : fmt::format("It is still there in {}.", last_bad)));
}

}  // namespace

ExitCode run(const BisectCommand& command) {
  Bisect bisect(command);
  const auto try_version = [&](std::size_t place) { return bisect.try_version(place); };
  if (command.git || command.git_fix) {
    const TrialOutcome outcome = try_version(0);
    if (command.target.json) print_json(bisect.line_for(std::nullopt));
    if (outcome == TrialOutcome::unclear) return ExitCode::git_skip;
    return (outcome == TrialOutcome::diverges) == command.git ? ExitCode::diverged : ExitCode::done;
  }
  const BisectLine line = bisect.line_for(bisect_versions(bisect.order(), try_version));
  if (line.first_bad) fmt::println("\n{}", conclusion_of(line));
  if (command.target.json) print_json(line);
  if (!line.first_bad) throw InputError(fmt::format("{} diverges on none of these versions", command.subject.string()));
  bisect.amend(line);
  return ExitCode::done;
}

}  // namespace stalemate
