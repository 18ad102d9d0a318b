#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/storage/embedded.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/delivery.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/json_lines.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/pool/availability.hpp"

namespace stalemate {
namespace {

void print_row(std::string_view label, std::string_view text) { fmt::println("{:<15}{}", label, text); }

std::string yes_unless(const std::string& obstacle) { return obstacle.empty() ? "yes" : "no: " + obstacle; }

std::string describe_vector_code(const TargetInfo& target) {
  if (target.vector_isa.empty()) return "none: Inductor generates scalar code only, so vector bugs stay hidden";
  return target.vector_isa + (target.preloads_sleef ? ", with the environment's libsleef preloaded" : "");
}

void print_paths(const TargetInfo& target) {
  std::vector<std::string_view> available;
  for (const Delivery& delivery : all_deliveries()) {
    if (!target.missing_paths.contains(std::string(delivery.name))) available.push_back(delivery.name);
  }
  print_row("Paths", fmt::to_string(fmt::join(available, ", ")));
  for (const auto& [path, reason] : target.missing_paths) print_row("Unavailable", fmt::format("{}: {}", path, reason));
}

void print_target(const TargetInfo& target) {
  print_row("PyTorch", target.torch_version + (target.torch_commit.empty() ? "" : ", commit " + target.torch_commit));
  print_row("Build", target.build);
  for (const auto& [name, value] : target.settings) print_row("Setting", fmt::format("{} = {}", name, value));
  for (const std::string& hook : target.missing_hooks) print_row("Missing", hook);
  print_row("Python", target.python_version);
  print_row("System", fmt::format("{}, {}", target.system, target.cpu));
  print_row("C++ compiler", target.compiler.empty() ? "none" : target.compiler);
  print_row("Vector code", describe_vector_code(target));
  print_row("Triton",
            target.triton.empty() ? "none" : target.triton + (target.interprets_triton() ? ", interpreted" : ""));
  print_row("Line coverage", yes_unless(target.no_coverage));
  print_row("Fast executor", yes_unless(target.no_fast_executor));
  print_row("Backends", fmt::to_string(fmt::join(target.backends, ", ")));
  print_paths(target);
  print_row("Device", target.device);
}

// f(x) = abs(x), on a tensor that fills several vectors and leaves a tail.
Case self_test_case(const CompileOptions& options) {
  const Statement absolute{.results = {"v0"}, .op = "abs", .operands = {Ref{"x0"}}};
  const TensorSpec input{.shape = {37}, .values = {-2.0, -0.5, 1.0, 3.0}};
  return {
      .program = {.main = {.name = Name(kMainFunction), .parameters = {"x0"}, .body = {absolute}, .results = {"v0"}}},
      .options = options,
      .history = {Call{.arguments = {input}}}};
}

Replayed run_self_test(Pool& pool, const Case& subject, Executor executor, std::string_view expected) {
  const CaseResult case_result = run_case(pool, subject, {.executor = executor, .urgent = true});
  pool.check_alive();
  return assess(case_result.judgement, expected);
}

Target with_planted_fault(Target target) {
  for (const EmbeddedFile& fault : self_test_files()) {
    target.imports.push_back(cache_folder() / fault.name);
    write_file(target.imports.back(), fault.text);
  }
  return target;
}

}  // namespace

ExitCode run(const DoctorCommand& command) {
  const Target target = resolve_target(command.target);
  const Case subject = self_test_case(command.target.applied_to({}));
  print_row("Stalemate", STALEMATE_VERSION);
  print_row("Interpreter", target.python.string());

  Pool sound(pool_options(target, command.target.jobs, uses_inductor(subject.options)));
  DoctorLine line{.vectorized = !sound.info().vector_isa.empty(), .target = sound.info()};
  print_target(line.target);
  require_path(line.target, subject.options.path);

  const Replayed control = run_self_test(sound, subject, command.target.executor(), "");
  line.control_agrees = control.outcome == Outcome::as_expected;
  print_row("Control", line.control_agrees ? "agrees on " + route_of(subject.options) : "FAILED: " + control.detail);

  // For one case, a warm-up costs more than it saves.
  Pool faulty(pool_options(with_planted_fault(target), command.target.jobs, /*warm_inductor=*/false));
  // The fault is in Dynamo, which not every path runs.
  const Case compiled =
      self_test_case({.backend = subject.options.path == Path::compile ? subject.options.backend : "eager"});
  const Replayed planted = run_self_test(faulty, compiled, command.target.executor(), name_of(Kind::value));
  line.fault_caught = planted.outcome == Outcome::as_expected;
  print_row("Planted fault", (line.fault_caught ? "caught: " : "MISSED: ") + planted.detail);

  line.healthy = line.control_agrees && line.fault_caught;
  if (command.target.json) print_json(line);
  if (!line.healthy) throw TargetError("the self-test failed, so results from this target cannot be trusted");
  return ExitCode::done;
}

}  // namespace stalemate
