#include "reports/reproducer/line_wrapping.hpp"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "fuzz/generation/generator.hpp"
#include "harness/emitter/emitter.hpp"
#include "reports/reproducer/reproducer.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

std::string longest_line(std::string_view script) {
  const auto line = std::ranges::max(std::views::split(script, '\n'), {}, std::ranges::size);
  return {line.begin(), line.end()};
}

TEST(LineWrapping, LeavesNoLongLineInTheScriptOfAnyKnownIssue) {
  for (const std::string& name : regression_names()) {
    const std::string longest = longest_line(write_comparison(regression(name), {}));
    EXPECT_LE(longest.size(), kReproducerColumns) << name << ": " << longest;
  }
}

TEST(LineWrapping, ChangesNothingThatPythonReads) {
  const std::string words = fmt::to_string(fmt::join(std::views::repeat("a, (b) # {x} \\\\", 12), " "));
  std::vector<std::string> scripts = {fmt::format("print(f\"{0}\", '{0}', (1,))  # {0}\n", words),
                                      fmt::format("f(\"\\\"\", [k for k in ({},) if k], lambda j, k: j + k)\n",
                                                  fmt::join(std::views::iota(0, 60), ", "))};
  for (std::uint64_t seed = 0; seed < 100; ++seed)
    scripts.push_back(emit_eager(generate_case(seed, {.backend = seed % 2 == 0 ? "eager" : "inductor"})).parts.front());

  const ScratchFolder folder;
  std::string check = "import ast, pathlib\ntree = lambda file: ast.dump(ast.parse(pathlib.Path(file).read_text()))\n";
  for (const auto& [index, script] : std::views::enumerate(scripts)) {
    const std::string file = folder / std::to_string(index);
    write_file(file, script);
    write_file(file + ".wrapped", wrapped_python(script));
    check += fmt::format("assert tree({0:?}) == tree({0:?} + '.wrapped'), {1}\n", file, index);
  }
  EXPECT_NE(wrapped_python(scripts.front()), scripts.front());
  const JobResult result = shared_pool().run({.scripts = {{.parts = {check}}}});
  const auto* error = std::get_if<RaisedError>(&result.observations.front().ending);
  EXPECT_TRUE(std::holds_alternative<Finished>(result.observations.front().ending))
      << (error != nullptr ? error->message : "");
}

TEST(LineWrapping, KeepsAPathWhole) {
  const std::string path = fmt::format("\"/home/{}\"", fmt::join(std::views::repeat("my files", 20), " "));
  EXPECT_TRUE(wrapped_python(fmt::format("load({})\n", path)).contains(path));
}

}  // namespace
}  // namespace stalemate
