#include <cstdio>
#include <random>

#include <fmt/format.h>

#include "fuzz/campaign/campaign.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/stop_signal.hpp"
#include "reports/storage/campaign_report.hpp"

namespace stalemate {
namespace {

std::uint64_t announced_random_seed() {
  const std::uint64_t seed = std::random_device()();
  fmt::println(stderr, "No seed given: using --seed {}", seed);
  return seed;
}

}  // namespace

ExitCode run(const FuzzCommand& command) {
  CampaignOptions options = command.campaign;
  options.jobs = command.target.jobs;
  options.backend = command.target.backend;
  if (command.target.codegen == Codegen::triton) options.backend = CompileOptions{}.backend;
  options.path = command.target.path;
  options.executor = command.target.executor();
  options.guided = !command.blind;
  options.seeds = load_cases(command.seeds);
  options.known_issues = load_known_issues(command.known);
  conformance::require_dtypes_and_knobs(options.aim.selection);
  if (!command.supports.empty()) options.aim.supported = load_supported(command.supports, command.target);
  options.target = resolve_target(command.target);
  options.base = resolve_base(command.base, command.target.codegen);
  if (const auto& supported = options.aim.supported; supported && options.target.unsupported.empty())
    options.target.unsupported = supported->run.unsupported;
  options.seed = command.seed ? *command.seed : announced_random_seed();
  const CampaignResult result = run_campaign(options, catch_stop_signals);

  fmt::print("{}", closing_summary(result.folder, result.summary, result.reports));
  if (command.target.json) fmt::println("{}", summary_line(result.summary));
  const bool is_idle = !options.drain && !result.summary.failure.empty();
  if (is_idle) complain("this run compared nothing: " + result.summary.failure);
  if (command.fail_on_new && result.found_new) return ExitCode::diverged;
  return is_idle && result.summary.new_findings == 0 ? ExitCode::bad_input : ExitCode::done;
}

}  // namespace stalemate
