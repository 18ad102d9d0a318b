// Finding the release that brought a bug in, and the one that fixed it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/versions/bisection.hpp"
#include "fuzz/versions/bug_trial.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// A real bug on the `eager` backend, which the newest version has fixed.
constexpr const char* kBugOfOldTorch = "corpus/regressions/function_defaults.json";

// `versions` has "b" for bad, "g" for good and "s" for skipped. The newest is tried first.
std::optional<BugSpan> span_in(std::string_view versions, std::size_t most_trials) {
  const auto order =
      std::views::iota(std::size_t{0}, versions.size()) | std::views::reverse | std::ranges::to<std::vector>();
  std::multiset<std::size_t> tried;
  auto span = bisect_versions(order, [&](std::size_t place) {
    tried.insert(place);
    EXPECT_EQ(tried.count(place), 1U);
    return static_cast<TrialOutcome>(std::string_view("bgs").find(versions[place]));
  });
  EXPECT_LE(tried.size(), most_trials) << versions;
  return span;
}

TEST(Bisection, HalvesBothSidesAndNeverTakesASkippedVersionForAGoodOne) {
  const BugSpan span = span_in("gggggggssbbbbbbsg", 9).value();
  EXPECT_EQ(std::tuple(span.last_good, span.first_bad, span.last_bad, span.first_fixed), std::tuple(6U, 9U, 14U, 16U));
  const BugSpan old = span_in("sssb", 4).value();
  EXPECT_EQ(old.first_bad, 3U);
  EXPECT_FALSE(old.last_good || old.first_fixed);
  EXPECT_FALSE(span_in("gsg", 3));
}

TEST(SlowBisect, NamesTheFixPutsItInTheDraftAndServesGit) {
  const ScratchFolder folder;
  const std::string old(kOldTorch);
  const Completed reduced = run_stalemate({"reduce", kBugOfOldTorch, "--torch", old, "--out", folder.path()});
  ASSERT_EQ(reduced.exit_code, 0) << reduced.err;
  const std::filesystem::path finding =
      finding_folder(folder.path(), load_findings(folder.path()).reports.at(0).finding);

  const Completed run =
      run_stalemate({"bisect", finding, "--torch", std::string(kNewestTorch), "--torch", old, "--json"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const auto line = nlohmann::json::parse(run.last_line());
  EXPECT_EQ(line["first_bad"], old);
  EXPECT_EQ(line["first_fixed"], kNewestTorch);
  EXPECT_TRUE(line["last_good"].is_null());
  EXPECT_THAT(read_file(finding / "issue.md"), testing::HasSubstr("It is fixed in 2.14.1."));

  EXPECT_EQ(run_stalemate({"bisect", finding, "--git", "--torch", old}).exit_code, 1);
  EXPECT_EQ(run_stalemate({"bisect", finding, "--git", "--python", folder / "not built"}).exit_code, 125);
  EXPECT_EQ(run_stalemate({"bisect", folder / "missing.json", "--git", "--torch", old}).exit_code, 128);

  // A release on which the worker does not start gets the reproducer, which must give the same answers.
  const FindingReport report = load_finding(finding);
  const BugTrial trial(report.reduced, report.finding);
  EXPECT_EQ(trial.in_bare_interpreter({.python = provision_torch(kOldTorch)}).outcome, TrialOutcome::diverges);
  EXPECT_EQ(trial.in_bare_interpreter({.python = provision_torch(kNewestTorch)}).outcome, TrialOutcome::agrees);
}

}  // namespace
}  // namespace stalemate
