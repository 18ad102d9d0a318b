// Measures the share of spoilt values that the oracles catch. See docs/benchmarks.md.
#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/calls/call_cases.hpp"
#include "fuzz/calls/catalogue_cache.hpp"
#include "fuzz/check/histories.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/generation/plan.hpp"
#include "harness/pool/provision.hpp"
#include "oracles/failures.hpp"
#include "oracles/reference/model.hpp"
#include "tests/support/saboteur.hpp"

namespace stalemate {
namespace {

constexpr int kMostListed = 8;  // Of the values that diverge in one case.
constexpr double kLeastShareCaught = 0.99;

// The models of tests/models that Dynamo compiles, and whose results are all defined.
std::vector<std::string> usual_models() {
  std::vector<std::string> models;
  for (const char* model : {"conv_net.py:Model", "marked.py:totals", "nested.py:products", "tanh_net.py:Model",
                            "transformer_block.py:Model", "assorted.py:Counts", "delicate.py:Autoencoder",
                            "delicate.py:Policy", "delicate.py:masked_logits", "delicate.py:training_step"}) {
    models.push_back(fmt::format("{}/{}", MODELS_FOLDER, model));
  }
  return models;
}

std::filesystem::path file_of(const std::string& model) {
  return std::filesystem::absolute(model.substr(0, model.rfind(':')));
}

struct Options {
  std::string torch{kNewestTorch};
  Target target;
  std::string backend = "aot_eager";
  std::uint64_t cases = 600;
  std::vector<std::string> models = usual_models();
  std::vector<std::string> dtypes = {"float32", "bfloat16"};
  std::size_t histories = 1;
  std::uint64_t seed = 1;
  bool spoils = true;
  std::filesystem::path keep;
};

struct Tally {
  std::int64_t total = 0;
  std::map<std::string, std::int64_t> outcomes;

  [[nodiscard]] std::int64_t count(const std::string& outcome) const {
    return outcomes.contains(outcome) ? outcomes.at(outcome) : 0;
  }
  [[nodiscard]] double share_caught() const {
    return static_cast<double>(count("diverges")) / static_cast<double>(std::max<std::int64_t>(total, 1));
  }
};

constexpr std::string_view kFull = "Float32, float64, complex and integers, where eager agrees with its referee";

bool is_about_elements(const Divergence* divergence) { return divergence->elements.has_value(); }

// The first error that only a nudged run has. Such a run is lost as evidence.
const RaisedError* error_of_nudging(const CaseResult& result) {
  for (const Observation& run : result.evidence.nudged) {
    for (const auto& [nudged, eager] : std::views::zip(run.steps, result.eager.steps)) {
      if (nudged.error && !eager.error) return &*nudged.error;
    }
  }
  return nullptr;
}

class Measurement {
 public:
  Measurement(Pool& pool, const Options& options) : pool_(&pool), options_(&options) {}

  void add(const Case& subject, const std::string& name, std::string_view source) {
    CaseResult result = run_case(*pool_, subject, {.keep_evidence = true});
    for (const Divergence* own :
         all_divergences(result.judgement) | std::views::filter(is_about_elements) | std::views::take(kMostListed)) {
      keep(subject, name,
           fmt::format("diverges unspoilt in step {} at {}: {} against {}", own->step, own->path, own->compiled,
                       own->eager));
    }
    if (const RaisedError* error = error_of_nudging(result))
      keep(subject, name, "a nudged run raises " + describe(*error));
    if (!options_->spoils) return;
    for (const SpoiltStep& step : sabotage(*pool_, subject, std::move(result), fingerprint(subject))) {
      const std::string_view spoiling = magic_enum::enum_name(step.spoiling);
      std::string_view group = step.is_half_precision() ? "Half precision, where eager agrees with its referee" : kFull;
      if (!step.is_refereed) group = "Where eager and its referee differ, or there is no referee";
      for (const std::string& row : {std::string("all"), fmt::format("by spoiling: {}", spoiling),
                                     fmt::format("by value: {}", step.role), fmt::format("from {}", source)}) {
        Tally& tally = groups_[group][row];
        ++tally.total;
        ++tally.outcomes[step.outcome];
      }
      if (step.outcome == "agrees" || (group == kFull && step.outcome != "diverges")) {
        keep(subject, name, fmt::format("{} in step {} at {} is {}", spoiling, step.step, step.path, step.outcome));
      }
    }
  }

  // Returns whether enough is caught, and nothing agrees.
  bool print() {
    for (const auto& [group, rows] : groups_) {
      fmt::println("{}:", group);
      for (const auto& [row, tally] : rows) {
        fmt::print("  {:<28}{:>6} spoilt {:>6.1f}% caught", row, tally.total, 100 * tally.share_caught());
        for (const auto& [outcome, count] : tally.outcomes) {
          if (outcome != "diverges") fmt::print(", {} {}", count, outcome);
        }
        fmt::println("");
      }
    }
    const Tally& full = groups_[kFull]["all"];
    return !options_->spoils || (full.share_caught() >= kLeastShareCaught && full.count("agrees") == 0);
  }

 private:
  void keep(const Case& subject, const std::string& name, const std::string& remark) const {
    if (options_->keep.empty()) return;
    write_file(options_->keep / (name + ".json"), print_case(subject));
    fmt::println("{}: {}", name, remark);
  }

  Pool* pool_;
  const Options* options_;
  std::map<std::string_view, std::map<std::string, Tally>> groups_;
};

void add_models(Measurement& measurement, Pool& pool, const Options& options) {
  for (const std::string& model : options.models) {
    const std::string file = file_of(model).filename();
    const std::string name = model.substr(model.rfind(':') + 1);
    for (const std::string& dtype : options.dtypes) {
      const auto found = survey(pool, {.file = file, .name = name, .dtype = dtype_named(dtype)});
      if (!found) {
        fmt::println("{}:{} is left out in {}, because {}", file, name, dtype, found.error());
        continue;
      }
      const std::vector<History> histories = design_histories(*found, {.backend = options.backend});
      for (const auto& [index, history] : std::views::enumerate(histories | std::views::take(options.histories))) {
        measurement.add(history.subject, fmt::format("{}-{}-{}-{}", file, name, dtype, index), "models");
      }
    }
  }
}

// Direct calls take the share of the cases that they have in a campaign. Those that are invalid on purpose are left
// out.
void add_cases(Measurement& measurement, Pool& pool, const Options& options) {
  const Catalogue catalogue =
      load_catalogue(options.target.python, pool.info(), [](const std::string& line) { fmt::println("{}", line); });
  CallCases calls(pool, catalogue, true, false);
  Rng rng(options.seed);
  for (std::uint64_t index = 0; index < options.cases; ++index) {
    const std::string name = fmt::format("{}-{}", options.seed, index);
    const GeneratorOptions plan = draw_plan(rng, {.backend = options.backend, .has_catalogue = true});
    const bool is_direct = needs_catalogue(plan.theme) && plan.theme != Theme::suspects;
    if (const auto subject = is_direct ? calls.draw(plan, {}, rng) : std::nullopt; subject && is_valid(*subject)) {
      measurement.add(*subject, name, "direct calls");
    } else {
      measurement.add(generate_case((options.seed << 32U) + index, {.backend = options.backend}), name,
                      "generated cases");
    }
  }
}

int measure(int argc, char** argv) {
  Options options;
  CLI::App app("Spoils one value of a correct run at a time, and counts how many the oracles catch.");
  app.add_option("--cases", options.cases, "How many cases to generate")->capture_default_str();
  app.add_option("--histories", options.histories, "How many of each model, in each dtype")->capture_default_str();
  app.add_option("--model", options.models, "FILE.py:NAME, in place of those in tests/models");
  app.add_option("--dtype", options.dtypes, "For the models")->delimiter(',')->capture_default_str();
  app.add_option("--seed", options.seed)->capture_default_str();
  app.add_option("--backend", options.backend)->capture_default_str();
  app.add_option("--import", options.target.imports);
  app.add_option("--torch", options.torch)->capture_default_str();
  app.add_option("--keep", options.keep, "Lists each miss, and each case that diverges unspoilt, and saves it here");
  app.add_flag("!--no-spoiling", options.spoils, "With --keep, looks for false alarms alone");
  CLI11_PARSE(app, argc, argv);

  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (!options.keep.empty()) std::filesystem::create_directories(options.keep);
  options.target.python = provision_torch(options.torch);
  for (const std::string& model : options.models) {
    if (!std::ranges::contains(options.target.models, file_of(model))) options.target.models.push_back(file_of(model));
  }
  Pool pool({.target = options.target,
             .warm_inductor = options.backend == "inductor",
             .knob_reset = emit_knob_reset(),
             .knob_probe = emit_knob_probe()});
  Measurement measurement(pool, options);
  add_cases(measurement, pool, options);
  if (options.histories > 0) add_models(measurement, pool, options);
  const bool holds = measurement.print();
  fmt::println("It took {:.0f} CPU seconds.", pool.cpu_s());
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace stalemate

int main(int argc, char** argv) {
  try {
    return stalemate::measure(argc, argv);
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
    return 2;
  }
}
