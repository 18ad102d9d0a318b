// Triage against real bugs of PyTorch 2.10.0, each buried among things that it does not need.
#include <chrono>
#include <limits>
#include <stdexcept>
#include <thread>

#include <gtest/gtest.h>

#include "fuzz/run/case_run.hpp"
#include "fuzz/triage/bare_run.hpp"
#include "fuzz/triage/triage_queue.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/fuzz/triage_samples.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using samples::chain;
using samples::floats;

TriageOptions old_torch() { return {.target = {.python = provision_torch(kOldTorch)}}; }

std::optional<FindingReport> first_report(const Case& subject) {
  Pipeline pipeline(shared_pool(kOldTorch), old_torch());
  return pipeline.run_and_explain(subject).transform([&](const Finding&) { return pipeline.reports().front(); });
}

// The guard on a float compares by value, so code that was made for 0.0 runs for -0.0.
FailingCase sign_of_zero(const std::vector<std::string>& rows) {
  Case subject = chain(rows, "aot_eager");
  Function& main = subject.program.main;
  main.parameters.emplace_back("x1");
  main.body.emplace_back(samples::apply("v9", "copysign.scalar", {main.results.front(), "x1"}));
  main.results = {"v9"};
  subject.history = {Call{.arguments = {floats(), 0.0}}, Call{.arguments = {floats(), -0.0}}};
  const CaseResult case_result = run_case(shared_pool(kOldTorch), subject);
  const Divergence* divergence = main_divergence(case_result.judgement);
  if (divergence == nullptr) throw std::logic_error("the sign of a zero is no longer stale");
  return {.subject = subject, .divergence = *divergence};
}

TEST(Triage, NamesTheOperatorAndThePartOfInductorAtFault) {
  // Inductor turns the product of a single row into a sum, which widens int8.
  Case subject = chain({"neg"});
  Function& main = subject.program.main;
  main.parameters.emplace_back("x1");
  main.body.insert(main.body.end(), {samples::apply("v1", "bmm", {"v0", "x1"}), samples::apply("v2", "neg", {"v1"})});
  main.results = {"v2"};
  subject.history = {Call{.arguments = {TensorSpec{.dtype = DType::int8, .shape = {1, 1, 3}, .values = {3}},
                                        TensorSpec{.dtype = DType::int8, .shape = {1, 3, 2}, .values = {1}}}}};

  const std::optional<FindingReport> report = first_report(subject);
  ASSERT_TRUE(report);
  EXPECT_EQ(report->finding.signature, "dtype in inductor with bmm, narrow integers, a dimension of one");
  EXPECT_EQ(report->finding.culprit, "the lowering of bmm");
  EXPECT_FALSE(report->finding.stale || report->finding.needs_vector_code);
  EXPECT_TRUE(report->finding.reproduces);
}

TEST(Triage, DoesNotBlameInductorForWhatOnlyItsStandInGetsWrong) {
  Pipeline pipeline(shared_pool(kNewestTorch), {.target = {.python = provision_torch(kNewestTorch)}});
  const std::optional<Finding> finding = pipeline.run_and_explain(regression("all_wide_unsigned"));
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->layer, "aot_eager_decomp_partition");
  EXPECT_EQ(finding->culprit, "");
}

TEST(Triage, BlamesAGuardAndSavesOneFindingForItsRepeats) {
  const ScratchFolder folder;
  TriageOptions options = old_torch();
  options.campaign = folder.path();
  TriageQueue triage(shared_pool(kOldTorch), options);
  for (const FailingCase& failing :
       {sign_of_zero({"sin"}), sign_of_zero({"cos", "exp"}), sign_of_zero({"tanh", "neg"})}) {
    triage.offer(failing);
  }
  triage.offer({.subject = chain({"sin"}, "eager"), .divergence = {.path = "result"}, .seen_on = "another build"});
  EXPECT_EQ(triage.counts().untriaged, 4);
  EXPECT_EQ(triage.counts().active, 0) << "it has no allowance yet";

  triage.allow(std::numeric_limits<double>::infinity());
  while (!triage.counts().idle) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(triage.take_new().size(), 1U);
  EXPECT_EQ(triage.counts().repeats, 2);
  EXPECT_EQ(triage.counts().unconfirmed, 1);
  const std::vector<FindingReport> saved = load_findings(folder.path()).reports;
  ASSERT_EQ(saved.size(), 1U);
  EXPECT_EQ(saved.front().finding.signature, "stale value in dynamo-guard after a zero of the other sign");
  EXPECT_EQ(saved.front().reduced.options.backend, "eager");
  EXPECT_TRUE(saved.front().finding.reproduces);
}

TEST(Triage, DoesNotNameAnOperatorThatOnlyCarriesAnOutArgument) {
  Case subject = chain({"tanh", "cos"}, "aot_eager");
  Function& main = subject.program.main;
  main.parameters.emplace_back("x1");
  auto& first = main.body.front();
  first.spelling = Spelling::out;
  first.operands.emplace_back(Ref{"x1"});
  TensorSpec transposed = floats();
  transposed.layout = Layout::transposed;
  subject.history = {Call{.arguments = {transposed, floats()}}};

  const std::optional<FindingReport> report = first_report(subject);
  ASSERT_TRUE(report);
  EXPECT_EQ(report->finding.signature,
            "strides in aotautograd with a strided input, an in-place write, an out= argument");
}

TEST(Triage, DoesNotNameOneOfManyChangesToAContainerThatAreLostAlike) {
  Case subject = chain({"sin"}, "eager");
  subject.program.slots = {{.name = "s0", .place = Place::class_attribute, .initial = Container{.items = {1, 2}}}};
  subject.program.main.body.emplace_back(samples::apply("v1", "items_reverse", {"s0"}));

  const std::optional<FindingReport> report = first_report(subject);
  ASSERT_TRUE(report);
  EXPECT_EQ(report->finding.signature, "mutation in dynamo with a change to a container, class attribute");
}

TEST(SlowTriage, MakesOneFindingOfALoweringThatManyOperatorsAreMadeOf) {
  const PoolOptions options = options_with_import("tests/fuzz/faults/lowerings.py");
  Pool pool(options);
  Pipeline pipeline(pool, {.target = {.python = options.target.python}, .own_cases = true});
  Case of_another_lowering = chain({"selu", "cumsum"});
  of_another_lowering.program.main.body.back().operands.append_range(std::vector<Operand>{std::int64_t{0}, None{}});
  Case of_same_lowering = chain({"hardshrink"});
  of_same_lowering.program.main.body.back().operands.emplace_back(0.5);
  const Finding first = pipeline.run_and_explain(chain({"selu"})).value();
  EXPECT_EQ(first.culprit, "the lowering of where");
  EXPECT_EQ(pipeline.run_and_explain(of_same_lowering).value().signature, first.signature);
  EXPECT_EQ(pipeline.reports().size(), 1U);
  pipeline.run_and_explain(of_another_lowering);
  EXPECT_EQ(pipeline.reports().back().finding.signature, "value in inductor with cumsum");
}

TEST(Triage, FindsNothingInACaseThatAgrees) { EXPECT_FALSE(first_report(chain({"sin"}, "aot_eager"))); }

TEST(BareRun, NeedsBothTheLineAndTheExitCodeAndCanBeGivenUp) {
  const std::filesystem::path python = provision_torch(kOldTorch);
  const auto never = [] { return false; };
  EXPECT_TRUE(run_bare(python, "print('DIVERGES')\nraise SystemExit(1)", never).diverges);
  EXPECT_FALSE(run_bare(python, "raise RuntimeError('DIVERGES')", never).diverges);
  EXPECT_TRUE(run_bare(python, "print('DIVERGES')", never).agrees);
  EXPECT_FALSE(run_bare(python, "import time\ntime.sleep(600)", [] { return true; }).agrees);
}

}  // namespace
}  // namespace stalemate
