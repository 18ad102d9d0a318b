#include "reports/storage/finding_store.hpp"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdio>
#include <system_error>
#include <tuple>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "reports/storage/documents.hpp"
#include "reports/storage/own_files.hpp"
#include "reports/text/issue.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Enough for the kind, the layer and a few operators, and short enough for a path to fit on a line.
constexpr std::size_t kSlugLength = 64;

std::string slug_of(std::string_view signature) {
  std::string slug;
  for (const unsigned char letter : signature.substr(0, kSlugLength)) {
    if (std::isalnum(letter) != 0 || letter == '_') {
      slug += static_cast<char>(std::tolower(letter));
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  return slug.empty() || slug.ends_with('-') ? slug : slug + '-';
}

// A folder that is removed unless it has been moved away. It lies outside findings/, where no reader looks.
class Draft {
 public:
  explicit Draft(const fs::path& campaign) {
    static std::atomic<unsigned> drafts = 0;
    folder_ = campaign / fmt::format(".draft-finding-{}-{}", getpid(), drafts++);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  [[nodiscard]] const fs::path& folder() const { return folder_; }

 private:
  fs::path folder_;
};

void publish(const Draft& draft, const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  if (!fs::exists(folder)) {
    fs::rename(draft.folder(), folder);
    return;
  }
  if (renameat2(AT_FDCWD, draft.folder().c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) == 0) return;
  // Network file systems cannot exchange two folders. There the finding is missing for a moment, but never partial.
  const Draft replaced(draft.folder().parent_path());
  fs::rename(folder, replaced.folder());
  fs::rename(draft.folder(), folder);
}

// Where the finding is now, since a user may have renamed its folder.
fs::path present_folder(const fs::path& campaign, const Finding& finding) {
  fs::path usual = finding_folder(campaign, finding);
  std::error_code ignored;
  if (fs::exists(usual, ignored)) return usual;
  for (const fs::directory_entry& entry : fs::directory_iterator(usual.parent_path(), ignored)) {
    try {
      if (folder_name(load_finding_document(entry.path() / "finding.json")) == usual.filename()) return entry.path();
    } catch (const InputError&) {
      continue;
    }
  }
  throw InputError(fmt::format("the finding in {} has gone", usual.string()));
}

}  // namespace

// The checksum keeps apart signatures that differ only in punctuation or beyond the cut, and models with one name.
std::string folder_name(const Finding& finding) {
  std::string signature = Scrubber().finding(finding).signature;
  if (!finding.model.empty()) signature = fmt::format("{} {}", finding.model, signature);
  return slug_of(signature) + checksum_of(signature + finding.model_id);
}

fs::path finding_folder(const fs::path& campaign, const Finding& finding) {
  return campaign / "findings" / folder_name(finding);
}

fs::path save_finding(const fs::path& campaign, const FindingReport& report) {
  const Scrubber scrubber;
  const Draft draft(campaign);
  fs::path folder = finding_folder(campaign, report.finding);
  try {
    // The draft starts as a copy, so that what the user has added or edited stays.
    if (fs::exists(folder))
      fs::copy(fs::canonical(folder), draft.folder(), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    write_own(draft.folder() / "case.json", print_case(report.reduced));
    write_own(draft.folder() / "repro.py", report.reproducer);
    write_own(draft.folder() / "issue.md", write_issue(report, scrubber));
    write_file(draft.folder() / "finding.json", finding_document(scrubber.finding(report.finding)));
    publish(draft, folder);
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot write {}: {}", folder.string(), error.code().message()));
  }
  return folder;
}

void update_finding(const fs::path& campaign, const Finding& finding) {
  const Finding scrubbed = Scrubber().finding(finding);
  write_file(present_folder(campaign, scrubbed) / "finding.json", finding_document(scrubbed));
}

void amend_finding(const fs::path& folder, const FindingReport& report) {
  const Scrubber scrubber;
  write_own(folder / "issue.md", write_issue(report, scrubber));
  write_file(folder / "finding.json", finding_document(scrubber.finding(report.finding)));
}

FindingReport load_finding(const fs::path& folder) {
  return {.finding = load_finding_document(folder / "finding.json"),
          .reduced = load_case(latest_version(folder / "case.json")),
          .reproducer = read_file(latest_version(folder / "repro.py"))};
}

StoredFindings load_findings(const fs::path& campaign) {
  StoredFindings stored;
  const fs::path findings = campaign / "findings";
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(findings, error)) {
    std::error_code ignored;
    if (!entry.is_directory(ignored) || entry.path().filename().string().starts_with('.')) continue;
    try {
      stored.reports.push_back(load_finding(entry.path()));
    } catch (const InputError& problem) {
      stored.problems.emplace_back(problem.what());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    stored.problems.push_back(fmt::format("cannot read {}: {}", findings.string(), error.message()));
  }
  std::ranges::sort(stored.problems);
  std::ranges::sort(stored.reports, {}, [](const FindingReport& report) {
    return std::tie(report.finding.first_seen_s, report.finding.signature);
  });
  return stored;
}

}  // namespace stalemate
