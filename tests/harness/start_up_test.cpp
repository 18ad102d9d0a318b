// What a pool makes sure of before its first job: the environment, the --import files and the control.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "tests/harness/scripts.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

// Sets a variable of this process, which a worker inherits, until the end of the scope.
class InheritedVariable {
 public:
  InheritedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  InheritedVariable(const InheritedVariable&) = delete;
  InheritedVariable& operator=(const InheritedVariable&) = delete;
  ~InheritedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

PoolOptions importing(const std::vector<fs::path>& files) {
  return {.target = {.python = provision_torch(kNewestTorch), .imports = files}, .warm_inductor = false};
}

template <class Error>
testing::AssertionResult is_refused(const PoolOptions& options, std::string_view cause) {
  try {
    const Pool pool(options);
  } catch (const Error& error) {
    return testing::AssertionResult(std::string_view(error.what()).contains(cause)) << error.what();
  }
  return testing::AssertionFailure() << "it started";
}

TEST(StartUp, StockPyTorchHasEveryHookAndNoChangedSetting) {
  for (const std::string_view version : {kNewestTorch, kOldTorch}) {
    const TargetInfo& info = shared_pool(version).info();
    EXPECT_EQ(info.missing_hooks, std::vector<std::string>{}) << version;
    EXPECT_EQ(info.settings, (std::map<std::string, std::string>{})) << version;
  }
  EXPECT_NE(shared_pool().info().build, shared_pool(kOldTorch).info().build);
}

TEST(StartUp, InheritedVariablesHaveNoEffect) {
  const InheritedVariable backends("TORCH_COMPILE_OVERRIDE_BACKENDS", ">=0:eager");
  const InheritedVariable cache("TORCHINDUCTOR_FX_GRAPH_CACHE", "0");
  const InheritedVariable unprefixed("TENSORIFY_PYTHON_SCALARS", "0");
  const InheritedVariable users("MY_BACKEND_LEVEL", "3");
  Pool pool(importing({}));
  // Whoever runs the test may have set others, such as CI.
  EXPECT_THAT(pool.info().ignored_variables,
              testing::IsSupersetOf(
                  {"TENSORIFY_PYTHON_SCALARS", "TORCHINDUCTOR_FX_GRAPH_CACHE", "TORCH_COMPILE_OVERRIDE_BACKENDS"}));
  EXPECT_EQ(pool.info().build, shared_pool().info().build);
  const Observation seen = observe(pool, R"(
step(lambda: torch._inductor.config.fx_graph_cache)
step(lambda: int(torch.compile(lambda x: x + 1, backend=lambda *_: lambda x: [x + 100])(torch.zeros(()))))
step(lambda: int(os.environ["MY_BACKEND_LEVEL"]))
)");
  EXPECT_EQ(repr_at(seen, 0), "True");
  EXPECT_EQ(repr_at(seen, 1), "100");
  EXPECT_EQ(repr_at(seen, 2), "3");
}

TEST(StartUp, SettingsOfAnImportAreRecordedOrUndoneAndALostHookIsNamed) {
  const ScratchFolder folder;
  write_file(folder / "settings.py", R"(
import torch
torch._inductor.config.fx_graph_cache = False
torch._dynamo.config.suppress_errors = True
torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward
)");
  Pool pool(importing({folder / "settings.py"}));
  EXPECT_EQ(pool.info().settings,
            (std::map<std::string, std::string>{{"torch._inductor.config.fx_graph_cache", "False"}}));
  EXPECT_EQ(repr_at(observe(pool, "step(lambda: torch._dynamo.config.suppress_errors)"), 0), "False");
  EXPECT_EQ(pool.info().missing_hooks, std::vector<std::string>{"the start of a backward pass"});
  EXPECT_NE(pool.info().build, shared_pool().info().build);
}

TEST(StartUp, AnImportRunsAsAScriptWouldAndItsFaultIsLeftForTheCases) {
  const ScratchFolder folder;
  write_file(folder / "vendor/__init__.py", "");
  write_file(folder / "vendor/passes.py", "def broken(*args, **kwargs):\n    raise KeyError('broken')\n");
  write_file(folder / "vendor/backend.py", R"(
import argparse, sys, torch._dynamo.backends.common
from . import passes
assert sys.argv == [__file__]
argparse.ArgumentParser().parse_args()
open("tests/CMakeLists.txt").close()
torch._dynamo.backends.common.aot_module_simplified = passes.broken
)");
  Pool pool(importing({folder / "vendor/backend.py"}));
  const Observation seen =
      observe(pool, "step(lambda: torch.compile(lambda x: -x, backend='aot_eager')(torch.ones(1)))");
  EXPECT_EQ(seen.steps.at(0).error.value().type, "KeyError");
  EXPECT_FALSE(fs::exists(folder / "vendor/__pycache__"));
}

TEST(StartUp, AnEditedHeaderOfKernelsChangesWhatTheBuildAndItsPrecompiledHeadersGoBy) {
  const ScratchFolder folder;
  for (const std::string name : {"before", "after"}) {
    fs::create_directories(folder.path() / name / "include/ATen/cpu/vec");
    write_file(folder.path() / name / "include/ATen/cpu/vec/vec.h", name);
  }
  const std::string script = fmt::format(R"(import pathlib, torch
from stalemate_worker.build import header_checksum
folders = [pathlib.Path(torch.__file__).parent, *pathlib.Path({:?}).iterdir()]
assert len({{0, *map(header_checksum, folders)}}) == 4
)",
                                         folder.path().string());
  EXPECT_TRUE(std::holds_alternative<Finished>(shared_pool().run({.scripts = {{{script}}}}).observations.at(0).ending));
}

TEST(StartUp, AnImportThatHangsIsEnded) {
  const ScratchFolder folder;
  write_file(folder / "hangs.py", "import threading\nthreading.Event().wait()\n");
  const InheritedVariable limit("STALEMATE_IMPORT_SECONDS", "1");
  EXPECT_TRUE(is_refused<InputError>(importing({folder / "hangs.py"}), "hangs.py has not finished after 1 s"));
}

TEST(Control, RefusesACompilerThatIsTurnedOff) {
  const ScratchFolder folder;
  write_file(folder / "off.py", "import torch\ntorch.compiler.set_stance('force_eager')\n");
  EXPECT_TRUE(is_refused<TargetError>(importing({folder / "off.py"}), "nothing would be tested"));
}

TEST(Control, NamesAHookThatHasMoved) {
  const ScratchFolder folder;
  write_file(folder / "sitecustomize.py", "import torch\ndel torch.autograd._engine_run_backward\n");
  const PoolOptions options = importing({});
  const InheritedVariable path("PYTHONPATH", folder.path());
  EXPECT_TRUE(is_refused<TargetError>(options, "has no attribute '_engine_run_backward'"));
}

TEST(Control, NamesAFolderThatInductorCannotUse) {
  const ScratchFolder folder;
  PoolOptions options = importing({});
  options.warm_inductor = true;
  {
    write_file(folder / "file", "");
    const InheritedVariable cache("STALEMATE_CACHE", folder / "file/cache");
    EXPECT_TRUE(is_refused<TargetError>(options, "cannot write in the cache folder"));
  }
  fs::create_directory(folder / "a b");
  const InheritedVariable temporary("TMPDIR", folder / "a b");
  EXPECT_TRUE(is_refused<TargetError>(options, "Set TMPDIR to another folder"));
}

}  // namespace
}  // namespace stalemate
