#include "fuzz/cli/versions.hpp"

#include <algorithm>
#include <cstdio>
#include <future>
#include <memory>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "corpus/tables/delivery.hpp"
#include "harness/pool/availability.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

std::vector<Target> targets_of(TargetOptions options) {
  if (options.versions.empty()) return {resolve_target(options)};
  std::vector<Target> targets;
  for (const Version& version : options.versions) {
    options.python = version.python;
    options.torch = version.torch;
    targets.push_back(resolve_target(options));
  }
  return targets;
}

std::string label_after(std::span<const VersionColumn> earlier, const std::string& version) {
  const auto twins =
      std::ranges::count(earlier, version, [](const VersionColumn& column) { return column.info.torch_version; });
  return twins == 0 ? version : fmt::format("{}#{}", version, twins + 1);
}

}  // namespace

ReplayOptions replay_options(const TargetOptions& options) {
  return {.backend = options.backend, .path = options.path, .executor = options.executor(), .codegen = options.codegen};
}

std::vector<VersionColumn> replay_on_each(const TargetOptions& options, std::span<const StoredCase> cases,
                                          const std::function<void(const Replayed&)>& report) {
  const bool needs_inductor = std::ranges::any_of(
      cases, [&](const StoredCase& stored) { return uses_inductor(options.applied_to(stored.subject.options)); });
  const bool all_need_triton = !cases.empty() && std::ranges::all_of(cases, [](const StoredCase& stored) {
    return asks_for_triton(stored.subject.options);
  });
  const std::vector<Target> targets = targets_of(all_need_triton ? fitted_to(options, cases.front().subject) : options);
  std::vector<std::future<std::unique_ptr<Pool>>> starting;
  for (const Target& target : targets) {
    const PoolOptions wanted = pool_options(target, options.jobs, needs_inductor);
    const auto policy = std::ssize(starting) < options.jobs ? std::launch::async : std::launch::deferred;
    starting.push_back(std::async(policy, [wanted] { return std::make_unique<Pool>(wanted); }));
  }
  std::vector<std::unique_ptr<Pool>> pools;
  std::vector<VersionColumn> columns;
  for (auto&& [target, pool] : std::views::zip(targets, starting)) {
    const TargetInfo& info = pools.emplace_back(pool.get())->info();
    // Beside other versions, one that lacks the path has its cases skipped.
    if (options.path && targets.size() == 1) require_path(info, *options.path);
    columns.push_back({.label = label_after(columns, info.torch_version), .target = target, .info = info});
  }
  for (auto&& [pool, column] : std::views::zip(pools, columns)) {
    fmt::println(stderr, "Replaying {} on PyTorch {} ({})", counted(std::ssize(cases), "case"), column.label,
                 column.target.python.string());
    replay(*pool, cases, replay_options(options), [&](Replayed result) {
      if (report) report(result);
      column.results.push_back(std::move(result));
    });
    pool.reset();
  }
  return columns;
}

}  // namespace stalemate
