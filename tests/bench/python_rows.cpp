// Runs each row of general Python by itself under fullgraph, and lists those that Dynamo declines, that raise, or that
// diverge. A row that is nearly always declined, or nearly always raises, should have the flag `rare`.
#include <algorithm>
#include <future>
#include <regex>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/python_cases.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/search/statistics.hpp"
#include "oracles/paths.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

bool has_raised(const CaseResult& result) {
  return std::ranges::any_of(result.eager.steps, [](const StepObservation& step) {
    return step.error || std::ranges::any_of(step.values, [](const auto& entry) {
             const auto* python = std::get_if<PythonData>(&entry.second);
             return python != nullptr && python->repr.ends_with("Error'");
           });
  });
}

void measure(const PythonRow& row, int seeds) {
  std::vector<std::future<CaseResult>> runs;
  for (int seed = 0; seed < seeds; ++seed) {
    runs.push_back(std::async(std::launch::async, [&row, seed] {
      return run_case(shared_pool(), generate_case_for_python_row(std::hash<std::string>{}(row.name) + seed, row));
    }));
  }
  int declined = 0;
  int raised = 0;
  int diverged = 0;
  std::string example;
  for (std::future<CaseResult>& run : runs) {
    const CaseResult result = run.get();
    const Divergence* divergence = main_divergence(result.judgement);
    declined += static_cast<int>(!was_traced_whole(result.judgement));
    raised += static_cast<int>(has_raised(result));
    diverged += static_cast<int>(divergence != nullptr);
    for (const StepObservation& step : result.compiled.steps) {
      if (step.error && diverged == 0) example = fmt::format("{:.120?}", step.error->message);
    }
    if (divergence != nullptr)
      example = fmt::format("{:.100} against {:.100}", divergence->eager, divergence->compiled);
    if (const auto* error = std::get_if<RaisedError>(&result.eager.ending))
      example = "the script fails: " + error->message;
  }
  fmt::println("{} declined {} raised {} diverged {} {}", row.short_name(), declined, raised, diverged, example);
}

}  // namespace
}  // namespace stalemate

int main(int argc, char** argv) try {
  CLI::App app("What becomes of each row of general Python");
  int seeds = 4;
  std::string pattern = ".*";
  app.add_option("--seeds", seeds, "Cases for each row");
  app.add_option("--rows", pattern, "A regular expression for the rows' names");
  CLI11_PARSE(app, argc, argv);
  const std::regex wanted(pattern);
  for (const stalemate::PythonRow& row : stalemate::all_python_rows()) {
    if (std::regex_match(std::string(row.short_name()), wanted)) stalemate::measure(row, seeds);
  }
} catch (const std::exception& error) {
  fmt::println(stderr, "{}", error.what());
  return 2;
}
