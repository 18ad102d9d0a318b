// Checks every row of the operator table against eager PyTorch. STALEMATE_SEEDS=N tries N seeds for each row in place
// of the usual few, and STALEMATE_ROWS=REGEX keeps to the rows whose names match.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <future>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "fuzz/generation/generator.hpp"
#include "harness/emitter/emitter.hpp"
#include "oracles/elements.hpp"
#include "oracles/reference/model.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// Enough scripts to make the cost of a job's process small beside theirs.
constexpr std::size_t kScriptsInJob = 100;

struct Sample {
  std::string label;
  Case subject;
};

std::string environment_or(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::uint64_t seed_count() { return std::stoull(environment_or("STALEMATE_SEEDS", "2")); }

std::vector<Sample> samples_of_rows(std::string_view version) {
  const std::regex wanted(environment_or("STALEMATE_ROWS", ".*"));
  std::vector<Sample> samples;
  for (const Operator& row : all_operators()) {
    const std::string name(row.name);
    if (!std::regex_match(name, wanted)) continue;
    // From its name, so that a new row leaves the samples of the others as they are.
    const std::uint64_t first_seed = std::hash<std::string>{}(name + std::string(version)) % 1'000'000;
    for (std::uint64_t seed = first_seed; seed < first_seed + seed_count(); ++seed) {
      EXPECT_NO_THROW(samples.push_back({fmt::format("{}, seed {}", name, seed), generate_case_for_row(seed, name)}))
          << name;
    }
  }
  return samples;
}

std::future<JobResult> start(Pool& pool, std::span<const Sample> samples) {
  Job job;
  for (const Sample& sample : samples) job.scripts.push_back(emit_eager(sample.subject));
  return pool.submit(std::move(job));
}

bool keeps_to(const Bounds& bounds, const TensorData& seen) {
  const Elements elements = Elements::of(seen).value();
  const bool bounded = std::isfinite(bounds.low) && std::isfinite(bounds.high);
  std::set<double> earlier;
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const auto value = static_cast<double>(elements.at(index).real());
    if (std::isnan(value) ? bounded : value < bounds.low || value > bounds.high) return false;
    if ((bounds.nonzero && value == 0) || (bounds.distinct && !earlier.insert(value).second)) return false;
  }
  return true;
}

// What the rules promise beyond the metadata that find_surprise checks: the bounds of each result.
std::optional<std::string> find_broken_bounds(const Prediction& prediction, const Observation& eager) {
  for (const CallPrediction& call : prediction) {
    const auto step = std::ranges::find(eager.steps, call.step, &StepObservation::step);
    for (std::size_t index = 0; index < call.results.size(); ++index) {
      const auto* tensor = std::get_if<Tensor>(&call.results[index]);
      const std::string path = call.results.size() == 1 ? "result" : fmt::format("result[{}]", index);
      if (tensor != nullptr && !keeps_to(tensor->bounds, std::get<TensorData>(step->values.at(path)))) {
        return fmt::format("{} breaks its bounds, {} to {}", path, tensor->bounds.low, tensor->bounds.high);
      }
    }
  }
  return std::nullopt;
}

// One report for each sample that eager does not run as predicted.
std::vector<std::string> surprises(std::string_view version, std::span<const Sample> samples) {
  std::vector<std::future<JobResult>> jobs;
  for (std::size_t first = 0; first < samples.size(); first += kScriptsInJob) {
    jobs.push_back(
        start(shared_pool(version), samples.subspan(first, std::min(kScriptsInJob, samples.size() - first))));
  }
  std::vector<std::string> reports;
  auto sample = samples.begin();
  for (std::future<JobResult>& job : jobs) {
    for (Observation& seen : job.get().observations) {
      if (std::holds_alternative<NotRun>(seen.ending))
        seen = start(shared_pool(version), {sample, 1}).get().observations.at(0);
      const Prediction prediction = predict(sample->subject).value();
      const auto surprise =
          find_surprise(prediction, seen).or_else([&] { return find_broken_bounds(prediction, seen); });
      if (surprise) {
        reports.push_back(
            fmt::format("SURPRISE {}: {}\n{}", sample->label, *surprise, emit_eager(sample->subject).parts.front()));
      }
      ++sample;
    }
  }
  return reports;
}

class OperatorTableOnTorch : public testing::TestWithParam<std::string_view> {};

TEST_P(OperatorTableOnTorch, EagerRunsEachRowAsItsRulePredicts) {
  const std::vector<Sample> samples = samples_of_rows(GetParam());
  ASSERT_FALSE(samples.empty());
  const std::vector<std::string> reports = surprises(GetParam(), samples);
  EXPECT_TRUE(reports.empty()) << fmt::format("{}\n{} of {} samples", fmt::join(reports, "\n"), reports.size(),
                                              samples.size());
}

TEST_P(OperatorTableOnTorch, EagerRunsWholeProgramsAsPredicted) {
  std::vector<Sample> samples;
  for (std::uint64_t seed = 0; seed < 50 * seed_count(); ++seed) {
    samples.push_back({fmt::format("program, seed {}", seed), generate_case(GetParam() == kOldTorch ? ~seed : seed)});
  }
  const std::vector<std::string> reports = surprises(GetParam(), samples);
  if (std::getenv("STALEMATE_SEEDS") != nullptr) fmt::print("{}\n", fmt::join(reports, "\n"));
  fmt::print("{} of {} programs surprised the model\n", reports.size(), samples.size());
  EXPECT_LE(reports.size(), samples.size() / 50) << fmt::format("{}", fmt::join(reports, "\n"));
}

INSTANTIATE_TEST_SUITE_P(Versions, OperatorTableOnTorch, testing::Values(kNewestTorch, kOldTorch));

TEST(OperatorTable, TheExampleOfEachRowUsesIt) {
  for (const Operator& row : all_operators()) {
    const Prediction prediction = predict(generate_case_for_row(0, std::string(row.name))).value();
    EXPECT_TRUE(std::ranges::contains(prediction.at(0).live, &row, &OperatorUse::row)) << row.name;
  }
}

}  // namespace
}  // namespace stalemate
