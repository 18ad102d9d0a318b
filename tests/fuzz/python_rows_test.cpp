// Checks every row of general Python against the real interpreter.
#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/python/python_walk.hpp"
#include "fuzz/generation/python_cases.hpp"
#include "harness/emitter/emitter.hpp"
#include "oracles/judge.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

Case sample_of(const PythonRow& row) { return generate_case_for_python_row(std::hash<std::string>{}(row.name), row); }

class PythonRows : public testing::TestWithParam<std::string_view> {};

// Two eager runs differ in their addresses, so a row that shows one would be a false alarm here.
TEST_P(PythonRows, AreValidPythonThatGivesTheSameValuesTwice) {
  constexpr std::size_t kRowsInJob = 100;
  for (const auto rows : all_python_rows() | std::views::chunk(kRowsInJob)) {
    const auto cases = rows | std::views::transform(sample_of) | std::ranges::to<std::vector>();
    const Job job{.scripts = cases | std::views::transform([](const Case& each) { return emit_eager(each); }) |
                             std::ranges::to<std::vector>(),
                  .clean_process = true};
    std::future<JobResult> first = shared_pool(GetParam()).submit(job);
    const JobResult again = shared_pool(GetParam()).submit(job).get();
    for (const auto& [row, subject, one, other] :
         std::views::zip(rows, cases, first.get().observations, again.observations)) {
      SCOPED_TRACE(row.name);
      const auto* error = std::get_if<RaisedError>(&one.ending);
      ASSERT_TRUE(std::holds_alternative<Finished>(one.ending)) << (error != nullptr ? error->message : "");
      for (const Leaf& leaf : one.steps.at(0).values | std::views::values) {
        const auto* python = std::get_if<PythonData>(&leaf);
        EXPECT_TRUE(python == nullptr || python->repr != "'NameError'" || row.is(RowFlag::rare));
      }
      EXPECT_EQ(main_divergence(judge(subject, one, other, {})), nullptr);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Versions, PythonRows, testing::Values(kOldTorch, kNewestTorch));

// What Python's audit hook hears of the world outside while these scripts run. They are run once before, for their
// imports.
std::string outside_events(const std::vector<std::string>& scripts) {
  std::string source = R"(import contextlib, sys, unittest.mock
def run_all():
    for script in scripts:
        exec(script, {"__name__": __name__, "observe": unittest.mock.MagicMock(side_effect=lambda _: contextlib.suppress(Exception))})
scripts = []
)";
  for (const std::string& script : scripts) source += fmt::format("scripts.append(r'''{}\n''')\n", script);
  source += R"(run_all()
heard = set()
outside = ("open", "os.", "subprocess.", "socket.", "ctypes.", "shutil.", "import", "marshal.", "pickle.", "code.")
sys.addaudithook(lambda event, _: event.startswith(outside) and heard.add(event))
with observe(0):
    run_all()
observe.record({"result": " ".join(sorted(heard))})
)";
  const JobResult result = shared_pool().submit({.scripts = {{{source}}}, .clean_process = true}).get();
  const Observation& run = result.observations.at(0);
  if (run.steps.empty() || run.steps.front().error) return "the scripts failed";
  return std::get<PythonData>(run.steps.front().values.at("result")).repr;
}

TEST(PythonSandbox, LetsNoRowTouchAFileAProcessOrAModule) {
  std::vector<std::string> scripts;
  for (const PythonRow& row : all_python_rows()) scripts.push_back(emit_eager(sample_of(row)).parts.at(0));
  EXPECT_EQ(outside_events(scripts), "''");
  EXPECT_EQ(outside_events({"open('/dev/null').close()"}), "'open'");
}

}  // namespace
}  // namespace stalemate
