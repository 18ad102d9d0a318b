// A new bug is never taken for an old one, and an old one is recognised without being reduced again.
#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/storage/store.hpp"
#include "fuzz/run/case_run.hpp"
#include "fuzz/triage/cause.hpp"
#include "fuzz/triage/pipeline.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/fuzz/triage_samples.hpp"
#include "tests/support/campaigns.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/models.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using Signatures = std::vector<std::string>;
constexpr const char* kFaultyBackends = "tests/fuzz/faults/backends.py";

Pool& faulty_pool() {
  static Pool pool(options_with_import("tests/fuzz/faults/inductor.py"));
  return pool;
}

// What a campaign makes of these cases, in alphabetical order. With no interpreter named, no reproducer can diverge.
Signatures findings_of(const std::vector<Case>& cases,
                       TriageOptions options = {.known_issues = shipped_known_issues()}) {
  options.target.python = "/bin/false";
  options.own_cases = true;
  Pipeline pipeline(faulty_pool(), options);
  for (const Case& subject : cases) EXPECT_TRUE(pipeline.run_and_explain(subject));
  Signatures found;
  for (const FindingReport& report : pipeline.reports())
    found.push_back((report.finding.known ? "known: " : "") + report.finding.signature);
  std::ranges::sort(found);
  return found;
}

// With one more result, for which this operator is applied to an input of its own.
Case beside(Case subject, const std::string& row) {
  subject.program.main.parameters.emplace_back("x9");
  subject.program.main.body.emplace_back(samples::apply("v9", row, {"x9"}));
  subject.program.main.results.emplace_back("v9");
  for (Call* call : steps_of<Call>(subject)) call->arguments.emplace_back(samples::floats());
  return subject;
}

TEST(KnownIssues, AllHaveTheirNeedsAndAShareMatchTheirOwnCauseAlone) {
  for (const Case& example : shipped_known_issues()) EXPECT_FALSE(example.issue.value_or(KnownIssue{}).causes.empty());
  for (const char* name : {"negative_zero_arg", "global_tensor_identity", "view_of_aliased_input", "margin_loss_nan",
                           "no_grad_leak_on_raise", "gather_out_dynamic", "jit_softplus_gradient", "fmod_huge_quotient",
                           "scatter_then_masked_write", "sdpa_fusion_softmax_dim", "overlap_recompile",
                           "index_copy_from_itself", "logical_and_of_arange"})
    expect_own_cause_alone(name);
}

TEST(KnownIssues, DoNotStandForAnotherOperatorThatRaisesInTheSameFunction) {
  const Case known = regression("set_on_view_of_input");
  EXPECT_EQ(findings_of({known, regression("roll_empty_dimension")}, {.known_issues = {known}}),
            (Signatures{"exception in dynamo: IndexError in _prims_common/__init__.py:canonicalize_dim",
                        "known: exception in aotautograd with set, unsqueeze: IndexError in "
                        "_prims_common/__init__.py:canonicalize_dim"}));
}

TEST(KnownIssues, DoNotHideAGrossFaultInAnOperatorThatTheyNeed) {
  for (const char* name : {"addcdiv_half_overflow", "unfold_output_gradient", "atanh_near_zero"})
    EXPECT_GT(expect_gross_fault_to_be_new(name), 0) << name;
}

TEST(KnownIssues, DoNotHideAFaultInEveryDivisionDynamicGraphOrWrite) {
  Case division = samples::chain({"div"});
  division.program.main.body.front().operands.emplace_back(Ref{"x0"});
  Case dynamic = samples::chain({"neg"});
  dynamic.options.dynamic = true;
  Case write = samples::chain({"neg"});
  write.program.main.body.front().spelling = Spelling::in_place;
  EXPECT_EQ(findings_of({division, dynamic, write}),
            (Signatures{"value in inductor with an in-place write", "value in inductor with div",
                        "value in inductor with dynamic shapes"}));
}

TEST(KnownIssues, CoverAnyOperatorThatTheirPassRewritesAndNoOtherPass) {
  const Case product = regression("mul_by_one_aliases_input");
  EXPECT_EQ(findings_of({regression("sub_zero_aliases_input"), regression("frozen_copy_aliases_input")},
                        {.known_issues = {product}}),
            (Signatures{"aliasing in inductor with freezing, grad_mode, the pass remove_noop_ops",
                        "known: aliasing in inductor with the pass constant_fold_uniform_value"}));
}

TEST(KnownIssues, CoverAnErrorOfTheirOperatorWhateverLeadsUpToIt) {
  const Signatures found = findings_of({regression("fill_diagonal_offset_alone")},
                                       {.known_issues = {regression("fill_diagonal_offset_input")}});
  EXPECT_TRUE(found.size() == 1 && found.front().starts_with("known: ")) << testing::PrintToString(found);
}

TEST(KnownIssues, CoverAContextThatIsNotLeftWhicheverKnobThatShowsIn) {
  const Case leak = regression("inference_mode_leak_on_raise");
  Case other = leak;
  steps_of<Call>(other).front()->contexts = {{.knob = "autocast", .value = "float16"}};
  EXPECT_EQ(findings_of({other}, {.known_issues = {leak}}),
            Signatures{"known: state-leak in dynamo with an operator that raises, a context of inference_mode"});
}

TEST(KnownIssues, CoverACaseWhoseOnlyTensorOperatorIsAWrite) {
  const Case lost = regression("ordered_dict_reorder_only");
  Case other = lost;
  Function& main = other.program.main;
  std::erase_if(main.body, [](const Statement& each) { return !each.op.starts_with("items_"); });
  main.parameters.emplace_back("x9");
  main.body.emplace_back(samples::apply("v9", "bernoulli.in_place", {"x9"}));
  main.results = {"x9"};
  for (Call* call : steps_of<Call>(other)) call->arguments.emplace_back(samples::floats());
  EXPECT_EQ(findings_of({other}, {.known_issues = {lost}}),
            Signatures{"known: mutation in dynamo with items_move_to_end"});
}

TEST(Identity, OfAStaleCacheIsItsChangeAndWhetherShapesAreDynamic) {
  const Cause stored = regression("float_arg_clamp_bound").issue.value_or(KnownIssue{}).causes.at(0);
  const auto changed = [&](std::string_view name, const Need& other) {
    Cause cause = stored;
    *std::ranges::find(cause.needs, name, &Need::name) = other;
    return identity_of(cause);
  };
  EXPECT_EQ(changed("clamp", {.name = "threshold"}), identity_of(stored));
  EXPECT_NE(changed("another float argument", {.kind = NeedKind::change, .name = "other strides"}),
            identity_of(stored));
  EXPECT_NE(changed("dynamic shapes", {.kind = NeedKind::construct, .name = "a loop"}), identity_of(stored));
}

TEST(Pipeline, FoldsNanIntoABugOfInfinitiesWhoseExampleShowsWithBoth) {
  EXPECT_EQ(findings_of({regression("margin_loss_infinity"), regression("margin_loss_nan")}, {}),
            Signatures{"value in aotautograd with multi_margin_loss, an infinity or NaN"});
}

TEST(KnownIssues, AreWrittenUpFromTheStoredCaseAndHideNoOtherResult) {
  const ScratchFolder folder;
  const Case example = regression("negative_zero_arg");
  Case subject = beside(example, "sin");
  subject.options.backend = "two_wrong";
  EXPECT_EQ(
      findings_of({subject}, {.campaign = folder.path(), .known_issues = {example}}),
      (Signatures{"known: stale value in dynamo-guard after a zero of the other sign", "value in two_wrong with sin"}));
  for (const FindingReport& report : load_findings(folder.path()).reports) {
    EXPECT_EQ(fingerprint({report.reduced.program}) == fingerprint({example.program}),
              report.finding.known.has_value());
  }
}

TEST(Pipeline, FollowsUpEveryResultAndFoldsTheRepeats) {
  EXPECT_EQ(findings_of({beside(samples::chain({"neg", "sin"}, "two_wrong"), "cos"),
                         samples::chain({"cos", "abs"}, "two_wrong")}),
            (Signatures{"value in two_wrong with cos", "value in two_wrong with sin"}));
}

TEST(Pipeline, TellsApartTwoErrorsOfOneBackend) {
  EXPECT_EQ(findings_of({samples::chain({"sin"}, "two_errors"), samples::chain({"cos"}, "two_errors"),
                         samples::chain({"abs", "sin"}, "two_errors")})
                .size(),
            2U);
}

TEST(Pipeline, MakesAFindingOfACompileThatNeverReturns) {
  const Case subject = unary_case("abs", "never_returns");
  const Judgement judgement = run_case(faulty_pool(), subject, {.time_limit = std::chrono::seconds(4)}).judgement;
  Pipeline pipeline(faulty_pool(), {.target = {.python = "/bin/false"}});
  const auto finding =
      failing_case(subject, judgement).and_then([&](const FailingCase& hung) { return pipeline.explain(hung); });
  EXPECT_EQ(finding.value_or(Finding{}).kind, Kind::hang);
}

TEST(Pipeline, DerivesTheNeedsOfWhatWasStoredWithoutAny) {
  const ScratchFolder folder;
  Case issue = regression("negative_zero_arg");
  issue.issue = KnownIssue{.title = "A zero's sign", .signatures = {"in words that mean nothing now"}};
  issue.expectations = {{.diverges = "value"}};
  FindingReport earlier = made_up_finding("sin");
  earlier.reduced = samples::chain({"sin"}, "two_wrong");
  const std::filesystem::path saved = save_finding(folder.path(), earlier);

  EXPECT_EQ(findings_of({beside(issue, "abs"), samples::chain({"abs", "sin"}, "two_wrong")},
                        {.campaign = folder.path(), .known_issues = {issue}, .earlier = {load_finding(saved)}}),
            Signatures{"known: stale value in dynamo-guard after a zero of the other sign"});
  EXPECT_EQ(load_finding(saved).finding.needs, (std::vector<Need>{{.name = "sin"}}));
}

TEST(SlowPipeline, KeepsWhatShowedOnceAsFlakyInCheckAndInFuzz) {
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
           {"check", kFaultyBackends}, {"fuzz", "--cases=3", "--seed=1", "--fail-on-new"}}) {
    const ScratchFolder folder;
    words.insert(words.end(), {"--import", kFaultyBackends, "--backend=wrong_once", "--out", folder / "out"});
    const Completed run = run_stalemate(words, {"WRONG_ONCE=" + folder / "fired"});
    EXPECT_EQ(run.exit_code, 1) << run.out << run.err;
    EXPECT_TRUE(std::ranges::any_of(load_findings(folder / "out").reports,
                                    [](const FindingReport& report) { return report.finding.flaky; }));
  }
}

TEST(SlowPipeline, GivesOneFindingForTheFailingCellsOfOneCause) {
  const ScratchFolder folder;
  const Completed run = run_stalemate({"conform", "--import", kFaultyBackends, "--backend=two_wrong", "--ops=sin",
                                       "--knobs=none", "--dtypes=float32,float64", "--reduce", "--out", folder.path()});
  EXPECT_TRUE(run.err.contains("sin/float64/forward: value in two_wrong with sin")) << run.err;
  EXPECT_EQ(std::ranges::count(load_findings(folder.path()).reports, Kind::value,
                               [](const FindingReport& report) { return report.finding.kind; }),
            1);
}

TEST(Pipeline, NeverFoldsASilentBugIntoAMinorOne) {
  const ScratchFolder folder;
  const Checked checked =
      run_check(folder.path(), {kFaultyBackends, "--import", kFaultyBackends, "--backend=stale_plan"});
  EXPECT_EQ(checked.run.exit_code, 1) << checked.run.out;
  std::set<Kind> kinds;
  for (const FindingReport& report : load_findings(folder.path()).reports) kinds.insert(report.finding.kind);
  EXPECT_EQ(kinds, (std::set{Kind::value, Kind::strides}));
}

}  // namespace
}  // namespace stalemate
