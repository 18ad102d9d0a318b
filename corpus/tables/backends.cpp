#include "corpus/tables/backends.hpp"

#include <algorithm>
#include <array>

namespace stalemate {
namespace {

// Most bugs of tensor programs are Inductor's. The other two reach what Dynamo and AOTAutograd decide at a fraction of
// the cost, and the first has the general Python too.
constexpr auto kBackends = std::to_array<Backend>({
    {.name = "eager", .layer = "dynamo", .stage = Stage::capture, .cpu_share = 0.22, .case_cpu_s = 0.1},
    {.name = "aot_eager", .layer = "aotautograd", .stage = Stage::autograd, .cpu_share = 0.14, .case_cpu_s = 0.3},
    {.name = "inductor",
     .layer = "inductor",
     .stage = Stage::code_generation,
     .has_kernels = true,
     .has_disk_caches = true,
     .is_costly = true,
     .cpu_share = 0.64,
     .case_cpu_s = 1.5},
});

constexpr Backend kUsersBackend;

}  // namespace

std::span<const Backend> stock_backends() { return kBackends; }

const Backend& backend_of(std::string_view name) {
  const auto* found = std::ranges::find(kBackends, name, &Backend::name);
  return found == kBackends.end() ? kUsersBackend : *found;
}

const Backend& backend_at(Stage stage) { return *std::ranges::find(kBackends, stage, &Backend::stage); }

}  // namespace stalemate
