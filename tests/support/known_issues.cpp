#include "tests/support/known_issues.hpp"

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "corpus/operators/operator.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/expectations.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "corpus/tables/codegen.hpp"
#include "fuzz/blame/needs.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/reduce/case_edits.hpp"
#include "fuzz/triage/investigation.hpp"
#include "fuzz/versions/seen.hpp"
#include "harness/os/folders.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

// A runner that nothing stops.
ExperimentRunner runner_on(Pool& pool) {
  static const std::atomic<bool> never = false;
  static std::atomic<double> cpu_s = 0;
  return {pool, Executor::fast, never, cpu_s};
}

std::string title_recognised(ExperimentRunner& runner, const FailingCase& failing, const std::vector<Case>& issues) {
  KnownCauses causes(issues, runner.target().torch_version);
  const CausePointer known = recognise_unreduced(failing, runner, causes);
  return known ? known->example.issue.value_or(KnownIssue{}).title : "";
}

// One of each kind among the wrong elements that the case's own record lacks.
std::vector<Divergence> planted_in(ExperimentRunner& runner, const Case& subject) {
  const Judgement judgement = runner.run(Experiment{.subject = subject}).judgement;
  const Expectation* expected = expectation_for(subject, kNewestTorch);
  std::vector<Divergence> planted;
  for (const Divergence* each : all_divergences(judgement)) {
    const bool is_on_record = expected != nullptr && is_as_seen({{.verdict = *each}}, *expected);
    if (each->elements && !is_on_record && !std::ranges::contains(planted, each->kind, &Divergence::kind))
      planted.push_back(*each);
  }
  return planted;
}

}  // namespace

PoolOptions options_with_import(const std::filesystem::path& file) {
  return {.target = {.python = provision_torch(kNewestTorch), .imports = {std::filesystem::absolute(file)}},
          .jobs = 2,
          .knob_reset = emit_knob_reset(),
          .knob_probe = emit_knob_probe()};
}

std::vector<std::string> regression_names() {
  std::vector<std::string> names;
  for (const std::filesystem::path& file : entries_of("corpus/regressions")) names.push_back(file.stem());
  std::ranges::sort(names);
  return names;
}

Case regression(const std::string& name) { return load_case("corpus/regressions/" + name + ".json"); }

void expect_own_cause_alone(const std::string& name) {
  SCOPED_TRACE(name);
  const Case subject = regression(name);
  ExperimentRunner runner = runner_on(shared_pool(
      expectation_for(subject, kNewestTorch) != nullptr ? kNewestTorch : kOldTorch, asks_for_triton(subject.options)));
  const auto failing = failing_case(subject, runner.run(Experiment{.subject = subject}).judgement);
  ASSERT_TRUE(failing && subject.issue);
  std::vector<Case> issues = shipped_known_issues();
  EXPECT_EQ(title_recognised(runner, *failing, issues), subject.issue->title);
  std::erase_if(issues, [&](const Case& each) { return each.issue && each.issue->title == subject.issue->title; });
  EXPECT_EQ(title_recognised(runner, *failing, issues), "");
}

int expect_gross_fault_to_be_new(const std::string& name) {
  static const ScratchFolder folder;
  static Pool pool = [] {
    write_file(folder / "operator", "");
    write_file(folder / "spoilt_operator.py", read_file("tests/support/spoilt_operator.py"));
    return Pool(options_with_import(folder / "spoilt_operator.py"));
  }();
  Case example = regression(name);
  if (expectation_for(example, kNewestTorch) == nullptr || asks_for_triton(example.options)) return 0;
  std::set<const Operator*> needed;
  for (const Cause& cause : example.issue.value_or(KnownIssue{}).causes) {
    for (const Statement* apply : applies_of(example)) {
      if (std::ranges::contains(cause.needs, need_of(*find_operator(apply->op))))
        needed.insert(find_operator(apply->op));
    }
  }
  int tried = 0;
  for (const Operator* row : needed) {
    SCOPED_TRACE(name + " with a fault in " + std::string(row->name));
    write_file(folder / "operator", row->python);
    ExperimentRunner runner = runner_on(pool);
    Case subject = example;
    // An example that raises has no elements to be wrong, so the operator is applied to generated operands instead.
    if (planted_in(runner, subject).empty()) {
      subject = generate_case_for_row(1, std::string(row->name));
      subject.options = example.options;
    }
    for (const Divergence& planted : planted_in(runner, subject)) {
      EXPECT_EQ(title_recognised(runner, {subject, planted}, shipped_known_issues()), "");
      ++tried;
    }
  }
  return tried;
}

}  // namespace stalemate
