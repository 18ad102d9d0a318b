#include "tests/bench/speed_baseline.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/emitter/emitter.hpp"
#include "harness/os/process.hpp"

namespace stalemate {
namespace fs = std::filesystem;

Baseline::Baseline(fs::path python, Sides sides) : python_(std::move(python)), sides_(sides) {
  write_file(scratch_ / "knob_reset.py", emit_knob_reset());
}

fs::path Baseline::write_case(const Case& subject) {
  std::vector<std::string> parts = emit_compiled(subject).parts;
  if (sides_ == Sides::eager_and_compiled) std::ranges::copy(emit_eager(subject).parts, std::back_inserter(parts));
  const fs::path folder = scratch_ / fmt::format("case{}", ++cases_written_);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    write_file(folder / fmt::format("part{:03}.py", index), parts[index]);
  }
  return folder;
}

fs::path Baseline::write_warm_up(const Case& like) {
  const fs::path folder = scratch_ / "warm_up";
  write_file(folder / "part.py", fmt::format(R"(import torch
x = torch.ones(9, 9, requires_grad=True)
torch.compile(lambda x: (x @ x).sin().sum(), backend="{}", dynamic=True)(x).backward()
)",
                                             like.options.backend));
  return folder;
}

std::vector<double> Baseline::run(std::span<const fs::path> cases) {
  const fs::path headers = cache_folder() / "baseline";
  fs::create_directories(headers);
  const fs::path results = scratch_ / "results";
  fs::remove(results);

  Launch launch{.words = {python_, SPEED_BASELINE_SCRIPT, scratch_ / "knob_reset.py", results},
                .output = scratch_ / "log"};
  launch.words.insert(launch.words.end(), cases.begin(), cases.end());
  launch.environment["TMPDIR"] = headers;
  launch.environment["TORCHINDUCTOR_CACHE_DIR"] = scratch_ / "inductor";
  launch.environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
  launch.environment["OMP_WAIT_POLICY"] = "passive";
  // Without it, conda-forge's builds generate scalar code, which is cheaper to compile.
  const fs::path sleef = python_.parent_path().parent_path() / "lib" / "libsleef.so";
  if (fs::exists(sleef)) launch.environment["LD_PRELOAD"] = sleef;
  fs::remove(launch.output);
  Process(std::move(launch)).wait();

  std::ifstream stream(results);
  return {std::istream_iterator<double>(stream), std::istream_iterator<double>()};
}

Baseline::Costs Baseline::long_lived(std::span<const Case> cases) {
  Costs costs;
  while (costs.size() < cases.size()) {
    std::vector<fs::path> folders = {write_warm_up(cases.front())};
    for (const Case& subject : cases.subspan(costs.size())) folders.push_back(write_case(subject));
    const std::vector<double> finished = run(folders);
    if (finished.empty()) throw TargetError("the baseline cannot run:\n" + read_file(scratch_ / "log"));
    costs.insert(costs.end(), finished.begin() + 1, finished.end());
    if (costs.size() < cases.size()) costs.emplace_back();
  }
  return costs;
}

Baseline::Costs Baseline::process_each(std::span<const Case> cases) {
  Costs costs;
  if (!cases.empty()) run(std::array{write_warm_up(cases.front())});
  for (const Case& subject : cases) {
    const double before = children_cpu_s();
    const bool finished = !run(std::array{write_case(subject)}).empty();
    costs.push_back(finished ? std::optional(children_cpu_s() - before) : std::nullopt);
  }
  return costs;
}

}  // namespace stalemate
