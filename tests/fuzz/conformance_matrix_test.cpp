// The conformance matrix and its baselines, without PyTorch.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/conformance/assembly.hpp"
#include "fuzz/conformance/baseline.hpp"
#include "fuzz/conformance/batches.hpp"
#include "fuzz/conformance/grading.hpp"
#include "fuzz/conformance/matrix.hpp"
#include "oracles/reference/model.hpp"
#include "reports/storage/conformance_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/targets.hpp"

namespace stalemate::conformance {
namespace {

using CellNames = std::vector<std::string>;

const std::vector<Cell>& whole_matrix() {
  static const std::vector<Cell> cells = select_cells({}, shared_catalogue());
  return cells;
}

CellNames names_selected_by(const Selection& selection) {
  CellNames names;
  for (const Cell& cell : select_cells(selection)) names.push_back(cell.heading.name);
  return names;
}

std::string complaint_about(const auto& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no complaint";
}

TEST(ConformanceMatrix, HasEveryOperatorAndEveryKnobUnderDistinctNames) {
  std::set<std::string> names;
  std::set<std::string> rows;
  std::set<std::string> knobs;
  for (const Cell& cell : whole_matrix()) {
    EXPECT_TRUE(names.insert(cell.heading.name).second) << cell.heading.name;
    if (cell.heading.section == Section::forward) rows.insert(cell.heading.op);
    knobs.insert(cell.heading.knob);
  }
  for (const Operator& row : all_operators()) {
    EXPECT_EQ(rows.contains(std::string(row.name)), is_tensor_operator(row)) << row.name;
  }
  for (const Knob& knob : all_knobs()) EXPECT_TRUE(knobs.contains(std::string(knob.name))) << knob.name;
}

TEST(ConformanceMatrix, PutsEachCellInOneValidBatch) {
  Batch all;
  for (const Cell& cell : whole_matrix()) {
    all.push_back(&cell);
    EXPECT_TRUE(is_valid(assemble({&cell}).value().subject)) << cell.heading.name;
  }
  Batch planned;
  for (const Batch& batch : plan_batches(all)) {
    const auto shared = assemble(batch);
    ASSERT_TRUE(shared) << batch.front()->heading.name;
    EXPECT_EQ(find_flaw(shared->subject), std::nullopt) << batch.front()->heading.name;
    EXPECT_TRUE(is_valid(shared->subject)) << batch.front()->heading.name;
    planned.insert(planned.end(), batch.begin(), batch.end());
  }
  std::ranges::sort(planned);
  EXPECT_TRUE(planned == all);
}

TEST(ConformanceMatrix, ACellIsTheSameWhateverIsSelected) {
  for (const Cell& cell : select_cells({.ops = {"conv2d", "sort", "ones"}, .dtypes = {"float32", "int8"}})) {
    const auto twin =
        std::ranges::find(whole_matrix(), cell.heading.name, [](const Cell& each) { return each.heading.name; });
    ASSERT_NE(twin, whole_matrix().end()) << cell.heading.name;
    EXPECT_EQ(fingerprint(assemble({&cell})->subject), fingerprint(assemble({&*twin})->subject)) << cell.heading.name;
  }
}

// Baselines in users' repositories hold these names.
TEST(ConformanceMatrix, NamesCellsByOperatorDtypeAndKnob) {
  EXPECT_EQ(names_selected_by({.ops = {"sort.values"}, .dtypes = {"int8", "float64"}}),
            CellNames({"sort.values/int8/forward", "sort.values/float64/forward", "sort.values/float64/backward"}));
  EXPECT_EQ(names_selected_by({.ops = {"ones"}, .dtypes = {"float32"}, .knobs = {"default_*", "autocast"}}),
            CellNames({"ones/float32/forward", "ones/float32/fused", "ones/default_dtype", "ones/default_device"}));
  EXPECT_EQ(names_selected_by({.ops = {"bitwise_not"}, .dtypes = {"bool", "*float*"}, .knobs = {"none"}}),
            CellNames({"bitwise_not/bool/forward", "bitwise_not.operator/bool/forward"}));
}

TEST(ConformanceMatrix, ACellThatFailsAloneExplainsItsNeighboursOnlyIfItMovesTheirRandomNumbers) {
  const auto neighbours_failed = [](const std::string& first, const std::string& second) {
    const std::vector<Cell> cells = select_cells({.ops = {first, second}, .dtypes = {"float64"}, .knobs = {"none"}});
    const Batch batch = {&cells.front(), &cells.back()};
    const auto failed = [](GradedCell cell) {
      cell.status = Grade::fail;
      cell.kind = Kind::value;
      return cell;
    };
    Grading grading;
    grading.graded = {failed(cells.front().heading), cells.back().heading};
    grading.graded.back().status = Grade::pass;
    grading.wrong = {failed(cells.front().heading), failed(cells.back().heading)};
    return fail_together(batch, grading).size();
  };
  EXPECT_EQ(neighbours_failed("rand", "randn"), 0U);
  EXPECT_EQ(neighbours_failed("sin", "cos"), 1U);
}

TEST(ConformanceMatrix, ChangesAKnobBetweenCallsAndBack) {
  const std::vector<Cell> cells = select_cells({.ops = {"sin"}, .knobs = {"default_dtype"}});
  const Case subject = assemble({&cells.back()})->subject;
  std::vector<DType> results;
  for (const CallPrediction& call : predict(subject).value())
    results.push_back(std::get<Tensor>(call.results[0]).dtype);
  using enum DType;
  EXPECT_EQ(results, std::vector({float32, float64, float16, bfloat16, float32}));
}

TEST(ConformanceMatrix, RefusesASelectionThatMatchesNothing) {
  const auto complaint = [](const Selection& selection) { return complaint_about([&] { select_cells(selection); }); };
  EXPECT_TRUE(complaint({.ops = {"add", "adx"}}).starts_with(R"(--ops: "adx" matches nothing)"));
  EXPECT_TRUE(complaint({.dtypes = {"float8"}}).contains("bfloat16, bool"));
  EXPECT_TRUE(complaint({.knobs = {"speed"}}).starts_with("--knobs"));
  EXPECT_TRUE(complaint({.ops = {"gcd"}, .dtypes = {"float32"}}).starts_with("no cell is selected"));
}

TEST(ConformanceBaseline, OnlyAFailureOrALostPassIsWorse) {
  using enum Grade;
  const ScratchFolder folder;
  save_conformance(folder.path(), {.results = {{.name = "pass", .status = pass},
                                               {.name = "fail", .status = fail},
                                               {.name = "value", .status = fail, .kind = Kind::value},
                                               {.name = "together", .status = fail, .together = 2},
                                               {.name = "unsupported", .status = unsupported},
                                               {.name = "abstained", .status = abstained}}});
  const Baseline baseline(folder.path());
  const auto changes = [&](const std::string& name) {
    std::vector<Change> found;
    for (const Grade now : {pass, fail, unsupported, abstained}) {
      found.push_back(baseline.change_of({.name = name, .status = now}));
    }
    return found;
  };
  using enum Change;
  EXPECT_EQ(changes("pass"), std::vector({same, worse, worse, worse}));
  EXPECT_EQ(changes("fail"), std::vector({better, same, better, same}));
  EXPECT_EQ(changes("unsupported"), std::vector({better, worse, same, same}));
  EXPECT_EQ(changes("abstained"), std::vector({better, worse, same, same}));
  EXPECT_EQ(changes("together"), std::vector({better, worse, worse, worse}));
  EXPECT_EQ(baseline.change_of({.name = "together", .status = fail, .together = 3}), same);
  EXPECT_EQ(baseline.change_of({.name = "value", .status = fail, .kind = Kind::crash}), worse);
  EXPECT_EQ(changes("other"), std::vector(4, added));
  EXPECT_TRUE(complaint_about([&] { baseline.require_overlap(select_cells({.ops = {"sin"}})); }).contains("none of"));
}

TEST(ConformanceBaseline, NamesTheFlawOfABadFile) {
  const ScratchFolder folder;
  const auto complaint = [&](const std::string& text) {
    write_file(folder / "old.json", text);
    const std::string said = complaint_about([&] { const Baseline baseline(folder / "old.json"); });
    EXPECT_TRUE(said.starts_with(folder / "old.json")) << said;
    return said;
  };
  EXPECT_TRUE(complaint("").contains("not valid JSON"));
  EXPECT_TRUE(complaint("[]").contains("not the conformance.json"));
  EXPECT_TRUE(complaint(std::string(100000, '[')).contains("nested too deeply"));
  EXPECT_TRUE(complaint(R"({"format": 2, "results": []})").contains("format 2"));
  EXPECT_TRUE(complaint(R"({"format": 1, "results": [{"name": "a", "status": "ok"}]})").contains("results[0].status"));
  EXPECT_TRUE(complaint(R"({"format": 1, "results": [{"name": "a"}]})").contains("needs a name and a status"));
}

}  // namespace
}  // namespace stalemate::conformance
