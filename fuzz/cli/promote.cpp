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
#include "fuzz/cli/witnesses.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// The command line comes first, then what the case already says, then the known issue that the finding matched.
std::optional<KnownIssue> issue_of(const Witness& witness, const PromoteCommand& command) {
  std::optional<KnownIssue> issue = witness.stored.subject.issue;
  if (!issue && witness.finding && witness.finding->known) {
    issue = witness.finding->known;
    issue->signatures.clear();  // They are another example's.
  }
  if (!issue && command.title.empty() && command.upstream.empty() && !command.intended) return std::nullopt;
  if (!issue) issue.emplace(KnownIssue{.title = witness.finding ? witness.finding->signature : witness.name});
  if (!command.title.empty()) issue->title = command.title;
  if (!command.upstream.empty()) issue->upstream = command.upstream;
  issue->intended = issue->intended || command.intended;
  if (witness.finding && !std::ranges::contains(issue->signatures, witness.finding->signature)) {
    issue->signatures.push_back(witness.finding->signature);
  }
  return issue;
}

// The case as it will be stored, but for its expectations, with the file that it will have.
StoredCase draft_of(const Witness& witness, const PromoteCommand& command) {
  std::string name = command.name.empty() ? witness.name : command.name;
  if (name.contains('/') || name.starts_with('.')) {
    throw InputError(fmt::format("{:?} cannot name a case: choose a --name with no slash and no dot in front", name));
  }
  if (!name.ends_with(".json")) name += ".json";
  StoredCase draft{.file = command.folder / name,
                   .subject = as_replayed(witness.stored.subject, replay_options(command.target))};
  draft.subject.expectations.clear();
  draft.subject.issue = issue_of(witness, command);
  if (const auto flaw = find_flaw(draft.subject)) throw InputError(fmt::format("{}: {}", draft.file.string(), *flaw));
  refuse_to_replace(draft.file, command.force);
  return draft;
}

// Whatever can be refused is refused here, before PyTorch starts.
std::vector<StoredCase> drafts_of(std::span<const Witness> witnesses, const PromoteCommand& command) {
  if (witnesses.size() > 1 && !(command.name.empty() && command.title.empty() && command.upstream.empty())) {
    throw InputError(
        fmt::format("--name, --title and --upstream are for one finding, and here are {}", witnesses.size()));
  }
  std::vector<StoredCase> drafts;
  std::set<fs::path> files;
  for (const Witness& witness : witnesses) {
    drafts.push_back(draft_of(witness, command));
    if (!files.insert(drafts.back().file).second) {
      throw InputError(
          fmt::format("two cases would both become {}. Promote one with --name", drafts.back().file.string()));
    }
  }
  fs::create_directories(command.folder);
  return drafts;
}

void warn_of_surprises(const Witness& witness, const Case& promoted) {
  const std::string source = witness.stored.file.string();
  if (witness.finding && witness.finding->flaky) {
    complain(fmt::format("{} is flaky, so its expectations may not hold in every run", source));
  }
  if (!promoted.expectations.empty()) return;
  const bool needs_imports = witness.finding && !witness.finding->imports.empty();
  complain(fmt::format(
      "{} diverges on none of these versions, so it is expected to agree{}", source,
      needs_imports ? fmt::format(". It was found with --import {}", fmt::join(witness.finding->imports, " --import "))
                    : ""));
}

// Measures the case in row `row` of the columns. Throws InputError if they give it no expectation.
void measure(StoredCase& draft, std::span<const VersionColumn> columns, std::size_t row) {
  std::vector<Measurement> measurements;
  std::vector<std::string> seen;
  for (const VersionColumn& column : columns) {
    const Replayed& result = column.results[row];
    if (result.outcome == Outcome::skipped) {
      seen.push_back(fmt::format("skipped on {} ({})", column.label, result.detail));
      continue;
    }
    const std::string diverges(result.kind ? name_of(*result.kind) : "");
    measurements.push_back({.version = column.info.torch_version, .diverges = diverges});
    seen.push_back(fmt::format("{} on {}", diverges.empty() ? "agrees" : diverges, column.label));
  }
  if (measurements.empty()) throw InputError(fmt::format("it was {}", fmt::join(seen, ", ")));
  draft.subject.expectations = expectations_from(std::move(measurements));
  fmt::println("{}", one_line(fmt::format("{}: {}", draft.file.string(), fmt::join(seen, ", "))));
}

}  // namespace

ExitCode run(const PromoteCommand& command) {
  const auto [witnesses, unreadable] = gather_witnesses(command.paths);
  if (witnesses.empty()) return ExitCode::bad_input;
  std::vector<StoredCase> drafts = drafts_of(witnesses, command);
  const std::vector<VersionColumn> columns = replay_on_each(command.versions, command.target, drafts);

  PromoteLine line{.left_out = unreadable};
  std::vector<std::size_t> measured;
  for (std::size_t row = 0; row < drafts.size(); ++row) {
    try {
      measure(drafts[row], columns, row);
      measured.push_back(row);
    } catch (const InputError& error) {
      complain(fmt::format("{} is not promoted: {}", witnesses[row].stored.file.string(), error.what()));
      ++line.left_out;
    }
  }
  derive(drafts, columns, command.target);
  for (const std::size_t row : measured) {
    write_file(drafts[row].file, print_case(drafts[row].subject));
    warn_of_surprises(witnesses[row], drafts[row].subject);
    line.promoted.push_back({.file = drafts[row].file, .expectations = drafts[row].subject.expectations});
  }
  if (command.target.json) print_json(line);
  return line.left_out == 0 ? ExitCode::done : ExitCode::bad_input;
}

}  // namespace stalemate
