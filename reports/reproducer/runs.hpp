// A history as Python functions that run either side: `run` for the last process, and one for each before it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "corpus/ir/case.hpp"
#include "harness/emitter/device.hpp"
#include "oracles/verdict.hpp"

namespace stalemate {

// Whether the compiled side may build kernels, as any backend but `eager` and `aot_eager` is taken to.
bool generates_kernels(const CompileOptions& options);

// The program and the functions. Without a divergence, each call's result is printed. With one, the history's last step
// is the one that diverges, unless the divergence is loud.
std::string python_runs(const Case& subject, const Divergence* divergence, const Device& device);

// Forks for each process but the last. It must come before the script has done any work, so that nothing but the disk
// caches outlives each restart. Each of `sides` is the arguments of one run.
std::string python_earlier_processes(const Case& subject, const std::vector<std::string>& sides);

}  // namespace stalemate
