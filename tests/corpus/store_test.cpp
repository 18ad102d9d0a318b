#include "corpus/storage/store.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/stored_cases.hpp"

namespace stalemate {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_in(const Collection& collection, const ScratchFolder& root) {
  std::vector<std::string> files;
  files.reserve(collection.cases.size());
  for (const StoredCase& stored : collection.cases) files.push_back(stored.file.lexically_relative(root.path()));
  return files;
}

TEST(Store, FindsEachCaseOnceAndNothingElse) {
  const ScratchFolder root;
  const std::vector<std::string> cases = {"a é.json", "nested/b.json", "out/corpus/c.json", "out/findings/d/case.json"};
  for (const std::string& file : cases) write_file(root / file, print_case(unary_case("abs")));
  for (const char* other : {"notes.txt", ".draft.json", "out/summary.json", "out/findings/d/finding.json"}) {
    write_file(root / other, "{}");
  }
  fs::create_directory_symlink(root.path(), root / "nested/cycle");

  const Collection collection = collect_cases(std::vector<fs::path>{root.path(), root / "nested/b.json"});
  EXPECT_EQ(files_in(collection, root), cases);
  EXPECT_TRUE(collection.problems.empty());
}

TEST(Store, ReportsABadFileAndLoadsTheRest) {
  const ScratchFolder root;
  write_file(root / "a.json", "{\"format\": 1,");
  write_file(root / "b.json", print_case(unary_case("abs")));

  const Collection collection = collect_cases(std::vector<fs::path>{root.path(), root / "missing.json"});
  EXPECT_EQ(files_in(collection, root), std::vector<std::string>{"b.json"});
  ASSERT_EQ(collection.problems.size(), 2U);
  EXPECT_TRUE(collection.problems[0].message.starts_with(root / "a.json: at line 1, column 14"));
  EXPECT_TRUE(collection.problems[1].message.contains("missing.json: No such file"));
}

TEST(Store, TheBinaryHoldsTheKnownIssuesOfTheCheckout) {
  const Collection checkout = collect_cases(std::vector<fs::path>{"corpus/regressions"});
  for (const Unreadable& problem : checkout.problems) ADD_FAILURE() << problem.message;
  const auto issues =
      std::ranges::count_if(checkout.cases, [](const StoredCase& stored) { return stored.subject.issue.has_value(); });
  EXPECT_GT(issues, 0);
  EXPECT_EQ(std::ssize(shipped_known_issues()), issues);
}

TEST(Versions, CompareByTheirLeadingNumbers) {
  EXPECT_TRUE(std::is_lt(compare_versions("2.9.1", "2.10.0")));
  EXPECT_TRUE(std::is_eq(compare_versions("2.14.1+cpu", "2.14.1")));
  EXPECT_TRUE(std::is_eq(compare_versions("2.15.0a0+git1a2b", "2.15")));
  EXPECT_TRUE(std::is_gt(compare_versions("2.15.0.dev2026", "2.14.1")));
}

TEST(Versions, AReleaseIsNumbersAndDotsAlone) {
  for (const char* text : {"2", "2.14", "2.14.1"}) EXPECT_TRUE(is_release(text)) << text;
  for (const char* text : {"", ".", "2.", "2..1", "2.14.1.0", "-2", "2.14.1+cpu", "../2", "99999999999"}) {
    EXPECT_FALSE(is_release(text)) << text;
  }
}

TEST(Expectations, TheFirstThatCoversAVersionApplies) {
  const Case subject{.expectations = {{.since = "2.10.0", .until = "2.13.0", .diverges = "dtype"},
                                      {.since = "2.12.0", .diverges = "value"}}};
  EXPECT_EQ(expectation_for(subject, "2.9.1"), nullptr);
  EXPECT_EQ(expectation_for(subject, "2.10.0"), &subject.expectations.front());
  EXPECT_EQ(expectation_for(subject, "2.13.0+cpu"), &subject.expectations.front());
  EXPECT_EQ(expectation_for(subject, "2.15.0.dev2026"), &subject.expectations.back());
}

TEST(Expectations, AreMadeFromRunsOfVersionsThatDivergeAlike) {
  const auto ranges = [](std::vector<Measurement> measurements) {
    std::string text;
    for (const auto& [since, until, diverges, seen, device] : expectations_from(std::move(measurements))) {
      text += fmt::format("[{}:{} {}]", since, until, diverges);
    }
    return text;
  };
  EXPECT_EQ(ranges({{"2.14.1", "value"}}), "[: value]");
  EXPECT_EQ(ranges({{"2.10.0", ""}, {"2.14.1", ""}}), "");
  EXPECT_EQ(ranges({{"2.15.0.dev1", "crash"}, {"2.10.0", "dtype"}, {"2.9.1", "dtype"}, {"2.13.0", ""}}),
            "[:2.10.0 dtype][2.15.0: crash]");
  EXPECT_EQ(ranges({{"2.10.0", ""}, {"2.13.0", "value"}, {"2.14.1", ""}}), "[2.13.0:2.13.0 value]");
  EXPECT_THROW(ranges({{"2.15.0a0", ""}, {"2.15.0.dev1", "value"}}), InputError);
}

}  // namespace
}  // namespace stalemate
