#include "tests/support/targets.hpp"

#include <map>
#include <memory>
#include <string>

#include "fuzz/calls/catalogue_cache.hpp"
#include "harness/emitter/emitter.hpp"

namespace stalemate {

Pool& shared_pool(std::string_view version, bool with_triton) {
  static std::map<std::pair<std::string, bool>, std::unique_ptr<Pool>> pools;
  auto& pool = pools[{std::string(version), with_triton}];
  if (!pool) {
    pool = std::make_unique<Pool>(PoolOptions{.target = {.python = provision_torch(version, with_triton)},
                                              .jobs = 2,
                                              .knob_reset = emit_knob_reset(),
                                              .knob_probe = emit_knob_probe()});
  }
  return *pool;
}

const Catalogue& shared_catalogue() {
  static const Catalogue catalogue = load_catalogue(provision_torch(kNewestTorch), shared_pool().info(),
                                                    [](const std::string& line) { fmt::println("{}", line); });
  return catalogue;
}

}  // namespace stalemate
