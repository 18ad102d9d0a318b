#include "tests/bench/speed_baseline.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <string>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/files.hpp"
#include "harness/emitter.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

void run_command(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t pid = 0;
  if (posix_spawnp(&pid, words[0], &actions, nullptr, words.data(), environ) == 0) waitpid(pid, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);
}

}  // namespace

double used_cpu_s(int who) {
  rusage usage{};
  getrusage(who, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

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

  std::vector<std::string> command = {"env", "TMPDIR=" + headers.string(),
                                      "TORCHINDUCTOR_CACHE_DIR=" + (scratch_ / "inductor"),
                                      "TORCHINDUCTOR_COMPILE_THREADS=1", "OMP_WAIT_POLICY=passive"};
  // Without it, conda-forge's builds generate scalar code, which is cheaper to compile.
  const fs::path sleef = python_.parent_path().parent_path() / "lib" / "libsleef.so";
  if (fs::exists(sleef)) command.push_back("LD_PRELOAD=" + sleef.string());
  command.insert(command.end(), {python_, SPEED_BASELINE_SCRIPT, scratch_ / "knob_reset.py", results});
  command.insert(command.end(), cases.begin(), cases.end());
  run_command(std::move(command), scratch_ / "log");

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
    const double before = used_cpu_s(RUSAGE_CHILDREN);
    const bool finished = !run(std::array{write_case(subject)}).empty();
    costs.push_back(finished ? std::optional(used_cpu_s(RUSAGE_CHILDREN) - before) : std::nullopt);
  }
  return costs;
}

}  // namespace stalemate
