#include "fuzz/campaign/waiting_room.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/json_text.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Twice what triage holds at a time, which leaves room for those of a backend that this run leaves alone.
constexpr std::size_t kCapacity = 512;

// A Suspect, but for its case, which has a format of its own.
struct Sighting {
  Divergence divergence;
  double seen_s = 0;
  Counters counters;
};

bool names_a_judged_step(const Suspect& suspect) {
  const std::vector<Step>& history = suspect.subject.history;
  return suspect.divergence.step < history.size() && is_observed(history[suspect.divergence.step]);
}

std::optional<Suspect> load_suspect(const fs::path& file) {
  try {
    const Json json = Json::parse(read_file(file));
    auto [divergence, seen_s, counters] = from_json<Sighting>(json.at("sighting"));
    Suspect suspect{.subject = parse_case(json.at("case").get<std::string>()),
                    .divergence = std::move(divergence),
                    .seen_s = seen_s,
                    .counters = std::move(counters)};
    if (names_a_judged_step(suspect)) return suspect;
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Suspect> WaitingRoom::resume(const std::function<bool(const Suspect&)>& wanted) {
  std::vector<fs::path> files = entries_of(folder_);
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".suspect"; });
  std::ranges::sort(files, std::greater(), [](const fs::path& file) { return fs::last_write_time(file); });
  for (const fs::path& file : files | std::views::drop(kCapacity)) discard(file);

  std::vector<Suspect> suspects;
  for (const fs::path& file : files | std::views::take(kCapacity) | std::views::reverse) {
    std::optional<Suspect> suspect = load_suspect(file);
    if (!suspect) {
      discard(file);
    } else if (wanted(*suspect)) {
      // Fingerprints change when cases gain a field.
      const std::uint64_t id = fingerprint(suspect->subject);
      fs::rename(file, file_of(id));
      if (ours_.insert(id).second) suspects.push_back(std::move(*suspect));
    } else {
      ++left_;
    }
  }
  return suspects;
}

void WaitingRoom::add(const Suspect& suspect) {
  Json json;
  json["sighting"] = to_json(Sighting{suspect.divergence, suspect.seen_s, suspect.counters});
  json["case"] = print_case(suspect.subject);
  const std::uint64_t id = fingerprint(suspect.subject);
  write_file(file_of(id), json_on_one_line(json));
  ours_.insert(id);
}

void WaitingRoom::keep_only(const std::set<std::uint64_t>& unsettled) {
  std::erase_if(ours_, [&](std::uint64_t id) {
    if (!unsettled.contains(id)) discard(file_of(id));
    return !unsettled.contains(id);
  });
}

fs::path WaitingRoom::file_of(std::uint64_t id) const { return folder_ / fmt::format("{:016x}.suspect", id); }

}  // namespace stalemate
