#include "fuzz/conformance/conform.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/backends.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/progress.hpp"
#include "harness/pool/availability.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/own_files.hpp"

namespace stalemate::conformance {
namespace fs = std::filesystem;
namespace {

Case case_of(const Cell& cell, const CellOptions& options) {
  Case subject = assemble({&cell}).value().subject;
  subject.options = options.applied_to(subject.options);
  return subject;
}

// It is named after all that the grades depend on, so only the same run resumes from it.
fs::path progress_file(const TargetInfo& info, const std::vector<Cell>& cells, const ConformOptions& options) {
  std::string identity =
      fmt::format("{} {} {} {} {} {} {}", options.target.python.string(), info.torch_version, info.build,
                  info.vector_isa, info.compiler, options.target.device, std::to_underlying(options.run.executor));
  identity += fmt::to_string(fmt::join(options.target.unsupported, " "));
  for (const fs::path& file : options.target.imports) identity += read_file(file);
  for (const Cell& cell : cells)
    identity += fmt::format("{} {}", cell.heading.name, fingerprint(case_of(cell, options.run)));
  return options.folder / (".progress-" + checksum_of(identity));
}

std::map<std::string, GradedCell> by_name(const std::vector<GradedCell>& results) {
  std::map<std::string, GradedCell> named;
  for (const GradedCell& cell : results) named.emplace(cell.name, cell);
  return named;
}

// Returns the file, relative to the folder.
std::string save_case(const fs::path& folder, std::string name, const Case& subject) {
  std::ranges::replace(name, '/', '-');
  return kFailingCases / write_own(folder / kFailingCases / (name + ".json"), print_case(subject)).filename();
}

// Deletes the cases of the folder's last run that this one has no use for, and no other file.
void remove_earlier_cases(const fs::path& folder, const Conformance& state) {
  std::set<std::string> earlier;
  for (const GradedCell& cell : load_or_start(folder / kConformanceFile).results) earlier.insert(cell.case_file);
  for (const GradedCell& cell : state.results) earlier.erase(cell.case_file);
  for (const fs::path file : earlier) remove_own(folder / kFailingCases / file.filename());
}

// Returns false if it was stopped. On a base that lacks the backend, the one that stops at AOTAutograd takes its place,
// and says nothing of what the backend declines.
bool hold_against_base(Conformance& state, const std::vector<Cell>& cells, const ConformOptions& options,
                       const std::function<bool()>& should_stop) {
  CellOptions run = options.run;
  const bool stands_in = run.backend && !has_backend(options.base->info(), *run.backend);
  if (stands_in) run.backend = backend_at(Stage::autograd).name;
  std::map<std::string, GradedCell*> doubtful;
  for (GradedCell& cell : state.results) {
    if (stands_in ? cell.status == Grade::fail : cell.status != Grade::pass) doubtful[cell.name] = &cell;
  }
  Batch again;
  for (const Cell& cell : cells) {
    if (doubtful.contains(cell.heading.name)) again.push_back(&cell);
  }
  state.run.base = options.base->info().torch_version;
  run_cells(*options.base, again, run, [&](const std::vector<GradedCell>& graded) {
    for (const GradedCell& before : graded) {
      GradedCell& now = *doubtful.at(before.name);
      const bool fails_otherwise = now.status == Grade::fail && now.detail != before.detail;
      now.change = fails_otherwise ? Change::worse : change_between(before, now);
    }
    return !should_stop();
  });
  return !should_stop();
}

Conformance conclude(Conformance state, const std::vector<Cell>& cells, const ConformOptions& options) {
  remove_earlier_cases(options.folder, state);
  auto grades = by_name(std::exchange(state.results, {}));
  for (const Cell& cell : cells) {
    GradedCell& graded = state.results.emplace_back(std::move(grades.at(cell.heading.name)));
    if (options.baseline) graded.change = options.baseline->change_of(graded);
    if (graded.status != Grade::fail || graded.together) continue;
    graded.case_file = save_case(options.folder, graded.name, case_of(cell, options.run));
  }
  save_conformance(options.folder, state);
  return state;
}

}  // namespace

std::optional<Conformance> conform(Pool& pool, const std::vector<Cell>& cells, const ConformOptions& options,
                                   const std::function<bool(std::size_t)>& should_stop) {
  Progress progress(pool, progress_file(pool.info(), cells, options), cells.size());
  const auto resumed = by_name(progress.state().results);
  Batch pending;
  for (const Cell& cell : cells) {
    if (!resumed.contains(cell.heading.name)) pending.push_back(&cell);
  }
  CellOptions run = options.run;
  run.save_shared_case = [&](const Case& subject) {
    return save_case(options.folder, "together-" + checksum_of(print_case(subject)), subject);
  };
  try {
    run_cells(pool, pending, run, [&](std::vector<GradedCell> graded) {
      progress.add(std::move(graded));
      return !should_stop(progress.graded());
    });
  } catch (const TargetError&) {
    progress.save();
    throw;
  }
  progress.save();
  if (progress.graded() < cells.size()) return std::nullopt;

  Conformance state = progress.state();
  const CompileOptions compiled = options.run.applied_to({});
  state.run.path = name_of(compiled.path);
  state.run.backend = delivery_of(compiled.path).has_backend ? compiled.backend : "";
  state.run.target = pool.info();
  state.run.unsupported = options.target.unsupported;
  if (options.base != nullptr && !hold_against_base(state, cells, options, [&] { return should_stop(cells.size()); }))
    return std::nullopt;
  Conformance whole = conclude(std::move(state), cells, options);
  progress.discard();
  return whole;
}

}  // namespace stalemate::conformance
