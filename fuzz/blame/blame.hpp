// Which layer of the compiler is at fault, found by experiments that each take one thing away.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fuzz/triage/laboratory.hpp"
#include "reports/finding.hpp"

namespace stalemate {

inline constexpr std::string_view kAotCacheLayer = "aotautograd-cache";
inline constexpr std::string_view kAotCacheOff = "torch._functorch.config.enable_autograd_cache = False";

// Inductor's decompositions and partitioner, with the graphs run eagerly.
inline constexpr std::string_view kDecomposingBackend = "aot_eager_decomp_partition";

// The first layer that this backend adds to the one below it. A custom backend or a path is its own layer.
std::string layer_of(const std::string& backend);

// The experiment that applies a finding's workaround to any case. Empty if it has none.
std::optional<Experiment> with_workaround(const Finding& finding, const Case& subject);

// Sets `stale`, `layer`, `needs_vector_code`, `trials`, `evidence` and `workaround`. The specimen's backend is the
// lowest that shows it, and `reading` is of a run in which it did.
void blame_layer(Laboratory& laboratory, const Specimen& specimen, const Reading& reading, Finding& finding);

}  // namespace stalemate
