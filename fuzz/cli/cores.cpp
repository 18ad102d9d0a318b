#include "fuzz/cli/cores.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>

#include <sched.h>
#include <unistd.h>

namespace stalemate {
namespace {

constexpr std::int64_t kBytesForJob = std::int64_t{2} << 30U;

// The first number in a cgroup's file over the second, if it sets a limit. Without a second, `unit` divides.
std::optional<std::int64_t> cgroup_limit(const char* file, std::int64_t unit) {
  std::ifstream stream(file);
  std::int64_t limit = 0;
  if (!(stream >> limit)) return std::nullopt;
  if (std::int64_t period = 0; stream >> period && period > 0) unit = period;
  return (limit + (unit / 2)) / unit;
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const std::int64_t jobs = std::min({cores, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kBytesForJob,
                                      cgroup_limit("/sys/fs/cgroup/cpu.max", 1).value_or(cores),
                                      cgroup_limit("/sys/fs/cgroup/memory.max", kBytesForJob).value_or(cores)});
  return static_cast<int>(std::max<std::int64_t>(jobs, 1));
}

}  // namespace stalemate
