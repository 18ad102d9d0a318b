#include "fuzz/search/corpus.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <ranges>
#include <sstream>
#include <system_error>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Ends each record, so that one which a kill has cut short is passed over.
constexpr std::string_view kEnd = " .";

// A job that follows PyTorch's nightlies meets a new version every day, and its folder must not grow with each.
constexpr std::size_t kOtherVersionsKept = 3;

fs::path file_of(const fs::path& folder, CaseId id) { return folder / fmt::format("{:016x}.json", id); }

std::string record_of(CaseId id, const std::vector<Feature>& features) {
  return fmt::format("\n{:x} {:x}{}", id, fmt::join(features, " "), kEnd);
}

// The whole records from `position` on, which then lies after the last of them.
std::vector<Corpus::Entry> read_log(const fs::path& file, std::streamoff& position) {
  std::ifstream log(file, std::ios::binary);
  // A log that has been replaced is read from its start.
  if (!log.seekg(position) || log.peek() != '\n') {
    log.clear();
    if (log.seekg(0, std::ios::end).tellg() == position) return {};
    log.seekg(position = 0);
  }
  std::vector<Corpus::Entry> entries;
  std::streamoff line_end = position - 1;
  for (std::string line; std::getline(log, line);) {
    line_end += std::ssize(line) + 1;
    std::istringstream record(line);
    Corpus::Entry entry;
    if (!line.ends_with(kEnd) || !(record >> std::hex >> entry.id)) continue;
    for (Feature feature = 0; record >> feature;) entry.features.push_back(feature);
    entries.push_back(std::move(entry));
    position = line_end;
  }
  return entries;
}

std::vector<Corpus::Entry> read_log(const fs::path& file) {
  std::streamoff start = 0;
  return read_log(file, start);
}

std::optional<Case> load_from(const fs::path& folder, CaseId id) {
  try {
    return load_case(file_of(folder, id));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Corpus::Corpus(const fs::path& campaign, std::string_view torch_version)
    : folder_(campaign / "corpus"), version_(torch_version), resumed_(read_log(log_in(folder_))) {
  if (!fs::exists(log_in(folder_))) write_file(log_in(folder_), "");
  for (const Entry& entry : resumed_) learn(entry.features);
  size_ = std::ssize(resumed_);
  inherit();
  log_.open(log_in(folder_), std::ios::app);
}

fs::path Corpus::log_in(const fs::path& folder) const { return folder / fmt::format("features-{}.log", version_); }

// The one that was written last comes first.
std::vector<fs::path> Corpus::other_logs() const {
  std::vector<fs::path> logs = entries_of(folder_);
  std::erase_if(logs, [own = log_in(folder_)](const fs::path& file) {
    const std::string name = file.filename();  // A version follows the hyphen. Any other file is someone else's.
    return !name.starts_with("features-") || name.find_first_of("0123456789") != name.find('-') + 1 ||
           file.extension() != ".log" || file == own;
  });
  std::ranges::sort(logs, std::greater(), [](const fs::path& file) { return fs::last_write_time(file); });
  return logs;
}

void Corpus::inherit() {
  std::unordered_set<CaseId> kept;
  for (const Entry& entry : resumed_) kept.insert(entry.id);
  const std::vector<fs::path> logs = other_logs();
  for (const fs::path& log : logs | std::views::take(kOtherVersionsKept)) {
    for (const Entry& entry : read_log(log)) {
      if (kept.insert(entry.id).second) inherited_.push_back(entry.id);
    }
  }
  for (const fs::path& log : logs | std::views::drop(kOtherVersionsKept)) {
    for (const Entry& entry : read_log(log)) {
      if (!kept.contains(entry.id)) discard(file_of(folder_, entry.id));
    }
    discard(log);
  }
}

std::vector<Feature> Corpus::learn(const std::vector<Feature>& features) {
  std::vector<Feature> fresh;
  for (const Feature feature : features) {
    if (seen_.insert(feature).second) fresh.push_back(feature);
  }
  lines_ += std::ranges::count_if(fresh, is_line);
  return fresh;
}

std::size_t Corpus::offer(CaseId id, const Case& subject, const std::vector<Feature>& features) {
  const std::vector<Feature> fresh = learn(features);
  if (fresh.empty()) return 0;
  write_file(file_of(folder_, id), print_case(subject));
  log_ << record_of(id, fresh) << std::flush;
  if (!log_) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(fmt::format("cannot write {}: {}", log_in(folder_).string(), cause));
  }
  ++size_;
  return fresh.size();
}

std::vector<Corpus::Entry> Corpus::follow(const fs::path& campaign) {
  auto& [folder, position] = *followed_.try_emplace(campaign / "corpus").first;
  std::vector<Entry> gained;
  for (const Entry& entry : read_log(log_in(folder), position)) {
    std::vector<Feature> fresh = learn(entry.features);
    if (fresh.empty()) continue;
    homes_[entry.id] = &folder;
    gained.push_back({.id = entry.id, .features = std::move(fresh)});
  }
  return gained;
}

void Corpus::absorb(const fs::path& campaign) {
  const fs::path folder = campaign / "corpus";
  for (const Entry& entry : read_log(log_in(folder))) {
    if (std::ranges::all_of(entry.features, [this](Feature feature) { return seen_.contains(feature); })) continue;
    if (const std::optional<Case> subject = load_from(folder, entry.id)) offer(entry.id, *subject, entry.features);
  }
}

// The new log comes first, so that a kill leaves spare files and no record without its case.
void Corpus::reduce_to(const std::vector<Entry>& kept) {
  seen_.clear();
  lines_ = 0;
  std::string records;
  std::unordered_set<CaseId> ids;
  for (const Entry& entry : kept) {
    records += record_of(entry.id, learn(entry.features));
    ids.insert(entry.id);
  }
  write_file(log_in(folder_), records);
  log_ = std::ofstream(log_in(folder_), std::ios::app);
  size_ = std::ssize(kept);
  for (const fs::path& log : other_logs()) discard(log);
  remove_cases_but(ids);
}

// A file that is not named after an id is someone else's.
void Corpus::remove_cases_but(const std::unordered_set<CaseId>& kept) const {
  for (const fs::path& file : entries_of(folder_)) {
    CaseId id = 0;
    std::istringstream(file.stem()) >> std::hex >> id;
    if (file == file_of(folder_, id) && !kept.contains(id)) discard(file);
  }
}

std::optional<Case> Corpus::load(CaseId id) const {
  const auto home = homes_.find(id);
  return load_from(home == homes_.end() ? folder_ : *home->second, id);
}

}  // namespace stalemate
