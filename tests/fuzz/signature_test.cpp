#include "fuzz/triage/signature.hpp"

#include <algorithm>

#include <gtest/gtest.h>

#include "corpus/operators/operator.hpp"
#include "fuzz/triage/casebook.hpp"
#include "fuzz/triage/docket.hpp"
#include "tests/fuzz/triage_samples.hpp"

namespace stalemate {
namespace {

using samples::called_again_after;
using samples::chain;

Finding signed_finding(Kind kind, const Case& reduced, const Ingredients& operators, std::string layer = "inductor") {
  Finding finding{.kind = kind,
                  .stale = reduced.history.size() > 1,
                  .layer = std::move(layer),
                  .minimal = true,
                  .divergence = {.kind = kind, .symptom = kind == Kind::exception ? "KeyError in ir.py:get" : ""},
                  .target = {.torch_version = "2.10.0"}};
  sign(finding, reduced, operators);
  return finding;
}

Case after_default_dtype(const std::string& row) {
  return called_again_after(chain({row}), SetKnob{"default_dtype", "float64"});
}

Suspect suspect_of(Case subject, Kind kind) {
  const std::size_t last = subject.history.size() - 1;
  return {.subject = std::move(subject), .divergence = {.kind = kind, .step = last, .path = "result"}};
}

TEST(Signature, NamesWhatTheBugNeedsAndNoCarrier) {
  Case subject = chain({"sin", "tanh"});
  subject.options.dynamic = true;
  const Finding finding = signed_finding(Kind::value, subject, {"tanh"});
  EXPECT_EQ(finding.signature, "value in inductor with tanh, dynamic shapes");
  EXPECT_EQ(finding.ops, std::vector<std::string>{"tanh"});
  EXPECT_EQ(needs_of(finding), (Ingredients{"dynamic shapes", "tanh"}));
}

TEST(Signature, OfAStaleBugIsWhatChanged) {
  const Finding finding = signed_finding(Kind::dtype, after_default_dtype("sin"), {}, "fx-graph-cache");
  EXPECT_EQ(finding.signature, "stale dtype in fx-graph-cache after default_dtype");
  EXPECT_EQ(finding.knobs, std::vector<std::string>{"default_dtype"});
  EXPECT_TRUE(have_one_cause(finding, signed_finding(Kind::value, after_default_dtype("cos"), {}, "fx-graph-cache")));
  EXPECT_FALSE(have_one_cause(finding, signed_finding(Kind::dtype, after_default_dtype("sin"), {}, "dynamo-guard")));
}

TEST(Signature, OfAFrozenDrawIsItsOperatorWhateverChanged) {
  const auto all = all_operators();
  const Operator& draw = *std::ranges::find_if(all, &Operator::python_random);
  EXPECT_TRUE(is_signed_by_operators({.stale = true}, after_default_dtype(std::string(draw.name))));
  EXPECT_FALSE(is_signed_by_operators({.stale = true}, after_default_dtype("sin")));
}

TEST(Signature, OfAnExceptionIsItsSymptom) {
  EXPECT_EQ(signed_finding(Kind::exception, chain({"sin"}), {}).signature,
            "exception in inductor: KeyError in ir.py:get");
}

TEST(Signature, WrongElementsAreOneCauseWhereverTheyShow) {
  const Finding value = signed_finding(Kind::value, chain({"sin"}), {"sin"});
  EXPECT_TRUE(have_one_cause(value, signed_finding(Kind::gradient, chain({"sin"}), {"sin"})));
  EXPECT_FALSE(have_one_cause(value, signed_finding(Kind::dtype, chain({"sin"}), {"sin"})));
  EXPECT_FALSE(have_one_cause(value, signed_finding(Kind::value, chain({"cos"}), {"cos"})));
}

TEST(Signature, ExceptionsFromOnePlaceAreOneCause) {
  const auto raising = [](const std::string& symptom) {
    Finding finding{.kind = Kind::exception, .layer = "inductor", .divergence = {.symptom = symptom}};
    sign(finding, chain({"sin"}), {});
    return finding;
  };
  EXPECT_TRUE(have_one_cause(raising("KeyError in ir.py:get"), raising("AssertionError in ir.py:get")));
  EXPECT_FALSE(have_one_cause(raising("KeyError in ir.py:get"), raising("KeyError in ir.py:realize")));
  EXPECT_FALSE(have_one_cause(raising("KeyError: no such size"), raising("KeyError: a negative size")));
}

TEST(Signature, OneBugOfAPythonOperationIsOneCauseHoweverItShows) {
  const Finding stale{.signature = "stale mutation in dynamo-guard with random_pick",
                      .kind = Kind::mutation,
                      .stale = true,
                      .layer = "dynamo-guard",
                      .ops = {"random_pick"},
                      .minimal = true};
  Finding leak{.signature = "state-leak in dynamo with random_pick, default_dtype",
               .kind = Kind::state_leak,
               .layer = "dynamo",
               .ops = {"random_pick"}};
  EXPECT_FALSE(have_one_cause(stale, leak)) << "a reduction that was cut short may hold anything";
  leak.minimal = true;
  EXPECT_TRUE(have_one_cause(stale, leak));
  leak.ops = {"random_number"};
  EXPECT_FALSE(have_one_cause(stale, leak));
}

TEST(Signature, TellsLostAliasingFromItsReverse) {
  const auto with_eager = [](const std::string& memory) {
    Finding finding{.kind = Kind::aliasing, .layer = "inductor", .minimal = true, .divergence = {.eager = memory}};
    sign(finding, chain({"t"}), {"a view"});
    return finding;
  };
  EXPECT_EQ(with_eager("shared memory").signature, "lost aliasing in inductor with a view");
  EXPECT_FALSE(have_one_cause(with_eager("shared memory"), with_eager("separate memory")));
}

TEST(Symptom, MovesToAMoreBasicKindButNeverToALesserOne) {
  EXPECT_TRUE(could_explain({.kind = Kind::dtype}, {.kind = Kind::exception}));
  EXPECT_TRUE(could_explain({.kind = Kind::value}, {.kind = Kind::gradient}));
  EXPECT_FALSE(could_explain({.kind = Kind::strides}, {.kind = Kind::value}));
  EXPECT_FALSE(could_explain({.kind = Kind::value}, {.kind = Kind::aliasing}));
  EXPECT_FALSE(could_explain({.kind = Kind::exception, .symptom = "a"}, {.kind = Kind::exception, .symptom = "b"}));
}

TEST(KnownIssues, MatchBySignatureOrIngredientsOnAffectedVersionsOnly) {
  Case witness = chain({"sin", "tanh"});
  witness.origin = Origin::written;
  witness.expectations = {{.until = "2.10.0", .diverges = "value"}};
  witness.issue = KnownIssue{.title = "tanh is wrong", .signatures = {"value in inductor with cos"}};
  const auto is_known = [&](const std::string& row, const std::string& version) {
    Finding finding = signed_finding(Kind::value, chain({row}), {row});
    finding.target.torch_version = version;
    return find_known_issue(finding, chain({row}), {&witness, 1}).has_value();
  };
  EXPECT_TRUE(is_known("tanh", "2.10.0"));
  EXPECT_TRUE(is_known("cos", "2.10.0"));
  EXPECT_FALSE(is_known("exp", "2.10.0"));
  EXPECT_FALSE(is_known("tanh", "2.14.1"));
  EXPECT_FALSE(is_known("cos", "2.14.1"));
}

TEST(KnownIssues, OfAReducedWitnessMatchWhatNeedsMoreButNotWhatNeedsLess) {
  Case witness = chain({"sin", "tanh"});
  witness.origin = Origin::campaign;
  witness.expectations = {{.diverges = "value"}};
  witness.issue = KnownIssue{.signatures = {"value in inductor with sin, tanh"}};
  const auto is_known = [&](const std::vector<std::string>& rows) {
    Finding finding = signed_finding(Kind::value, chain(rows), {rows.begin(), rows.end()});
    finding.target.torch_version = "2.14.1";
    return find_known_issue(finding, chain(rows), {&witness, 1}).has_value();
  };
  EXPECT_TRUE(is_known({"sin", "tanh", "cos"}));
  EXPECT_FALSE(is_known({"tanh"}));
  EXPECT_FALSE(is_known({"tanh", "cos"}));
}

TEST(Docket, TakesTheStaleThenTheSilentThenTheMinorThenWhatResemblesAFinding) {
  Casebook casebook;
  casebook.add(signed_finding(Kind::value, chain({"tanh"}), {"tanh"}), chain({"tanh"}));
  Suspect stale = suspect_of(after_default_dtype("exp"), Kind::dtype);
  stale.counters = {{"inductor.fxgraph_cache_hit", 1}};
  Docket docket(casebook);
  for (const Suspect& suspect : {suspect_of(chain({"tanh"}), Kind::value), suspect_of(chain({"cos"}), Kind::strides),
                                 suspect_of(chain({"sin"}), Kind::shape), stale}) {
    docket.add(DocketEntry(suspect));
  }
  for (const Kind kind : {Kind::dtype, Kind::shape, Kind::strides, Kind::value})
    EXPECT_EQ(docket.take().description.kind, kind);
  EXPECT_TRUE(docket.empty());
}

TEST(Signature, CanBeReadBack) {
  const std::optional<Finding> stale = read_signature("stale state-leak in dynamo-guard after autocast");
  ASSERT_TRUE(stale);
  EXPECT_EQ(std::tie(stale->stale, stale->kind, stale->layer), std::tuple(true, Kind::state_leak, "dynamo-guard"));
  EXPECT_EQ(needs_of(*stale), Ingredients{"autocast"});
  const Finding raised = signed_finding(Kind::exception, chain({"sin"}), {});
  EXPECT_EQ(read_signature(raised.signature).value_or(Finding{}).divergence.symptom, raised.divergence.symptom);
  EXPECT_FALSE(read_signature("tanh is wrong"));
}

TEST(Signature, TakesLeaksOfTwoKnobsFromOneConstructForOneCause) {
  const auto leak = [](const std::string& knob, const std::string& value, const Ingredients& operators) {
    Case subject = chain({"sin"});
    subject.program.main.body.emplace_back(SetKnob{knob, value});
    Finding finding{
        .kind = Kind::state_leak, .layer = "dynamo", .minimal = true, .divergence = {.path = "knob." + knob}};
    sign(finding, subject, operators);
    return finding;
  };
  EXPECT_TRUE(have_one_cause(leak("default_dtype", "float64", {}), leak("grad_mode", "off", {})));
  EXPECT_FALSE(
      have_one_cause(leak("default_dtype", "float64", {}), leak("grad_mode", "off", {"an operator that raises"})));
}

TEST(Signature, KeepsTheFindingsOfTwoModelsApart) {
  const Finding first = signed_finding(Kind::value, chain({"tanh"}), {"tanh"});
  Finding second = first;
  second.model = "net.py:Model";
  EXPECT_FALSE(have_one_cause(first, second));
}

TEST(KnownIssues, GetOneFindingEach) {
  Finding first = signed_finding(Kind::value, chain({"tanh"}), {"tanh"});
  Finding second = signed_finding(Kind::dtype, chain({"cos"}), {"cos"});
  first.known = KnownIssue{.title = "one bug"};
  EXPECT_FALSE(have_one_cause(first, second));
  second.known = first.known;
  EXPECT_TRUE(have_one_cause(first, second));
}

TEST(Signature, TellsAnOperatorsBugWithIntegersFromThatWithFloats) {
  Case whole = chain({"abs"});
  whole.history = {Call{.arguments = {TensorSpec{.dtype = DType::int64, .shape = {2}, .values = {1}}}}};
  Finding integers = signed_finding(Kind::value, whole, {"abs"});
  const Finding floats = signed_finding(Kind::value, chain({"abs"}), {"abs"});
  EXPECT_EQ(integers.signature, "value in inductor with abs, integer input");
  EXPECT_FALSE(have_one_cause(integers, floats));

  Case witness = chain({"abs"});
  witness.expectations = {{.diverges = "value"}};
  witness.issue = KnownIssue{.signatures = {floats.signature}};
  integers.target.torch_version = "2.14.1";
  EXPECT_FALSE(find_known_issue(integers, whole, {&witness, 1}));
}

TEST(Docket, HoldsBackWhatLooksLikeAKnownIssueOfThisVersion) {
  Case witness = chain({"tanh"});
  witness.expectations = {{.until = "2.10.0", .diverges = "dtype"}};
  witness.issue = KnownIssue{.signatures = {"dtype in inductor with tanh", "value in inductor with tanh"}};
  const Casebook casebook;
  const auto is_held_back = [&](const Case& subject, Kind kind, std::string_view version) {
    Docket docket(casebook, Precedents({&witness, 1}, version));
    docket.add(DocketEntry(suspect_of(subject, kind)));
    return docket.has_any(Docket::Among::all) && !docket.has_any(Docket::Among::unfamiliar);
  };
  EXPECT_TRUE(is_held_back(chain({"sin", "tanh"}), Kind::dtype, "2.10.0"));
  EXPECT_FALSE(is_held_back(chain({"tanh"}), Kind::dtype, "2.14.1"));
  EXPECT_FALSE(is_held_back(chain({"tanh"}), Kind::value, "2.10.0"));
  EXPECT_FALSE(is_held_back(chain({"tanh"}, "aot_eager"), Kind::dtype, "2.10.0"));
  EXPECT_FALSE(is_held_back(chain({"sin"}), Kind::dtype, "2.10.0"));
}

TEST(Docket, SweepsAwayTheExceptionsThatANewFindingExplains) {
  const Finding finding = signed_finding(Kind::exception, chain({"sin"}), {});
  Casebook casebook;
  Docket docket(casebook);
  for (const char* row : {"sin", "cos", "exp"})
    docket.add(DocketEntry({.subject = chain({row}), .divergence = finding.divergence}));
  const DocketEntry first = docket.take();
  ASSERT_EQ(casebook.add(finding, first.suspect.subject), nullptr);
  docket.close(first, FindingReport{});
  EXPECT_TRUE(docket.empty());
  EXPECT_EQ(docket.repeats(), 2);
}

}  // namespace
}  // namespace stalemate
