// Campaigns that are aimed: at operators, at lines, against a base, and within a backend's limits.
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "fuzz/aim/aiming.hpp"
#include "fuzz/aim/hints.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/triage/reference_targets.hpp"
#include "fuzz/versions/seen.hpp"
#include "reports/storage/conformance_store.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/stored_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using nlohmann::json;
using testing::HasSubstr;

constexpr const char* kPatch = "tests/fuzz/faults/patch.py";
constexpr const char* kPartial = "--import=tests/fuzz/faults/partial.py";

// The uses of operators in the cases that the restriction admits, of sixty that were drawn under it.
std::vector<OperatorUse> uses_under(const conformance::Selection& selection) {
  const Restriction restriction(selection, std::nullopt, {});
  std::vector<OperatorUse> uses;
  int admitted = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Case subject = generate_case(seed, {.aim = &restriction.aim()});
    const Prediction prediction = predict(subject).value();
    if (!restriction.admits(subject, prediction)) continue;
    ++admitted;
    uses.append_range(prediction.front().live);
  }
  EXPECT_GT(admitted, 20);
  return uses;
}

TEST(AimAtOperators, GivesThemCompanyAndLeavesOutWhatIsExcluded) {
  std::set<std::string_view> pads;
  std::set<std::string_view> others;
  for (const OperatorUse& use : uses_under({.ops = {"F.pad", "-reflection_*", "!pointwise"}, .dtypes = {"float16"}})) {
    (use.row->family == Family::padding ? pads : others).insert(use.row->name);
    EXPECT_NE(use.row->family, Family::pointwise) << use.row->name;
    if (use.row->family != Family::python) EXPECT_EQ(use.dtype.value_or(DType::float16), DType::float16);
  }
  EXPECT_THAT(pads, testing::IsSupersetOf({"constant_pad", "circular_pad", "replication_pad2d"}));
  EXPECT_FALSE(pads.contains("reflection_pad2d"));
  EXPECT_GT(others.size(), 20U);
}

TEST(AimAtOperators, RefusesWhatLeavesNothing) {
  EXPECT_THROW(Restriction({.ops = {"sin", "-sin"}}, std::nullopt, {}), InputError);
  EXPECT_THROW(Restriction({.ops = {"-sinn"}}, std::nullopt, {}), InputError);
  EXPECT_THROW(Restriction({.dtypes = {"-*"}}, std::nullopt, {}), InputError);
}

TEST(AimAttribution, FindsTheOneCauseAndBlamesNoneForWhatAlwaysHappens) {
  Attribution of_one({.prior = 0.001, .strength = 0.6, .leak = 0.05});
  Attribution of_all = of_one;
  Rng rng{rc::Random(1)};
  for (int count = 0; count < 100; ++count) {
    Properties properties;
    while (properties.size() < 20) properties.insert({.name = fmt::to_string(rng.between(0, 150))});
    of_one.learn(properties, properties.contains({.name = "7"}));
    of_all.learn(properties, true);
  }
  EXPECT_EQ(of_one.suspects().front().first.name, "7");
  EXPECT_GT(of_one.suspects().front().second, 0.9);
  EXPECT_GT(of_all.leak(), 0.6);
}

TEST(AimHints, ComeFromNamesAndFromTheKnobsThatAreRead) {
  const auto hints = hints_of({.names = {"_softplus_backward"}, .mentions = {"is_grad_enabled", "self"}}, {});
  EXPECT_TRUE(hints.contains({.name = "softplus", .also = {std::string(kWithGradient)}}));
  EXPECT_TRUE(hints.contains({.kind = NeedKind::change, .name = "grad_mode"}));
  EXPECT_EQ(hints.size(), 2U);
}

TEST(AimHints, ForAGuardFavourTheHistoriesThatChangeWhatItNames) {
  const auto factors = theme_hints_of({.packages = "torch/_dynamo/guards.py", .names = {"SHAPE_ENV"}});
  EXPECT_GT(factors.at(Theme::sizes), factors.at(Theme::knob));
  EXPECT_FALSE(factors.contains(Theme::floats));
  EXPECT_TRUE(theme_hints_of({.packages = "torch/_inductor/lowering.py", .names = {"sym_size"}}).empty());
}

TEST(AimAgainstBase, ADivergenceWithOtherValuesIsNotTheBases) {
  const auto wrong = [](const char* value, std::int64_t differing) {
    return Divergence{.path = "result",
                      .elements = ElementReport{.differing = differing, .worst = {{.index = {1}, .compiled = value}}}};
  };
  const std::vector record = {seen_of(wrong("3.0", 2))};
  EXPECT_TRUE(is_on_record(wrong("3.0", 2), record));
  EXPECT_FALSE(is_on_record(wrong("103.0", 2), record));
  EXPECT_FALSE(is_on_record(wrong("3.0", 3), record));
}

// The patch is saved as a mail program on Windows would, and its line numbers are out of date.
TEST(AimAtPatch, ReportsWhatItBrokeListsWhatTheBaseHasAndShowsWhichLinesRan) {
  const ScratchFolder folder;
  write_file(folder / "pr.patch",
             "\xEF\xBB\xBF--- a/docs/notes.md\r\n+++ b/docs/notes.md\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n"
             "--- a/tests/fuzz/faults/patch.py\r\n+++ b/tests/fuzz/faults/patch.py\r\n@@ -3,2 +3,6 @@\r\n"
             " def create_proxy(graph, kind, target, *args, **kwargs):\r\n+    if target is torch.erfc:\r\n"
             "+        target = torch.erf\r\n+    if target is torch.mkldnn_convolution:\r\n"
             "+        raise NotImplementedError\r\n     return create_node(graph, kind, target, *args, **kwargs)\r\n");
  write_file(folder / "seeds/new.json", print_case(unary_case("erfc")));
  write_file(folder / "seeds/old.json", read_file("corpus/regressions/deque_input_loses_maxlen.json"));
  const Completed run =
      run_stalemate({"fuzz", "--backend=eager", "--jobs=1", "--seed=1", "--cases=2", "--import", kPatch, "--focus-diff",
                     folder / "pr.patch", "--seeds", folder / "seeds", "--base", std::string(kNewestTorch),
                     "--fail-on-new", "--json", "--out", folder / "out"});
  ASSERT_EQ(run.exit_code, 1) << run.err;
  EXPECT_THAT(run.err, HasSubstr("docs/notes.md"));
  EXPECT_THAT(run.out, HasSubstr("patch.py:create_proxy: 3 of 4 lines ran, in 2 cases"));
  EXPECT_THAT(run.out, HasSubstr("Never ran: 13\n"));
  EXPECT_THAT(run.out, HasSubstr("The base has these too"));
  const json summary = json::parse(run.last_line());
  EXPECT_EQ(summary["on_base"], 1);
  EXPECT_EQ(summary["focus_cases"]["patch.py:11"], 1);
  EXPECT_FALSE(read_file(folder / "out/report.html").contains("mkldnn_convolution"));
  const std::vector<FindingReport> reports = load_findings(folder / "out").reports;
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports.front().finding.signature, "value in dynamo with erfc");
  EXPECT_EQ(reports.front().finding.needs_imports, true);
}

TEST(AimAtPatch, ABugThatIsThereWithoutTheImportsIsNotPutDownToThem) {
  const ScratchFolder folder;
  const Completed run = run_stalemate(
      {"reduce", "corpus/regressions/deque_input_loses_maxlen.json", "--import", kPatch, "--out", folder.path()});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const FindingReport report = load_findings(folder.path()).reports.at(0);
  EXPECT_EQ(report.finding.needs_imports, false);
  EXPECT_FALSE(report.reproducer.contains("patch"));
  EXPECT_THAT(read_file(finding_folder(folder.path(), report.finding) / "issue.md"), HasSubstr("needs only `torch`"));
}

TEST(AimAgainstBase, AnOldBugInTheSameOperatorDoesNotAnswerForANewOne) {
  const ScratchFolder folder;
  write_file(folder / "older.py", boost::replace_all_copy(read_file(kPatch), "= torch.erf\n", "= torch.sin\n"));
  const auto base = std::make_shared<OtherVersion>(options_with_import(folder / "older.py"), Executor::fast);
  ReferenceTargets references(base, nullptr);
  const std::atomic<bool> never = false;
  std::atomic<double> cpu_s = 0;
  ExperimentRunner runner(base->pool(), Executor::fast, never, cpu_s);
  FindingReport report{.finding = {.kind = Kind::value}, .reduced = unary_case("erfc")};
  report.finding.divergence = base->run(report.reduced).divergence.value();
  EXPECT_FALSE(references.try_on_base(report, runner, never));
  report.finding.divergence.elements.value().worst.front().compiled = "100.0";
  EXPECT_TRUE(references.try_on_base(report, runner, never));
}

TEST(AimOptions, ThatNameNothingAreRefusedWithASuggestion) {
  const ScratchFolder folder;
  const auto complaint = [&](const std::string& option) {
    const Completed run = run_stalemate({"fuzz", "--backend=eager", "--cases=1", "--out", folder.path(), option});
    EXPECT_EQ(run.exit_code, 2) << option;
    return run.err;
  };
  EXPECT_THAT(complaint("--focus=torch/_dynamo/guards.py:GLOBAL_STAT"), HasSubstr("Did you mean GLOBAL_STATE?"));
  EXPECT_THAT(complaint("--unsupported=NotImplementError"), HasSubstr("Did you mean NotImplementedError?"));
}

std::map<std::string, Grade> grades_of_partial(const std::string& folder, std::vector<std::string> words) {
  words.insert(words.begin(),
               {"conform", kPartial, "--ops=aten.add.Tensor,aten.sub.Tensor,aten.sin.default,mul.operator",
                "--dtypes=float32", "--knobs=none", "--out", folder});
  const Completed run = run_stalemate(words);
  EXPECT_EQ(run.exit_code, 1) << run.err;
  std::map<std::string, Grade> grades;
  for (const GradedCell& cell : load_conformance(folder).results) grades[cell.name] = cell.status;
  return grades;
}

TEST(SlowAimAtBackend, ItsRefusalsAreUnsupportedAndACampaignKeepsToWhatItAccepted) {
  const ScratchFolder folder;
  const auto grades = grades_of_partial(folder / "raises", {"--backend=partial", "--unsupported=NotImplementedError"});
  EXPECT_EQ(grades.at("aten.sin.default/float32/forward"), Grade::unsupported);
  EXPECT_EQ(grades.at("aten.add.Tensor/float32/forward"), Grade::pass);
  EXPECT_EQ(grades.at("aten.sub.Tensor/alpha="), Grade::fail);
  // One graph that falls back would otherwise pass every cell in it.
  EXPECT_EQ(grades_of_partial(folder / "falls back", {"--backend=partial_fallback"}), grades);

  Conformance mended = load_conformance(folder / "raises");
  std::ranges::find(mended.results, "aten.sub.Tensor/alpha=", &GradedCell::name)->status = Grade::pass;
  write_file(folder / "mended/conformance.json", conformance_document(mended));
  const Completed compared = run_stalemate({"report", folder / "raises", folder / "mended/conformance.json"});
  EXPECT_THAT(compared.out, HasSubstr("1 differ: 0 worse and 1 better"));
  EXPECT_THAT(read_file(compared.last_line()), HasSubstr("aten.sub.Tensor/alpha="));

  const Completed run = run_stalemate({"fuzz", kPartial, "--backend=partial", "--supports", folder / "raises",
                                       "--ops=-sub", "--jobs=1", "--seed=1", "--cases=12", "--out", folder / "out"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const json summary = json::parse(read_file(folder / "out/summary.json"));
  EXPECT_LE(summary["declined_cases"], 4);
  for (const FindingReport& report : load_findings(folder / "out").reports) EXPECT_NE(report.finding.layer, "partial");
  EXPECT_EQ(summary["distinct_ops"], 2);
  EXPECT_EQ(summary["ops_by_dtype"]["mul"].size(), 1U);
}

}  // namespace
}  // namespace stalemate
