#include "reports/reproducer/reproducer.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "corpus/ir/form.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/run/case_run.hpp"
#include "harness/emitter/source.hpp"
#include "reports/text/scrubber.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/models.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using namespace small_cases;

// Runs each of the files {0} as a program of its own. Forks of a warm worker spare each one seconds of importing.
constexpr std::string_view kDriver = R"(import os, runpy, sys, tempfile
for script in {0}:
    if os.fork() == 0:
        sys.stdout = sys.stderr = open(script + ".out", "w", buffering=1)
        tempfile.tempdir = os.path.dirname(script)
        try:
            try:
                runpy.run_path(script, run_name="__main__")
            except Exception:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        except SystemExit as stop:
            os._exit(stop.code)
        os._exit(0)
    with open(script + ".exit", "w") as file:
        file.write(str(os.waitstatus_to_exitcode(os.wait()[1])))
)";

constexpr std::string_view kBreaksWhileCompiling = R"(import torch
@torch._dynamo.register_backend
def faulty(graph, inputs):
    {}
    return graph
)";

std::vector<Completed> run_scripts(const std::vector<std::string>& scripts) {
  const ScratchFolder folder;
  std::vector<std::string> files;
  for (const std::string& script : scripts) {
    files.push_back(folder / fmt::format("{}.py", files.size()));
    write_file(files.back(), script);
  }
  shared_pool().run({.scripts = {{.parts = {fmt::format(kDriver, files)}}}, .executor = Executor::stock});
  std::vector<Completed> runs;
  runs.reserve(files.size());
  for (const std::string& file : files) {
    runs.push_back({.exit_code = std::stoi(read_file(file + ".exit")), .out = read_file(file + ".out")});
  }
  return runs;
}

bool says_diverges(const Completed& run) { return run.out.starts_with("DIVERGES") || run.out.contains("\nDIVERGES"); }

ReproducerOptions importing(const std::string& text) {
  static const ScratchFolder folder;
  const std::string file = folder / fmt::format("import_{}.py", std::hash<std::string>()(text));
  write_file(file, text);
  return {.imports = {file}};
}

// A backend that runs the graph, and then `fault` on its inputs `xs` and its outputs `ys`.
ReproducerOptions backend_with(std::string_view fault) {
  return importing(fmt::format(R"(import os, torch
from torch._dynamo import register_backend
from torch._inductor.cpu_vec_isa import VecAVX2

@register_backend
def faulty(graph, inputs):
    def run(*xs):
        ys = list(graph(*xs))
        {}
        return ys
    return run
)",
                               fault));
}

struct Planted {
  std::string fault;
  Divergence divergence;
  Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(floats({2, 2}))});
};

std::vector<Planted> planted_faults() {
  const Call call = call_with(trainable(floats({2})));
  const Slot buffer{.name = "s0", .place = Place::buffer, .initial = floats({2})};
  const ElementReport close{.tolerance = {.rtol = 1e-5, .atol = 1e-5}};
  return {
      {"ys[0] = None",
       {.kind = Kind::structure, .property = Property::python_value, .path = "result", .eager = "a tensor"}},
      {"ys[0] = ys[0].double()", {.kind = Kind::dtype, .property = Property::dtype, .path = "result"}},
      {"ys[0] = ys[0][0]", {.kind = Kind::shape, .property = Property::shape, .path = "result"}},
      {"ys[0] = ys[0].to('meta')", {.kind = Kind::device, .property = Property::device, .path = "result"}},
      {"ys[0].requires_grad_()", {.kind = Kind::requires_grad, .property = Property::requires_grad, .path = "result"}},
      {"ys[0] *= 1.001", {.kind = Kind::value, .path = "result", .elements = close}},
      {"xs[0].zero_()", {.kind = Kind::mutation, .path = "args[0]"}},
      {"ys[0] = xs[0]",
       {.kind = Kind::aliasing, .property = Property::shares_memory, .path = "result", .other_path = "args[0]"}},
      {"torch.rand(1)", {.kind = Kind::state_leak, .property = Property::python_value, .path = "knob.torch_rng"}},
      {"torch.set_flush_denormal(True)",
       {.kind = Kind::state_leak, .property = Property::python_value, .path = "knob.flush_denormal"}},
      {"ys[0] = ys[0].mT.contiguous().mT", {.kind = Kind::strides, .property = Property::strides, .path = "result"}},
      {"raise KeyError", {.kind = Kind::exception, .property = Property::raises, .compiled = "KeyError: b"}},
      {"os.kill(os.getpid(), 15)", {.kind = Kind::crash, .property = Property::finishes}},
      {"ys[0].register_hook(torch.neg)",
       {.kind = Kind::gradient, .step = 3, .path = "grad.args[0]"},
       case_of({unary("v0", "neg", "x0")}, {call, Restart{}, call, Backward{.results = {0}}, call})},
      {"xs[0].zero_()",
       {.kind = Kind::mutation, .step = 1, .path = "state.s0"},
       case_of({unary("v0", "neg", "s0")}, {call, call}, {buffer})},
  };
}

TEST(Reproducer, ExitsOneWhileTheBugIsThereAndZeroOnceItIsFixed) {
  std::vector<std::string> scripts;
  for (auto& [fault, divergence, subject] : planted_faults()) {
    subject.options.backend = "faulty";
    scripts.push_back(write_reproducer(subject, divergence, backend_with(fault)));
    scripts.push_back(write_reproducer(subject, divergence, backend_with("pass")));
  }
  const std::vector<Completed> runs = run_scripts(scripts);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const bool is_faulty = index % 2 == 0;
    EXPECT_EQ(runs[index].exit_code, is_faulty ? 1 : 0) << scripts[index] << runs[index].out;
    EXPECT_EQ(says_diverges(runs[index]), is_faulty) << scripts[index] << runs[index].out;
  }
}

TEST(Reproducer, TellsItsBugFromOtherFailuresAndFromErrorsOnBothSides) {
  Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(floats({2}))});
  subject.options.backend = "faulty";
  Case raising = subject;
  raising.history.insert(raising.history.begin(), call_with(None{}));
  const Divergence dtype{.kind = Kind::dtype, .property = Property::dtype, .path = "result"};
  Divergence later_dtype = dtype;
  later_dtype.step = 1;
  const Divergence exception{.kind = Kind::exception, .property = Property::raises, .compiled = "ZeroDivisionError"};
  const Divergence missed{.kind = Kind::missed_error, .property = Property::raises};
  const Divergence hang{.kind = Kind::hang, .property = Property::finishes};
  const ReproducerOptions swallowing = importing("import torch\ntorch.compile = lambda f, **options: lambda x: None");

  const std::vector<Completed> runs = run_scripts({
      write_reproducer(subject, dtype, backend_with("raise KeyError")),
      write_reproducer(subject, exception, backend_with("raise KeyError")),
      write_reproducer(raising, later_dtype, backend_with("ys[0] = ys[0].double()")),
      write_reproducer(raising, missed, backend_with("pass")),
      write_reproducer(raising, missed, swallowing),
      replace_all(write_reproducer(subject, hang, backend_with("while True: pass")), "alarm(180)", "alarm(1)"),
      write_reproducer(subject, hang, backend_with("pass")),
  });
  std::vector<int> exit_codes;
  for (const Completed& run : runs) exit_codes.push_back(run.exit_code);
  EXPECT_EQ(exit_codes, (std::vector{2, 2, 1, 0, 1, 1, 0}));
}

TEST(Reproducer, ShowsAFailureThatFollowsAnErrorOnBothSides) {
  Case subject = case_of({unary("v0", "bad_inverse", "x0")}, {call_with(floats({3}))});
  subject.options.backend = "faulty";
  const Divergence divergence{.kind = Kind::exception, .compiled = "TypeError: not callable"};
  const auto script = [&](std::string_view fault) {
    return write_reproducer(subject, divergence, importing(fmt::format(kBreaksWhileCompiling, fault)));
  };
  const std::vector<Completed> runs = run_scripts({script("torch.ones = None"), script("pass")});
  EXPECT_TRUE(runs[0].exit_code == 1 && says_diverges(runs[0])) << runs[0].out;
  EXPECT_EQ(runs[1].exit_code, 0) << runs[1].out;
}

TEST(Reproducer, UndoesAllThatTheEagerRunOfTheProgramHasSet) {
  // AOTAutograd raises only if the program changes the autocast dtype.
  Case subject = case_of({set_knob_statement({.knob = "autocast", .value = "float16"})}, {call_with(floats({2}))});
  subject.program.main.results = {"x0"};
  subject.options.backend = "aot_eager";
  const Completed run =
      run_scripts({write_reproducer(subject, {.kind = Kind::exception, .compiled = "RuntimeError: b"}, {})}).front();
  EXPECT_TRUE(run.exit_code == 1 && says_diverges(run)) << run.out;
}

TEST(Reproducer, ExitsTwoIfNothingWasCompiled) {
  Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(floats({2}))});
  subject.options.backend = "faulty";
  std::vector<std::string> scripts;
  for (const char* blinding :
       {"config.disable = True", "config.debug_backend_override = '>=0:eager'", "set_stance('force_eager')"}) {
    ReproducerOptions options = backend_with("raise KeyError");
    options.imports.push_back(importing(fmt::format("import torch\ntorch._dynamo.{}", blinding)).imports[0]);
    scripts.push_back(write_comparison(subject, options));
    scripts.push_back(write_reproducer(subject, {.kind = Kind::value, .path = "result"}, options));
    scripts.push_back(write_reproducer(subject, {.kind = Kind::crash}, options));
  }
  const std::string suppressed =
      fmt::format(kBreaksWhileCompiling, "1 / 0") + "torch._dynamo.config.suppress_errors = True";
  scripts.push_back(write_reproducer(subject, {.kind = Kind::value, .path = "result"}, importing(suppressed)));
  subject.options = {.path = Path::jit_trace};
  scripts.push_back(write_comparison(subject, importing("import torch\ntorch.jit._state.disable()")));
  for (const Completed& run : run_scripts(scripts)) {
    EXPECT_TRUE(run.exit_code == 2 && run.out.contains("nothing was compiled")) << run.out;
  }
}

TEST(Reproducer, LoadsTheUsersFilesAndHoldsNoneOfTheirText) {
  const ScratchFolder scratch;
  const std::filesystem::path folder = scratch / "a \"b\"\n\xe9";
  write_file(folder / "vendor/__init__.py", "");
  write_file(folder / "vendor/passes.py", "def spoil(ys): return [y + 100 for y in ys]");
  write_file(folder / "vendor/backend.py", R"(import torch
from . import passes
torch._dynamo.register_backend(lambda graph, _: lambda *xs: passes.spoil(graph(*xs)), name="faulty"))");
  write_file(folder / "layers.py", "import torch\nnorm = torch.nn.BatchNorm1d(1)\ndef act(x): return norm(x).sin()");
  write_file(scratch / "work/size.txt", "2");
  write_file(folder / "net.py",
             "# coding: latin-1\nimport torch, layers\nSECRET = 'caf\xe9'\nassert SECRET == 'caf\\xe9'\n"
             "def Model(x): return layers.act(x), layers.norm.num_batches_tracked\n"
             "def get_inputs(): return [torch.ones(int(open('size.txt').read()), 1)]\n");
  Case subject{.program = {.model = UserModel{.file = "net.py", .name = "Model"}},
               .options = {.backend = "faulty"},
               .history = {Call{}}};
  ReproducerOptions options = reproducer_options(
      subject,
      {.imports = {folder / "vendor/backend.py", folder / "vendor/backend.py"}, .models = {folder / "net.py"}});
  options.folder = scratch / "work";
  const std::string script = write_reproducer(subject, {.kind = Kind::value, .path = "result[0]"}, options);
  subject.options.backend = "eager";
  const std::vector<Completed> runs =
      run_scripts({script, write_reproducer(subject, {.kind = Kind::value, .path = "result[1]"}, options)});
  EXPECT_TRUE(runs[0].exit_code == 1 && says_diverges(runs[0])) << script << runs[0].out;
  EXPECT_EQ(runs[1].exit_code, 0) << "each side has its own state of layers.py\n" << runs[1].out;
  EXPECT_FALSE(script.contains("SECRET") || script.contains("passes")) << script;
  const std::string shared = Scrubber().python(script);
  EXPECT_TRUE(shared.contains(R"("net.py",)") && shared.contains(R"(folder=".")") &&
              !shared.contains(scratch.path().string()))
      << shared;
}

TEST(Reproducer, IsSharedWithoutTheFoldersOfItsImportsHoweverItLoadsThem) {
  const Case subject = load_case("corpus/regressions/mul_by_one_aliases_input.json");
  for (const std::string file : {"backend.py", "odd name.py"}) {
    const ReproducerOptions options{.imports = {"/srv/Acme Secret/" + file}, .folder = "/srv/Secret work"};
    const std::string shared =
        Scrubber().python(write_reproducer(subject, {.kind = Kind::value, .path = "result"}, options));
    EXPECT_TRUE(shared.contains(file) && !shared.contains("Secret")) << shared;
  }
}

struct WrongModel {
  std::string file;
  std::string name;
  std::string wrong;  // A backend.
  std::string right = "other_order";
  std::vector<Step> history = {Call{}};
  std::size_t divergences = 1;  // How many get a script.
};

TEST(Reproducer, OfAModelFailsOnTheWrongBackendAndPassesOnARightOne) {
  const std::vector<Step> trained = {Call{}, Backward{}};
  const std::vector<WrongModel> models = {
      {"holders.py", "objects", "doubled", "eager", {Call{}}, 8},
      {"holders.py", "Remembers", "without_results", "eager"},
      {"holders.py", "special_tensors", "doubled", "eager", {Call{}}, 3},
      {"holders.py", "rare_dtypes", "doubled", "eager", {Call{}}, 4},
      {"holders.py", "Remembers", "doubled", "eager", {Call{}}, 2},
      {"delicate.py", "Autoencoder", "widest_too_large", "aot_eager"},
      {"delicate.py", "Autoencoder", "other_draws_too_large", "other_draws"},
      {"delicate.py", "partly_random", "other_draws_shifted", "other_draws"},
      {"delicate.py", "masked_logits", "wrong_where_unmasked"},
      {"delicate.py", "wide_softmax", "all_zeros"},
      {"delicate.py", "training_step", "high_roots"},
      {"delicate.py", "complex_inverse", "aot_eager", "eager"},
      {"delicate.py", "Policy", "huge_gradients", "other_order", trained},
      {"tanh_net.py", "Model", "nan_gradients", "other_order", trained},
      {"recomputed.py", "drops", "aot_eager", "eager", trained},
  };
  std::vector<std::string> scripts;
  for (const WrongModel& model : models) {
    Case subject{.program = {.model = UserModel{.file = model.file, .name = model.name}},
                 .options = {.backend = model.wrong},
                 .history = model.history};
    const Judgement judgement = run_case(models_pool(kNewestTorch), subject).judgement;
    const std::vector<const Divergence*> divergences = all_divergences(judgement);
    ASSERT_GE(divergences.size(), model.divergences) << model.name;
    for (const Divergence* divergence : divergences | std::views::take(model.divergences)) {
      for (const std::string& backend : {model.wrong, model.right}) {
        subject.options.backend = backend;
        scripts.push_back(
            write_reproducer(subject, *divergence, reproducer_options(subject, models_target(kNewestTorch))));
      }
    }
  }
  const std::vector<Completed> runs = run_scripts(scripts);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    EXPECT_EQ(runs[index].exit_code, index % 2 == 0 ? 1 : 0)
        << scripts[index].substr(scripts[index].find("def run(")) << runs[index].out;
  }
}

TEST(Reproducer, RunsInABareInterpreterWithVectorCodeAndLeavesNothingBehind) {
  Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(floats({2}))});
  subject.options.backend = "faulty";
  ReproducerOptions options = backend_with("ys[0] = ys[0].double() if VecAVX2() else ys[0]");
  options.needs_vector_code = true;
  const ScratchFolder folder;
  const ScratchFolder temporary;
  write_file(folder / "repro.py",
             write_reproducer(subject, {.kind = Kind::dtype, .property = Property::dtype, .path = "result"}, options));
  const std::string command = fmt::format("TMPDIR='{}' '{}' '{}' > '{}'", temporary.path().string(),
                                          provision_torch(kNewestTorch).string(), folder / "repro.py", folder / "out");
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor, concurrency-mt-unsafe)
  EXPECT_EQ(WEXITSTATUS(status), 1);
  EXPECT_EQ(read_file(folder / "out"), "DIVERGES in result: eager gives torch.float32, compiled gives torch.float64\n");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(temporary.path())) {
    EXPECT_TRUE(entry.is_directory()) << entry.path();
  }
}

TEST(Reproducer, StopsAtTheDivergingStepAndHasNoIdleScaffolding) {
  const Case subject =
      case_of({unary("v0", "neg", "x0")}, {call_with(floats({2}, {1.0})), Reset{}, call_with(floats({3}))});
  const std::string script =
      write_reproducer(subject, {.kind = Kind::dtype, .property = Property::dtype, .path = "result"});
  EXPECT_TRUE(
      script.contains("def run(compile):\n    fn = compile(f)\n    x0 = torch.ones(2, dtype=torch.float32)\n    return "
                      "fn(x0).dtype\n\n"))
      << script;
  EXPECT_LE(std::ranges::count(script, '\n'), 23) << script;
}

TEST(Listing, PrintsEachCallOnBothSides) {
  const Case subject = case_of({unary("v0", "neg", "x0")}, {call_with(floats({1})), Restart{}, call_with(floats({2}))});
  const Completed run = run_scripts({write_listing(subject)}).at(0);
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.out,
            "eager, step 0: tensor([-1.])\ncompiled, step 0: tensor([-1.])\n"
            "eager, step 2: tensor([-1., -2.])\ncompiled, step 2: tensor([-1., -2.])\n");
}

}  // namespace
}  // namespace stalemate
