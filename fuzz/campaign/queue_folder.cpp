#include "fuzz/campaign/queue_folder.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <ranges>

#include <fmt/format.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/json_text.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Twice what triage holds at a time, which leaves room for those of a backend that this run leaves alone.
constexpr std::size_t kCapacity = 512;

// What a file holds beside the case, which has a format of its own.
struct Sighting {
  Divergence divergence;
  std::vector<Divergence> others;
  double seen_s = 0;
  std::string build;
  std::string torch_version;
};

bool is_named_by_fingerprint(const fs::path& file) {
  const std::string stem = file.stem();
  return file.extension() == ".suspect" && !stem.empty() &&
         !std::ranges::any_of(stem, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
}

// The failing case and the version of PyTorch that showed it. Empty if the file is damaged.
std::optional<std::pair<FailingCase, std::string>> load_waiting(const fs::path& file) {
  try {
    Json json = Json::parse(read_file(file));
    json.at("sighting").erase("counters");  // Older files have these, which only ranked the queue.
    const auto [divergence, others, seen_s, build, version] = from_json<Sighting>(json.at("sighting"));
    const Case subject = parse_case(json.at("case").get<std::string>());
    const auto is_judged = [&](const Divergence& each) {
      return each.step < subject.history.size() && is_observed(subject.history[each.step]);
    };
    if (!is_judged(divergence) || !std::ranges::all_of(others, is_judged)) return std::nullopt;
    return std::pair(FailingCase{subject, divergence, others, seen_s, build}, version);
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<FailingCase> QueueFolder::resume(const std::function<bool(const FailingCase&)>& wanted) {
  std::vector<fs::path> files = entries_of(folder_);
  std::erase_if(files, std::not_fn(is_named_by_fingerprint));
  std::ranges::sort(files, std::greater(), [](const fs::path& file) { return fs::last_write_time(file); });
  for (const fs::path& file : files | std::views::drop(kCapacity)) discard(file);

  std::vector<FailingCase> resumed;
  for (const fs::path& file : files | std::views::take(kCapacity) | std::views::reverse) {
    auto loaded = load_waiting(file);
    if (!loaded) {
      discard(file);
    } else if (auto& [failing, version] = *loaded;
               std::is_lteq(compare_versions(version, torch_version_)) && wanted(failing)) {
      // Fingerprints change when cases gain a field.
      const std::uint64_t id = fingerprint(failing.subject);
      fs::rename(file, file_of(id));
      if (ours_.insert(id).second) resumed.push_back(std::move(failing));
    } else {
      ++left_;
    }
  }
  return resumed;
}

void QueueFolder::add(const FailingCase& failing) {
  Json json;
  json["sighting"] =
      to_json(Sighting{failing.divergence, failing.others, failing.seen_s, failing.seen_on, torch_version_});
  json["case"] = print_case(failing.subject);
  const std::uint64_t id = fingerprint(failing.subject);
  write_file(file_of(id), json_on_one_line(json));
  ours_.insert(id);
}

void QueueFolder::keep_only(const std::set<std::uint64_t>& unsettled) {
  std::erase_if(ours_, [&](std::uint64_t id) {
    if (!unsettled.contains(id)) discard(file_of(id));
    return !unsettled.contains(id);
  });
}

fs::path QueueFolder::file_of(std::uint64_t id) const { return folder_ / fmt::format("{:016x}.suspect", id); }

}  // namespace stalemate
