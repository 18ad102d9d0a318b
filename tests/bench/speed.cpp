// Measures what a case costs on Stalemate's executor, against plain PyTorch. See docs/benchmarks.md.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <map>
#include <numeric>
#include <semaphore>
#include <thread>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include "fuzz/generation/generator.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/search/statistics.hpp"
#include "harness/os/process.hpp"
#include "harness/pool/provision.hpp"
#include "tests/bench/speed_baseline.hpp"
#include "tests/support/observations.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Options {
  std::string torch{kNewestTorch};
  Target target;
  std::size_t cases = 0;  // 0: each measurement's own number.
  std::size_t sample = 8;
  std::uint64_t seed = 1;
  int operators = 0;  // 0: programs of every length, as a campaign has them.
  int jobs = 2;
  bool baseline = true;
};

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::vector<Case> generate(const Options& options, std::size_t usual_count, const GeneratorOptions& kind) {
  std::vector<Case> cases;
  const std::size_t count = options.cases == 0 ? usual_count : options.cases;
  for (std::size_t index = 0; index < count; ++index)
    cases.push_back(generate_case((options.seed << 32U) + index, kind));
  return cases;
}

// As a campaign has it.
PoolOptions pool_options(const Options& options, int jobs, bool inductor = true) {
  return {.target = options.target,
          .jobs = jobs,
          .warm_inductor = inductor,
          .coverage = true,
          .knob_reset = emit_knob_reset(),
          .knob_probe = emit_knob_probe()};
}

// Keeps the pool as full as it asks to be. `start` begins one piece of work, which ends by calling its second argument.
void keep_full(Pool& pool, std::size_t count, const std::function<void(std::size_t, std::function<void()>)>& start) {
  const auto room = std::make_shared<std::counting_semaphore<>>(pool.capacity());
  for (std::size_t index = 0; index < count; ++index) {
    room->acquire();
    start(index, [room] { room->release(); });
  }
  for (int place = 0; place < pool.capacity(); ++place) room->acquire();
  pool.check_alive();
}

// Examining a case takes both of its sides, coverage, the oracles and whatever evidence they ask for.
struct Measurement {
  double start_cpu_s = 0;
  double start_s = 0;
  double wall_s = 0;
  double worker_cpu_s = 0;
  double own_cpu_s = 0;
  BuildTotals builds;
  std::vector<double> case_operators;  // Compiled, as a campaign counts them.
  std::vector<double> case_cpu_s;  // Scaled to add up to all that was spent, the fork server's and our own included.

  [[nodiscard]] double cpu_s() const { return worker_cpu_s + own_cpu_s; }
};

Measurement run_cases(const PoolOptions& options, const std::vector<Case>& cases) {
  const Clock::time_point launched = Clock::now();
  Pool pool(options);
  Measurement measured{.start_cpu_s = pool.cpu_s(), .start_s = seconds_since(launched)};
  measured.case_cpu_s.resize(cases.size());
  measured.case_operators.resize(cases.size());
  const double own_before = own_cpu_s();
  keep_full(pool, cases.size(), [&](std::size_t index, const std::function<void()>& done) {
    run_case(pool, cases[index], {.coverage = true}, [&, index, done](const CaseResult& case_result) {
      const Prediction prediction = predict(cases[index]).value();
      measured.case_operators[index] =
          static_cast<double>(operators_compiled(cases[index], prediction, case_result.compiled));
      measured.case_cpu_s[index] = case_result.cpu_s;
      done();
    });
  });
  measured.wall_s = seconds_since(launched) - measured.start_s;
  measured.worker_cpu_s = pool.cpu_s() - measured.start_cpu_s;
  measured.own_cpu_s = own_cpu_s() - own_before;
  measured.builds = pool.build_totals();
  const double billed = std::reduce(measured.case_cpu_s.begin(), measured.case_cpu_s.end());
  for (double& cost : measured.case_cpu_s) cost *= measured.cpu_s() / billed;
  return measured;
}

void print_profile(const Measurement& measured) {
  const auto share = [&](double cpu_s) { return 100 * cpu_s / measured.cpu_s(); };
  const BuildTotals& builds = measured.builds;
  fmt::print("  Stalemate: {:.3f} CPU s a case, on {} cases, after {:.1f} CPU s to start\n",
             measured.cpu_s() / static_cast<double>(measured.case_cpu_s.size()), measured.case_cpu_s.size(),
             measured.start_cpu_s);
  fmt::print("    {:.1f} operators compiled a CPU second\n",
             std::reduce(measured.case_operators.begin(), measured.case_operators.end()) / measured.cpu_s());
  fmt::print("    {:4.1f}% PyTorch, with the kernels that only stock can build\n",
             share(measured.worker_cpu_s - builds.cpu_s));
  fmt::print("    {:4.1f}% kernel builds: {} kernels in {} batches, and {} that failed\n", share(builds.cpu_s),
             builds.kernels, builds.batches, builds.failed_kernels);
  fmt::print("    {:4.1f}% Stalemate's own C++\n", share(measured.own_cpu_s));
}

// On the cases that the baseline finished.
void print_comparison(std::string_view name, const Baseline::Costs& costs, const Measurement& measured) {
  double theirs = 0;
  double ours = 0;
  int count = 0;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    if (!costs[index]) continue;
    theirs += *costs[index];
    ours += measured.case_cpu_s[index];
    ++count;
  }
  if (count == 0) return;
  fmt::print("  {}: {:.3f} CPU s a case, on {} cases. Stalemate takes {:.3f} of that (1/{:.2f})\n", name,
             theirs / count, count, ours / theirs, theirs / ours);
}

bool compare_inductor(const Options& options) {
  fmt::print("Inductor cases with their histories, eager and compiled\n");
  const std::vector<Case> cases = generate(options, 40, {.operators = options.operators});
  const Measurement measured = run_cases(pool_options(options, options.jobs), cases);
  print_profile(measured);
  if (!options.baseline) return true;
  Baseline loop(options.target.python, Sides::eager_and_compiled);
  print_comparison("Long-lived stock loop", loop.long_lived(cases), measured);
  Baseline processes(options.target.python, Sides::eager_and_compiled);
  const auto sample = std::span(cases).first(std::min(options.sample, cases.size()));
  print_comparison("A new process each", processes.process_each(sample), measured);
  return true;
}

bool count_operators(const Options& options) {
  fmt::print("Plain ten-operator programs, called once\n");
  const std::vector<Case> cases = generate(options, 60, {.operators = 10, .plain = true});
  const Measurement measured = run_cases(pool_options(options, options.jobs), cases);
  print_profile(measured);
  if (!options.baseline) return true;
  const Baseline::Costs costs = Baseline(options.target.python, Sides::eager_and_compiled).long_lived(cases);
  double operators = 0;
  double cpu_s = 0;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    if (!costs[index]) continue;
    operators += measured.case_operators[index];
    cpu_s += *costs[index];
  }
  fmt::print("  Long-lived stock loop: {:.1f} operators compiled a CPU second\n", operators / cpu_s);
  return true;
}

bool compare_aot_eager(const Options& options) {
  fmt::print("aot_eager cases with their histories\n");
  const std::vector<Case> cases = generate(options, 300, {.backend = "aot_eager"});
  const Measurement measured = run_cases(pool_options(options, options.jobs, false), cases);
  print_profile(measured);
  if (!options.baseline) return true;
  print_comparison("Bare compiled calls", Baseline(options.target.python, Sides::compiled_only).long_lived(cases),
                   measured);
  return true;
}

bool compare_observations(const Options& options) {
  constexpr std::size_t kWidthPeriod = 5;  // Of every five cases, two get a vector width of their own.
  // On stock, a case with a history costs five times as much as a plain one.
  constexpr std::size_t kHistoryPeriod = 9;
  std::vector<Case> cases = generate(options, 500, {.operators = 4, .plain = true});
  const std::vector<Case> histories = generate(options, 500, {.operators = 8});
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (index % kHistoryPeriod == 0) cases[index] = histories[index];
    if (index % kWidthPeriod < 2) {
      cases[index].options.settings["vector_width"] = index % kWidthPeriod == 0 ? "scalar" : "256";
    }
  }
  Pool pool(pool_options(options, options.jobs));
  const auto observe_all = [&](Executor executor) {
    std::vector<Observation> seen(cases.size());
    keep_full(pool, cases.size(), [&](std::size_t index, const std::function<void()>& done) {
      pool.submit({.scripts = {emit_compiled(cases[index])}, .executor = executor},
                  [&seen, index, done](JobResult result) {
                    seen[index] = std::move(result.observations.front());
                    done();
                  });
    });
    return seen;
  };
  const std::vector<Observation> fast = observe_all(Executor::fast);
  const std::vector<Observation> stock = observe_all(Executor::stock);

  fmt::print("Fast against stock, with {} batched kernels\n", pool.build_totals().kernels);
  std::size_t identical = 0;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const std::string difference = first_difference(fast[index], stock[index]);
    if (difference.empty()) {
      ++identical;
    } else {
      fmt::print("  Case {} differs at {}\n", index, difference);
    }
  }
  fmt::print("  {} of {} observations are identical\n", identical, cases.size());
  return identical == cases.size();
}

// The proportional set size of a process and its descendants, in which shared pages count once.
double memory_mb(const fs::path& process) {
  double total = 0;
  std::ifstream rollup(process / "smaps_rollup");
  for (std::string word; rollup >> word && word != "Pss:";) {
  }
  if (double kilobytes = 0; rollup >> kilobytes) total = kilobytes / 1024;
  std::ifstream children(process / "task" / process.filename() / "children");
  for (std::string pid; children >> pid;) total += memory_mb(fs::path("/proc") / pid);
  return total;
}

bool compare_jobs(const Options& options) {
  fmt::print("One job against two, on Inductor cases\n");
  const std::vector<Case> cases = generate(options, 200, {.operators = options.operators});
  std::map<int, double> wall_s;
  for (const int jobs : {1, 2}) {
    std::atomic<double> peak_mb = 0;
    const std::jthread sampler([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::seconds(2))) {
        peak_mb = std::max(peak_mb.load(), memory_mb(fmt::format("/proc/{}", getpid())));
      }
    });
    const Measurement measured = run_cases(pool_options(options, jobs), cases);
    wall_s[jobs] = measured.wall_s;
    fmt::print("  --jobs {}: ready in {:.1f} s, {:.2f} cases a second, at most {:.0f} MB a job\n", jobs,
               measured.start_s, static_cast<double>(cases.size()) / measured.wall_s, peak_mb / jobs);
  }
  fmt::print("  Two jobs give {:.2f} times the cases of one\n", wall_s[1] / wall_s[2]);
  return true;
}

// Each returns whether what it checks, if anything, holds.
const std::map<std::string, bool (*)(const Options&)> kMeasurements = {{"inductor", compare_inductor},
                                                                       {"operators", count_operators},
                                                                       {"aot_eager", compare_aot_eager},
                                                                       {"identical", compare_observations},
                                                                       {"scaling", compare_jobs}};

int run(int argc, char** argv) {
  Options options;
  std::vector<std::string> chosen = {"inductor"};
  CLI::App app("Measures what a case costs on Stalemate's executor, against plain PyTorch.");
  app.add_option("measurements", chosen)->check(CLI::IsMember(kMeasurements))->capture_default_str();
  app.add_option("--cases", options.cases, "How many cases each measurement runs");
  app.add_option("--sample", options.sample, "How many of them also get a new process each")->capture_default_str();
  app.add_option("--operators", options.operators, "The length of the programs, for inductor and scaling");
  app.add_option("--seed", options.seed)->capture_default_str();
  app.add_option("--jobs", options.jobs)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--torch", options.torch)->capture_default_str();
  app.add_option("--python", options.target.python);
  app.add_option("--import", options.target.imports, "For Stalemate's worker only, such as a profiler");
  app.add_flag("!--no-baseline", options.baseline, "Measure only Stalemate");
  CLI11_PARSE(app, argc, argv);

  if (options.target.python.empty()) options.target.python = provision_torch(options.torch);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  bool holds = true;
  for (const std::string& name : chosen) holds = kMeasurements.at(name)(options) && holds;
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace stalemate

int main(int argc, char** argv) {
  try {
    return stalemate::run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
