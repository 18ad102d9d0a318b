#include "fuzz/cli/inputs.hpp"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/documents.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

std::vector<StoredCase> cases_at(const fs::path& path) {
  Collection collection = collect_cases({&path, 1});
  if (collection.cases.empty() && collection.problems.size() == 1) throw InputError(collection.problems[0].message);
  for (const Unreadable& problem : collection.problems) complain(problem.message);
  if (collection.cases.empty()) throw InputError(fmt::format("there is no case in {}", path.string()));
  return std::move(collection.cases);
}

NamedCase named_case_of(StoredCase stored) {
  const fs::path folder = fs::absolute(stored.file).lexically_normal().parent_path();
  NamedCase named{.stored = std::move(stored)};
  const bool named_by_folder = named.stored.file.filename() == "case.json";
  named.name = named_by_folder ? folder.filename() : named.stored.file.stem();
  if (named_by_folder && fs::exists(folder / "finding.json"))
    named.finding = load_finding_document(folder / "finding.json");
  return named;
}

}  // namespace

void complain(std::string_view message) { fmt::println(stderr, "stalemate: {}", printable(message)); }

Collection gather_cases(std::span<const fs::path> paths) {
  Collection collection = collect_cases(paths);
  if (collection.cases.empty() && collection.problems.empty()) {
    throw InputError(fmt::format("there is no case in {}", paths.size() == 1 ? paths[0].string() : "these folders"));
  }
  for (const Unreadable& problem : collection.problems) complain(problem.message);
  return collection;
}

std::vector<Case> load_cases(std::span<const fs::path> paths) {
  std::vector<Case> cases;
  for (const fs::path& path : paths) {
    for (StoredCase& stored : cases_at(path)) cases.push_back(std::move(stored.subject));
  }
  return cases;
}

Case load_one_case(const fs::path& path) { return load_case(is_there(path / "case.json") ? path / "case.json" : path); }

std::vector<Case> load_known_issues(std::span<const fs::path> paths) {
  std::vector<Case> issues;
  for (const fs::path& path : paths) {
    for (StoredCase& stored : cases_at(path)) {
      if (!stored.subject.issue) {
        complain(fmt::format("{} has no \"issue\" field, so it is no known issue", stored.file.string()));
      } else if (std::ranges::all_of(stored.subject.expectations, &std::string::empty, &Expectation::diverges)) {
        complain(fmt::format(
            "{} is expected to diverge on no version, so no finding can match it. See stalemate promote --help",
            stored.file.string()));
      } else {
        if (stored.subject.issue->causes.empty()) {
          complain(
              fmt::format("{} does not say what its bug needs, so each run finds that out. See stalemate derive --help",
                          stored.file.string()));
        }
        issues.push_back(std::move(stored.subject));
      }
    }
  }
  std::ranges::move(shipped_known_issues(), std::back_inserter(issues));
  return issues;
}

Conformance load_supported(const fs::path& path, const TargetOptions& target) {
  Conformance supported = load_conformance(path);
  const std::string& graded = supported.run.backend;
  if (!graded.empty() && graded != target.backend.value_or(CompileOptions{}.backend))
    throw InputError(
        fmt::format("--supports: {} grades the backend {}, so give --backend {}", path.string(), graded, graded));
  return supported;
}

NamedCases gather_named_cases(std::span<const fs::path> paths) {
  std::vector<fs::path> places;
  for (const fs::path& path : paths) {
    const bool has_findings = is_there(path / "findings");
    const bool divided = is_there(path / "shards") || is_there(path / "targets");
    if (!has_findings && (divided || is_there(path / "summary.json"))) {
      throw InputError(fmt::format("there is no finding in {}{}", path.string(),
                                   divided ? ". Merge its shards first, or name one of its targets" : ""));
    }
    places.push_back(has_findings ? path / "findings" : path);
  }
  Collection collection = gather_cases(places);
  NamedCases named_cases{.unreadable = collection.problems.size()};
  for (StoredCase& stored : collection.cases) {
    try {
      named_cases.readable.push_back(named_case_of(std::move(stored)));
    } catch (const InputError& error) {
      complain(error.what());
      ++named_cases.unreadable;
    }
  }
  return named_cases;
}

void refuse_to_replace(const fs::path& file, bool force) {
  if (!force && fs::exists(file)) throw InputError(fmt::format("{} exists. Give --force to replace it", file.string()));
}

}  // namespace stalemate
