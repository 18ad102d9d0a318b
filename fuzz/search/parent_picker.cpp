#include "fuzz/search/parent_picker.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <fstream>
#include <map>
#include <ranges>
#include <semaphore>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "harness/os/folders.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*callback)(const std::uint8_t*, std::size_t));

namespace stalemate {
namespace {

// libFuzzer has room for 2^21 features, and makes eight of each counter.
constexpr std::size_t kCounters = std::size_t{1} << 18U;

// The section is how an uninstrumented binary gives libFuzzer coverage.
alignas(64)
    [[gnu::used, gnu::retain, gnu::section("__libfuzzer_extra_counters")]] std::array<std::uint8_t, kCounters> counters;

// The two threads take turns, so only one touches this at a time.
struct Exchange {
  std::binary_semaphore reported{0};
  std::binary_semaphore chosen{0};
  CaseId finished = 0;
  std::optional<std::span<const Feature>> features;  // Of the round that has just ended, until libFuzzer has them.
  std::optional<CaseId> parent;
  std::filesystem::path folder;
  std::map<CaseId, std::vector<Feature>> added;  // Those whose files libFuzzer has yet to read.
  std::unordered_map<Feature, std::size_t> counter_of;
};

// Never destroyed, because libFuzzer's thread is still waiting on it when the process ends.
Exchange& exchange() {
  static auto* const shared = new Exchange;
  return *shared;
}

int report_features(const std::uint8_t* data, std::size_t size) {
  // libFuzzer starts with an input of its own, and needs it to have a feature.
  counters[0] = 1;
  if (size != sizeof(CaseId)) return 0;
  Exchange& shared = exchange();
  const auto count = [&](Feature feature) {
    counters.at(shared.counter_of.try_emplace(feature, (shared.counter_of.size() + 1) % kCounters).first->second) = 1;
  };
  CaseId id = 0;
  std::memcpy(&id, data, size);
  if (const auto of_round = std::exchange(shared.features, std::nullopt)) {
    std::ranges::for_each(*of_round, count);
  } else if (const auto added = shared.added.extract(id)) {
    std::ranges::for_each(added.mapped(), count);
    // libFuzzer keeps a case only for a feature of its own, and its id serves as one.
    count(id);
  }
  return 0;
}

std::string file_name_of(CaseId id) { return fmt::format("{:016x}", id); }

// The files that libFuzzer has read, and those that it has written itself.
void remove_old_files(const Exchange& shared) {
  const auto waiting =
      shared.added | std::views::keys | std::views::transform(file_name_of) | std::ranges::to<std::set>();
  for (const std::filesystem::path& file : entries_of(shared.folder)) {
    std::error_code ignored;
    if (!waiting.contains(file.filename())) remove(file, ignored);
  }
}

void run_libfuzzer(std::uint64_t seed) {
  std::vector<std::string> flags = {
      "stalemate", fmt::format("-seed={}", (seed % 0x7fffffffU) + 1), fmt::format("-max_len={}", sizeof(CaseId)),
      // One report for each parent, with ids left as they are.
      "-mutate_depth=1", "-reduce_inputs=0", "-cross_over=0", "-len_control=0",
      // The campaign owns the signals and the limits.
      "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0", "-handle_int=0", "-handle_term=0", "-handle_segv=0",
      "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0", "-handle_xfsz=0", "-handle_usr1=0",
      "-handle_usr2=0", "-verbosity=0", "-close_fd_mask=2",
      // The folder is looked at after every round.
      "-reload=-1", exchange().folder};
  std::vector<char*> pointers;
  pointers.reserve(flags.size() + 1);
  for (std::string& flag : flags) pointers.push_back(flag.data());
  int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  char** arguments = pointers.data();
  LLVMFuzzerRunDriver(&count, &arguments, report_features);
}

}  // namespace

void start_parent_picker(std::uint64_t seed, const std::filesystem::path& folder) {
  exchange().folder = absolute(folder);
  create_directories(folder);
  remove_old_files(exchange());
  // With -close_fd_mask, libFuzzer keeps whatever is standard error now for its own chatter.
  const int terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDERR_FILENO);
  std::thread(run_libfuzzer, seed).detach();
  exchange().chosen.acquire();
  dup2(terminal, STDERR_FILENO);
  close(terminal);
  close(nowhere);
}

void add_parent(CaseId id, std::span<const Feature> features) {
  exchange().added[id].assign_range(features);
  const auto bytes = std::bit_cast<std::array<char, sizeof id>>(id);
  std::ofstream(exchange().folder / file_name_of(id), std::ios::binary).write(bytes.data(), bytes.size());
}

std::optional<CaseId> chosen_parent() { return exchange().parent; }

void end_round(CaseId best, std::span<const Feature> features) {
  Exchange& shared = exchange();
  shared.finished = best;
  shared.features = features;
  // libFuzzer reads the folder only if its time, in whole seconds, is later than at the last reading, and then only the
  // files that are no older than that.
  static auto stamp = std::filesystem::file_time_type::clock::now();
  stamp += std::chrono::seconds(1);
  // It would end the process if the folder were gone.
  create_directories(shared.folder);
  std::error_code ignored;
  for (const CaseId id : shared.added | std::views::keys)
    last_write_time(shared.folder / file_name_of(id), stamp, ignored);
  last_write_time(shared.folder, stamp, ignored);
  shared.reported.release();
  shared.chosen.acquire();
  remove_old_files(shared);
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): libFuzzer finds it by this name.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t /*max_size*/,
                                               unsigned /*seed*/) {
  Exchange& shared = exchange();
  shared.parent.reset();
  if (size == sizeof(CaseId)) std::memcpy(&shared.parent.emplace(), data, size);
  shared.chosen.release();
  shared.reported.acquire();
  std::memcpy(data, &shared.finished, sizeof(CaseId));
  return sizeof(CaseId);
}

}  // namespace stalemate
