#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/derive.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/cli/versions.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// The command line comes first, then what the case already says, then the known issue that the finding matched.
std::optional<KnownIssue> issue_of(const NamedCase& named, const PromoteCommand& command) {
  std::optional<KnownIssue> issue = named.stored.subject.issue;
  if (!issue && named.finding && named.finding->known) {
    issue = named.finding->known;
    issue->signatures.clear();  // They are another example's.
  }
  if (!issue && command.title.empty() && command.upstream.empty() && !command.intended) return std::nullopt;
  if (!issue) issue.emplace(KnownIssue{.title = named.finding ? named.finding->signature : named.name});
  if (!command.title.empty()) issue->title = command.title;
  if (!command.upstream.empty()) issue->upstream = command.upstream;
  issue->intended = issue->intended || command.intended;
  if (named.finding && !std::ranges::contains(issue->signatures, named.finding->signature)) {
    issue->signatures.push_back(named.finding->signature);
  }
  return issue;
}

// The case as it will be stored, but for its expectations, with the file that it will have.
StoredCase draft_of(const NamedCase& named, const PromoteCommand& command) {
  std::string name = command.name.empty() ? named.name : command.name;
  if (name.contains('/') || name.starts_with('.')) {
    throw InputError(fmt::format("{:?} cannot name a case: choose a --name with no slash and no dot in front", name));
  }
  if (!name.ends_with(".json")) name += ".json";
  StoredCase draft{.file = command.folder / name,
                   .subject = as_replayed(named.stored.subject, replay_options(command.target))};
  draft.subject.expectations.clear();
  draft.subject.issue = issue_of(named, command);
  if (const auto flaw = find_flaw(draft.subject)) throw InputError(fmt::format("{}: {}", draft.file.string(), *flaw));
  refuse_to_replace(draft.file, command.force);
  return draft;
}

// Whatever can be refused is refused here, before PyTorch starts.
std::vector<StoredCase> drafts_of(std::span<const NamedCase> named_cases, const PromoteCommand& command) {
  if (named_cases.size() > 1 && !(command.name.empty() && command.title.empty() && command.upstream.empty())) {
    throw InputError(
        fmt::format("--name, --title and --upstream are for one finding, and here are {}", named_cases.size()));
  }
  std::vector<StoredCase> drafts;
  std::set<fs::path> files;
  for (const NamedCase& named : named_cases) {
    drafts.push_back(draft_of(named, command));
    if (!files.insert(drafts.back().file).second) {
      throw InputError(
          fmt::format("two cases would both become {}. Promote one with --name", drafts.back().file.string()));
    }
  }
  fs::create_directories(command.folder);
  return drafts;
}

void warn_of_surprises(const NamedCase& named, const Case& promoted) {
  const std::string source = named.stored.file.string();
  if (named.finding && named.finding->flaky) {
    complain(fmt::format("{} is flaky, so its expectations may not hold in every run", source));
  }
  if (!promoted.expectations.empty()) return;
  const bool needs_imports = named.finding && !named.finding->imports.empty() && named.finding->needs_imports != false;
  complain(fmt::format(
      "{} diverges on none of these versions, so it is expected to agree{}", source,
      needs_imports ? fmt::format(". It was found with --import {}", fmt::join(named.finding->imports, " --import "))
                    : ""));
}

// Measures the case in row `row` of the columns. Throws InputError if they give it no expectation.
void measure(StoredCase& draft, std::span<const VersionColumn> columns, std::size_t row) {
  std::vector<Measurement> measurements;
  std::vector<std::string> seen;
  bool has_verdict = false;
  for (const VersionColumn& column : columns) {
    const Replayed& result = column.results[row];
    const std::string diverges(result.kind ? name_of(*result.kind) : "");
    // A version that compiled none of the case does not have its bug, so no range may reach over it.
    if (result.ran) measurements.push_back({.version = column.info.torch_version, .diverges = diverges});
    if (result.outcome == Outcome::skipped) {
      seen.push_back(fmt::format("skipped on {} ({})", column.label, result.detail));
      continue;
    }
    has_verdict = true;
    seen.push_back(fmt::format("{} on {}", diverges.empty() ? "agrees" : diverges, column.label));
  }
  if (!has_verdict) throw InputError(fmt::format("it was {}", fmt::join(seen, ", ")));
  draft.subject.expectations = expectations_from(std::move(measurements));
  for (Expectation& expectation : draft.subject.expectations)
    expectation.device = columns.front().info.device == "cpu" ? "" : columns.front().info.device_type();
  fmt::println("{}", one_line(fmt::format("{}: {}", draft.file.string(), fmt::join(seen, ", "))));
}

}  // namespace

ExitCode run(const PromoteCommand& command) {
  const auto [named_cases, unreadable] = gather_named_cases(command.paths);
  if (named_cases.empty()) return ExitCode::bad_input;
  std::vector<StoredCase> drafts = drafts_of(named_cases, command);
  const std::vector<VersionColumn> columns = replay_on_each(command.target, drafts);

  PromoteLine line{.left_out = unreadable};
  std::vector<std::size_t> measured;
  for (std::size_t row = 0; row < drafts.size(); ++row) {
    try {
      measure(drafts[row], columns, row);
      measured.push_back(row);
    } catch (const InputError& error) {
      complain(fmt::format("{} is not promoted: {}", named_cases[row].stored.file.string(), error.what()));
      ++line.left_out;
    }
  }
  derive(drafts, columns, command.target);
  for (const std::size_t row : measured) {
    write_file(drafts[row].file, print_case(drafts[row].subject));
    warn_of_surprises(named_cases[row], drafts[row].subject);
    line.promoted.push_back({.file = drafts[row].file, .expectations = drafts[row].subject.expectations});
  }
  if (command.target.json) print_json(line);
  return line.left_out == 0 ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
