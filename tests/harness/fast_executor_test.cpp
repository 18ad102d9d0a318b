#include <set>

#include <gtest/gtest.h>

#include "tests/harness/scripts.hpp"
#include "tests/support/observations.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// Records the batch libraries that this process has loaded.
constexpr std::string_view kShowLibraries = R"(
step(lambda: sorted({line.split("/")[-1].strip() for line in open("/proc/self/maps") if "/batch-" in line}))
)";

Observation expect_fast_equals_stock(std::string_view body) {
  auto stock = shared_pool().submit(job_of(body, Executor::stock));
  const Observation fast = observe(shared_pool(), body);
  EXPECT_TRUE(std::holds_alternative<Finished>(fast.ending));
  EXPECT_EQ(first_difference(fast, stock.get().observations[0]), "");
  return fast;
}

TEST(FastExecutor, TwentyJobsInFlightShareBuildsAndGetTheirOwnKernels) {
  std::vector<std::future<JobResult>> jobs;
  for (int factor = 0; factor < 20; ++factor) {
    Job job = job_of(
        fmt::format("step(lambda: torch.compile(lambda x: x * {} + 1)(torch.ones(3))){}", factor, kShowLibraries));
    job.clean_process = true;
    jobs.push_back(shared_pool().submit(job));
  }
  std::set<std::string> libraries;
  for (std::size_t factor = 0; factor < jobs.size(); ++factor) {
    const Observation seen = jobs[factor].get().observations[0];
    EXPECT_TRUE(seen.steps.at(0).ran_compiled_code);
    EXPECT_EQ(floats_of(tensor_at(seen, 0)), std::vector<float>(3, static_cast<float>(factor + 1)));
    libraries.insert(repr_at(seen, 1, "result[0]"));
  }
  EXPECT_LT(libraries.size(), jobs.size());
}

TEST(FastExecutor, BuildsIdenticalKernelsOnce) {
  Job job = job_of(fmt::format("step(lambda: torch.compile(lambda x: x - 77)(torch.ones(3))){}", kShowLibraries));
  job.clean_process = true;
  const std::string first = repr_at(shared_pool().run(job).observations[0], 1, "result[0]");
  EXPECT_EQ(repr_at(shared_pool().run(job).observations[0], 1, "result[0]"), first);
}

TEST(FastExecutor, EqualsStockWithDynamicSizesBackwardAndAKernelThatThrows) {
  const Observation seen = expect_fast_equals_stock(R"(
compiled = torch.compile(lambda x, index: (x.sin().sum(), x.detach()[index]), dynamic=True)
x = torch.linspace(-3, 3, 37, requires_grad=True)
step(lambda: compiled(x, torch.tensor([1, 2])))
step(lambda: (compiled(x, torch.tensor([1, 2]))[0].backward(), x.grad))
step(lambda: compiled(x, torch.tensor([1, 99])))
)");
  EXPECT_EQ(tensor_at(seen, 1, "result[1]").shape, Ints{37});
  EXPECT_TRUE(seen.steps.at(2).error->message.contains("index out of bounds"));
}

// The option has reverted by the time that the kernel is first called.
TEST(FastExecutor, BuildsWithTheCommandOfTheMomentWhenInductorAsked) {
  const Observation seen = expect_fast_equals_stock(R"(
from torch._inductor.codecache import CppPythonBindingsCodeCache
source = '''#include <torch/csrc/inductor/cpp_prefix.h>
extern "C" void kernel(float* out) { out[0] = INDUCTOR_USE_VECTOR_TYPES(); }'''
def load(simdlen):
    with torch._inductor.config.patch({"cpp.simdlen": simdlen}):
        return CppPythonBindingsCodeCache.load_pybinding(["float*"], source)
kernels, out = [load(1), load(None)], torch.full((2,), 9.0)
step(lambda: (kernels[0](out[0:]), kernels[1](out[1:]), out))
step(lambda: torch.compile(lambda x: x.exp().sum(), options={"cpp.simdlen": 1})(torch.linspace(0, 1, 37)))
)");
  EXPECT_EQ(floats_of(tensor_at(seen, 0, "result[2]")), (std::vector<float>{0, 1}));
}

TEST(FastExecutor, SimplifiesIndicesAsStockDoes) {
  const Observation seen = expect_fast_equals_stock(R"(
import random, sympy
from torch.utils._sympy.functions import FloorDiv
x, y, z = sympy.symbols("x y z", integer=True, nonnegative=True)
terms = [1, 1, x, x, y, y, z, z, x * y, FloorDiv(x, 4)]
scales = [-8, -1, 1, 4, 8, 37]
indices = [sympy.Add(*(random.choice(scales) * term for term in random.sample(terms, 3))) for _ in range(40)]
step(lambda: [sympy.srepr(sympy.simplify(index)) for index in indices])
)");
  EXPECT_EQ(repr_at(seen, 0), "40");
}

TEST(FastExecutor, ACompileErrorSurfacesAsOnStockAndSparesItsBatch) {
  auto innocent = shared_pool().submit(job_of("step(lambda: torch.compile(lambda x: x + 55)(torch.ones(1)))"));
  const Observation seen = expect_fast_equals_stock(R"(
from unittest import mock
from torch._inductor.codegen.cpp import CppOverrides
with mock.patch.object(CppOverrides, "neg", staticmethod(lambda x: f'no_such_function({x})')):
    step(lambda: torch.compile(lambda x: -x)(torch.ones(1)))
step(lambda: 1)
)");
  EXPECT_EQ(seen.steps.at(0).error->type, "CppCompileError");
  EXPECT_TRUE(seen.steps.at(0).error->message.starts_with("C++ compile error: "));
  EXPECT_TRUE(seen.steps.at(0).error->message.contains("no_such_function"));
  EXPECT_FALSE(seen.steps.at(0).ran_compiled_code);
  EXPECT_EQ(floats_of(tensor_at(innocent.get().observations[0], 0)), std::vector<float>{56});
}

}  // namespace
}  // namespace stalemate
