#include "fuzz/search/parent_picker.hpp"

#include <array>
#include <cstring>
#include <semaphore>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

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
  std::span<const Feature> features;
  std::optional<CaseId> parent;
  std::unordered_map<Feature, std::size_t> counter_of;
};

// Never destroyed, because libFuzzer's thread is still waiting on it when the process ends.
Exchange& exchange() {
  static auto* const shared = new Exchange;
  return *shared;
}

int report_features(const std::uint8_t* /*data*/, std::size_t size) {
  // libFuzzer starts with an input of its own, and needs it to have a feature.
  counters[0] = 1;
  if (size != sizeof(CaseId)) return 0;
  auto& counter_of = exchange().counter_of;
  for (const Feature feature : exchange().features) {
    counters.at(counter_of.try_emplace(feature, (counter_of.size() + 1) % kCounters).first->second) = 1;
  }
  return 0;
}

void run_libfuzzer(std::uint64_t seed) {
  std::vector<std::string> flags = {
      "stalemate", fmt::format("-seed={}", (seed % 0x7fffffffU) + 1), fmt::format("-max_len={}", sizeof(CaseId)),
      // One report for each parent, with ids left as they are.
      "-mutate_depth=1", "-reduce_inputs=0", "-cross_over=0", "-len_control=0",
      // The campaign owns the signals and the limits.
      "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0", "-handle_int=0", "-handle_term=0", "-handle_segv=0",
      "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0", "-handle_xfsz=0", "-handle_usr1=0",
      "-handle_usr2=0", "-verbosity=0", "-close_fd_mask=2"};
  std::vector<char*> pointers;
  pointers.reserve(flags.size() + 1);
  for (std::string& flag : flags) pointers.push_back(flag.data());
  int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  char** arguments = pointers.data();
  LLVMFuzzerRunDriver(&count, &arguments, report_features);
}

}  // namespace

void start_parent_picker(std::uint64_t seed) {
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

std::optional<CaseId> pick_parent(CaseId finished, std::span<const Feature> features) {
  Exchange& shared = exchange();
  shared.finished = finished;
  shared.features = features;
  shared.reported.release();
  shared.chosen.acquire();
  return shared.parent;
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
