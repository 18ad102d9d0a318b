#include "fuzz/cli/inputs.hpp"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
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

Case load_one_case(const fs::path& path) {
  std::error_code ignored;
  return load_case(fs::exists(path / "case.json", ignored) ? path / "case.json" : path);
}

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

}  // namespace stalemate
