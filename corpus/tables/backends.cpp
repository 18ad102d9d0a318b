#include "corpus/tables/backends.hpp"

#include <algorithm>
#include <array>

namespace stalemate {
namespace {

// Most bugs of tensor programs are Inductor's. The others reach what Dynamo, AOTAutograd and Inductor's decompositions
// decide at a fraction of the cost. The first has the general Python too, and the third most of the direct calls.
constexpr auto kBackends = std::to_array<Backend>({
    {.name = "eager", .layer = "dynamo", .stage = Stage::capture, .cpu_share = 0.17, .case_cpu_s = 0.1},
    {.name = "aot_eager", .layer = "aotautograd", .stage = Stage::autograd, .cpu_share = 0.11, .case_cpu_s = 0.3},
    {.name = "aot_eager_decomp_partition",
     .layer = "inductor",
     .stage = Stage::decomposition,
     .cpu_share = 0.26,
     .case_cpu_s = 0.5},
    {.name = "inductor",
     .layer = "inductor",
     .stage = Stage::code_generation,
     .has_kernels = true,
     .has_disk_caches = true,
     .is_costly = true,
     .cpu_share = 0.46,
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
