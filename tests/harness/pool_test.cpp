#include "harness/pool/pool.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>
#include <thread>

#include <gtest/gtest.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "tests/harness/scripts.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

template <class Kind>
bool ended(const Observation& observation) {
  return std::holds_alternative<Kind>(observation.ending);
}

void expect_pool_works() { EXPECT_EQ(repr_at(observe(shared_pool(), "step(lambda: 6 * 7)"), 0), "42"); }

TEST(Pool, DescribesItsTarget) {
  const TargetInfo& info = shared_pool().info();
  EXPECT_EQ(info.torch_version, kNewestTorch);
  EXPECT_NE(info.vector_isa, "");
  EXPECT_NE(info.compiler, "");
  EXPECT_EQ(info.no_fast_executor, "");
  EXPECT_TRUE(std::ranges::contains(info.backends, "aot_eager"));
  EXPECT_GT(shared_pool().cpu_s(), 1);
}

TEST(Pool, FlattensValuesAndKeepsTheirLayout) {
  const Observation seen = observe(shared_pool(), R"(
x = torch.arange(6.0).reshape(2, 3)
z = torch.tensor([1 + 2j]).conj()
step(lambda: (x, {"t": x.t()[1:]}, z, torch.empty(0), 2.5))
)");
  ASSERT_TRUE(ended<Finished>(seen));
  EXPECT_EQ(repr_at(seen, 0), "5");
  const TensorData& view = tensor_at(seen, 0, R"(result[1]["t"])");
  EXPECT_EQ(floats_of(view), (std::vector<float>{1, 4, 2, 5}));
  EXPECT_EQ(view.strides, (Ints{1, 3}));
  EXPECT_EQ(view.offset, 1);
  EXPECT_EQ(view.storage, tensor_at(seen, 0, "result[0]").storage);
  EXPECT_NE(view.storage, tensor_at(seen, 0, "result[2]").storage);
  EXPECT_EQ(floats_of(tensor_at(seen, 0, "result[2]")), (std::vector<float>{1, -2}));
  EXPECT_EQ(tensor_at(seen, 0, "result[3]").storage, 0);
  EXPECT_EQ(repr_at(seen, 0, "result[4]"), "2.5");
}

TEST(Pool, AnErrorEndsItsStepInsideAndItsScriptOutside) {
  Job job = job_of("step(lambda: 1 / 0)\nstep(lambda: 1)\nraise KeyError('outside')");
  job.scripts.push_back({.parts = {part_of("step(lambda: 2)")}});
  const JobResult result = shared_pool().run(job);
  EXPECT_EQ(result.observations[0].steps.at(0).error->type, "ZeroDivisionError");
  EXPECT_EQ(repr_at(result.observations[0], 1), "1");
  EXPECT_EQ(std::get<RaisedError>(result.observations[0].ending).type, "KeyError");
  EXPECT_EQ(repr_at(result.observations[1], 0), "2");
}

TEST(Pool, WitnessesCompiledCode) {
  const Observation seen = observe(shared_pool(), R"(
def pick(x, index):
    return x[index] * 2
compiled = torch.compile(pick, backend="aot_eager")
x = torch.ones(3, requires_grad=True)
step(lambda: compiled(x, torch.tensor([1])))
step(lambda: compiled(x, torch.tensor([7])))
step(lambda: pick(x, 0))
held = []
step(lambda: held.append(compiled(x, torch.tensor([1, 2]))))
step(lambda: held[0].sum().backward())
step(lambda: torch.compile(lambda: 1, backend="eager")())
)");
  std::vector<bool> witnessed;
  for (const StepObservation& step : seen.steps) witnessed.push_back(step.ran_compiled_code);
  ASSERT_EQ(witnessed, (std::vector{true, true, false, true, true, false}));
  EXPECT_EQ(seen.steps[0].counters.at("stats.unique_graphs"), 1);
  EXPECT_EQ(seen.steps[1].error->type, "IndexError");
  EXPECT_FALSE(seen.steps[1].counters.contains("stats.unique_graphs"));
  EXPECT_TRUE(seen.steps[3].recompile_reasons.at(0).contains("size mismatch"));
}

TEST(Pool, NamesTheInnermostCauseOfACompilerError) {
  const Observation seen = observe(shared_pool(), R"(
def backend(graph, inputs):
    return torch.nn.functional.dropout(inputs[0], p=2)
step(lambda: torch.compile(lambda x: x + 1, backend=backend)(torch.ones(1)))
)");
  EXPECT_EQ(seen.steps.at(0).error->type, "ValueError");
  EXPECT_EQ(seen.steps.at(0).error->where, "nn/functional.py:dropout");
  EXPECT_FALSE(seen.steps.at(0).ran_compiled_code);
}

TEST(Pool, PlacesAnEndlessRecursionWhereItsCycleBegins) {
  const Observation seen = observe(shared_pool(), R"(
module = torch.nn.Module()
module.add_module("itself", module)
def recurse(depth):
    return recurse(depth - 1) if depth else module.apply(id)
for depth in range(3):
    step(lambda: recurse(depth))
)");
  ASSERT_EQ(seen.steps.size(), 3);
  for (const auto& step : seen.steps) EXPECT_EQ(step.error->where, "nn/modules/module.py:apply");
}

constexpr std::string_view kShowState = R"(
step(lambda: repr((torch.get_default_dtype(), torch.is_grad_enabled(), torch.is_inference_mode_enabled(),
    torch.get_num_threads(), torch._inductor.config.cpp.simdlen, torch._dynamo.config.recompile_limit,
    torch._functorch.config.activation_memory_budget, torch.rand(1).item(), hasattr(torch.ops.mine, "twice"))))
step(os.getpid)
)";

Job state_around(std::string_view disturbance) {
  return {.scripts = {{{part_of(kShowState)}}, {{part_of(disturbance)}}, {{part_of(kShowState)}}}};
}

TEST(Pool, ResetsKnobsAndSettingsWithinOneProcess) {
  Job job = state_around(R"(
torch.set_default_dtype(torch.float64)
torch.set_grad_enabled(False)
torch._inductor.config.cpp.simdlen = 1
torch._dynamo.config.recompile_limit = 2
torch._functorch.config.activation_memory_budget = 0.5
torch.rand(9)
@torch.library.custom_op("mine::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x
)");
  job.clean_process = true;
  const auto seen = shared_pool().run(job).observations;
  EXPECT_TRUE(ended<Finished>(seen[1]));
  EXPECT_EQ(repr_at(seen[0], 0), repr_at(seen[2], 0));
  EXPECT_EQ(repr_at(seen[0], 1), repr_at(seen[2], 1));
}

TEST(Pool, ReplacesAChildThatItCannotReset) {
  const auto seen =
      shared_pool().run(state_around("torch.held = torch.inference_mode()\ntorch.held.__enter__()")).observations;
  EXPECT_EQ(repr_at(seen[0], 0), repr_at(seen[2], 0));
  EXPECT_NE(repr_at(seen[0], 1), repr_at(seen[2], 1));
}

TEST(Pool, ACleanProcessRunsOneJobOnly) {
  Job patching = job_of("step(lambda: hasattr(torch, 'mark'))\ntorch.mark = 1");
  patching.clean_process = true;
  EXPECT_EQ(repr_at(shared_pool().run(patching).observations[0], 0), "False");
  EXPECT_EQ(repr_at(shared_pool().run(patching).observations[0], 0), "False");
  EXPECT_EQ(repr_at(observe(shared_pool(), "step(lambda: hasattr(torch, 'mark'))"), 0), "False");
}

TEST(Pool, GraphCachesSurviveARestartAndReachNoOtherScript) {
  const std::string part = part_of(R"(
step(lambda: torch.compile(lambda x: x @ x)(torch.ones(2, 2)))
step(os.getpid)
)");
  const auto seen = shared_pool().run({.scripts = {{{part, part}}, {{part}}}}).observations;
  ASSERT_EQ(seen[0].steps.size(), 4);
  EXPECT_TRUE(seen[0].steps[0].counters.contains("inductor.fxgraph_cache_miss"));
  EXPECT_TRUE(seen[0].steps[2].counters.contains("inductor.fxgraph_cache_hit"));
  EXPECT_NE(repr_at(seen[0], 1), repr_at(seen[0], 3));
  EXPECT_TRUE(seen[1].steps.at(0).counters.contains("inductor.fxgraph_cache_miss"));
}

TEST(Pool, ACrashKeepsEarlierStepsAndNamesItsOwn) {
  Job job = job_of("import ctypes\nstep(lambda: 1)\nprint('last words')\nstep(lambda: ctypes.string_at(1, 8))");
  job.scripts.push_back(job.scripts[0]);
  const auto seen = shared_pool().run(job).observations;
  EXPECT_EQ(repr_at(seen[0], 0), "1");
  EXPECT_EQ(seen[0].unfinished_step, 1);
  EXPECT_TRUE(ended<NotRun>(seen[1]));
  EXPECT_EQ(std::get<Crashed>(seen[0].ending).cause, "SIGSEGV");
  EXPECT_EQ(std::get<Crashed>(seen[0].ending).output, "last words");
  EXPECT_EQ(std::get<Crashed>(observe(shared_pool(), "step(lambda: os._exit(3))").ending).cause, "exit 3");
  expect_pool_works();
}

TEST(Pool, AHangEndsItsJobAlone) {
  Job job = job_of("step(lambda: 1)\nstep(lambda: time.sleep(1000))");
  job.time_limit = 1s;
  auto hanging = shared_pool().submit(job);
  expect_pool_works();
  const Observation seen = hanging.get().observations[0];
  EXPECT_TRUE(ended<TimedOut>(seen));
  EXPECT_EQ(seen.unfinished_step, 1);
}

TEST(Pool, ARunawayAllocationEndsItsJobAlone) {
  for (const std::string_view allocation : {"[torch.empty(1 << 26) for _ in range(100)]", "bytes(1 << 34)"}) {
    const Observation seen = observe(shared_pool(), fmt::format("step(lambda: len({}))", allocation));
    EXPECT_TRUE(ended<OutOfMemory>(seen)) << allocation;
    EXPECT_EQ(seen.unfinished_step, 0);
  }
  expect_pool_works();
}

TEST(Pool, AnUrgentJobOvertakesTheQueue) {
  std::vector<std::future<JobResult>> queued;
  constexpr std::string_view kClock = "step(time.monotonic_ns)\ntime.sleep(0.1)";
  for (int index = 0; index < 10; ++index) queued.push_back(shared_pool().submit(job_of(kClock)));
  Job urgent = job_of(kClock);
  urgent.urgent = true;
  const auto started = [](const JobResult& result) { return std::stoll(repr_at(result.observations[0], 0)); };
  const auto urgent_start = started(shared_pool().run(urgent));
  std::vector<long long> starts;
  for (auto& job : queued) starts.push_back(started(job.get()));
  EXPECT_LT(urgent_start, starts.back());
}

// One pool serves all of these, because starting it is the costly part.
TEST(Pool, ImportsCoverageAndCancellation) {
  const ScratchFolder scratch;
  const fs::path import = scratch / "import.py";
  write_file(import, R"(
import torch
from torch._dynamo.backends import debugging
torch._dynamo.register_backend(lambda graph, inputs: graph.forward, name="imported")
debugging.boxed_nop = lambda *args, **kwargs: 1 / 0  # Breaks the warm-up.
)");
  Pool pool({.target = {.python = provision_torch(kNewestTorch), .imports = {import}},
             .warm_inductor = false,
             .coverage = true});
  EXPECT_TRUE(std::ranges::contains(pool.info().backends, "imported"));

  Job job = job_of(R"(step(lambda: torch.compile(lambda x: {"a": x.flip(0)}, backend="imported")(torch.ones(2))))");
  job.coverage = true;
  job.clean_process = true;
  const JobResult first = pool.run(job);
  const JobResult second = pool.run(job);
  EXPECT_TRUE(first.observations[0].steps.at(0).ran_compiled_code);
  EXPECT_FALSE(first.lines.empty());
  EXPECT_EQ(std::set(first.lines.begin(), first.lines.end()), std::set(second.lines.begin(), second.lines.end()));
  EXPECT_GT(first.cpu_s, 0);

  auto running = pool.submit(job_of("time.sleep(1000)"));
  auto queued = pool.submit(job_of("step(lambda: 1)"));
  pool.cancel();
  EXPECT_TRUE(ended<NotRun>(running.get().observations[0]));
  EXPECT_TRUE(ended<NotRun>(queued.get().observations[0]));
  EXPECT_TRUE(ended<NotRun>(observe(pool, "step(lambda: 1)")));
  EXPECT_NO_THROW(pool.check_alive());
}

TEST(Pool, RefusesWhatIsNoTarget) {
  EXPECT_THROW(Pool({.target = {.python = "/no/such/python"}}), TargetError);
  EXPECT_THROW(Pool({.target = {.python = "/bin/true"}}), TargetError);
  EXPECT_THROW(Pool({.target = {.python = provision_torch(kNewestTorch), .imports = {"/no/such.py"}}}), InputError);

  const ScratchFolder scratch;
  const fs::path bare = scratch / "python";
  write_file(bare, fmt::format("#!/bin/sh\nexec '{}' -S \"$@\"\n", provision_torch(kNewestTorch).string()));
  fs::permissions(bare, fs::perms::owner_all);
  try {
    const Pool pool({.target = {.python = bare}});
    ADD_FAILURE() << "an interpreter without torch was accepted";
  } catch (const TargetError& error) {
    EXPECT_TRUE(std::string_view(error.what()).contains("cannot import torch")) << error.what();
  }
}

// Starts a job that has a process of its own, as a compiler would be, lists what must go, and dies.
[[noreturn]] void die_with_a_busy_pool(const fs::path& list) {
  Pool pool({.target = {.python = provision_torch(kNewestTorch)}, .warm_inductor = false});
  const auto job = pool.submit(job_of(fmt::format(R"(
import pathlib, subprocess
compiler = subprocess.Popen(["sleep", "1000"])
places = [f"/proc/{{pid}}" for pid in (compiler.pid, os.getpid(), os.getppid())] + [os.getcwd()]
pathlib.Path("draft").write_text("\n".join(places))
os.rename("draft", "{}")
time.sleep(1000)
)",
                                                  list.string())));
  while (!fs::exists(list) && job.wait_for(20ms) == std::future_status::timeout) {
  }
  raise(SIGKILL);
  std::abort();
}

TEST(Pool, NothingOutlivesAKilledProgram) {
  // The statement runs in a new process, which finds the list's name in its environment.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("STALEMATE_TEST_LIST", fmt::format("{}stalemate-list-{}", testing::TempDir(), getpid()).c_str(), 0);
  const fs::path list = std::getenv("STALEMATE_TEST_LIST");
  ASSERT_EXIT(die_with_a_busy_pool(list), testing::KilledBySignal(SIGKILL), "");

  std::istringstream places(read_file(list));
  fs::remove(list);
  int checked = 0;
  for (std::string place; std::getline(places, place); ++checked) {
    for (int tries = 0; tries < 200 && fs::exists(place); ++tries) std::this_thread::sleep_for(50ms);
    EXPECT_FALSE(fs::exists(place)) << place;
  }
  EXPECT_EQ(checked, 4);
}

}  // namespace
}  // namespace stalemate
