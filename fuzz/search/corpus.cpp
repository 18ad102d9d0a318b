#include "fuzz/search/corpus.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/codec.hpp"
#include "corpus/errors.hpp"
#include "corpus/files.hpp"

namespace stalemate {
namespace {

// Ends each record, so that one which a kill has cut short is passed over.
constexpr std::string_view kEnd = " .";

}  // namespace

Corpus::Corpus(const std::filesystem::path& campaign, std::string_view torch_version)
    : folder_(campaign / "corpus"), log_file_(folder_ / fmt::format("features-{}.log", torch_version)) {
  if (!std::filesystem::exists(log_file_)) write_file(log_file_, "");
  std::ifstream earlier(log_file_);
  for (std::string line; std::getline(earlier, line);) {
    std::istringstream record(line);
    Entry entry;
    if (!line.ends_with(kEnd) || !(record >> std::hex >> entry.id)) continue;
    for (Feature feature = 0; record >> feature;) entry.features.push_back(feature);
    learn(entry.features);
    resumed_.push_back(std::move(entry));
    ++size_;
  }
  log_.open(log_file_, std::ios::app);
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
  write_file(file_of(id), print_case(subject));
  log_ << fmt::format("\n{:x} {:x}{}", id, fmt::join(fresh, " "), kEnd) << std::flush;
  if (!log_) throw InputError(fmt::format("cannot write {}", log_file_.string()));
  ++size_;
  return fresh.size();
}

std::optional<Case> Corpus::load(CaseId id) const {
  try {
    return load_case(file_of(id));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::filesystem::path Corpus::file_of(CaseId id) const { return folder_ / fmt::format("{:016x}.json", id); }

}  // namespace stalemate
