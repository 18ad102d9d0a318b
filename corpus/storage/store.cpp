#include "corpus/storage/store.hpp"

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/embedded.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// A name that starts with a dot is a draft, or is not ours.
std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (!entry.filename().native().starts_with('.')) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

// What in a folder is, or may hold, a case.
std::vector<fs::path> candidates_in(const fs::path& folder) {
  if (fs::exists(folder / "finding.json")) return {folder / "case.json"};
  if (fs::exists(folder / "conformance.json") && fs::is_directory(folder / "cases")) return {folder / "cases"};
  const bool campaign = fs::exists(folder / "summary.json") || fs::is_directory(folder / "findings");
  std::vector<fs::path> entries = visible_entries(folder);
  std::erase_if(entries, [&](const fs::path& entry) {
    if (campaign) return entry.filename() != "findings" && entry.filename() != "corpus";
    std::error_code ignored;
    return entry.extension() != ".json" && !fs::is_directory(entry, ignored);
  });
  return entries;
}

// `seen` also ends a cycle of symbolic links.
void collect(const fs::path& path, std::set<fs::path>& seen, Collection& collection) {
  try {
    if (!seen.insert(fs::weakly_canonical(path)).second) return;
    if (fs::is_directory(path)) {
      for (const fs::path& candidate : candidates_in(path)) collect(candidate, seen, collection);
    } else {
      collection.cases.push_back({.file = path, .subject = load_case(path)});
    }
  } catch (const InputError& error) {
    collection.problems.push_back({.file = path, .message = error.what()});
  } catch (const fs::filesystem_error& error) {
    collection.problems.push_back(
        {.file = path, .message = fmt::format("cannot read {}: {}", path.string(), error.code().message())});
  }
}

}  // namespace

Collection collect_cases(std::span<const fs::path> paths) {
  Collection collection;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) collect(path, seen, collection);
  return collection;
}

std::vector<Case> shipped_known_issues() {
  std::vector<Case> issues;
  for (const EmbeddedFile& file : regression_files()) {
    try {
      if (Case example = parse_case(file.text); example.issue) issues.push_back(std::move(example));
    } catch (const InputError& error) {
      throw InputError(fmt::format("corpus/regressions/{}: {}", file.name, error.what()));
    }
  }
  return issues;
}

}  // namespace stalemate
