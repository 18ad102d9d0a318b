// Inductor's Triton kernels, in Triton's interpreter, and what a case gains on a CUDA device.
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/ir/walk.hpp"
#include "corpus/storage/codec.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/codegen.hpp"
#include "corpus/tables/knobs.hpp"
#include "fuzz/generation/cuda_variation.hpp"
#include "fuzz/generation/generator.hpp"
#include "fuzz/run/case_run.hpp"
#include "oracles/reference/model.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/known_issues.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/targets.hpp"

namespace stalemate {
namespace {

using testing::HasSubstr;
using Settings = std::map<std::string, std::string>;

Case triton_case(const std::string& op, std::vector<Operand> more, const TensorSpec& input, Settings settings = {}) {
  more.insert(more.begin(), Ref{"x0"});
  Case subject = small_cases::case_of({{.results = {"v0"}, .op = op, .operands = std::move(more)}},
                                      {small_cases::call_with(input)});
  subject.options = with_codegen({.settings = std::move(settings)}, Codegen::triton);
  return subject;
}

CaseResult run_interpreted(const Case& subject) { return run_case(shared_pool(kNewestTorch, true), subject); }

// The source of its kernels. The call must agree.
std::string kernels_agreeing_in(const Case& subject) {
  const CaseResult result = run_interpreted(subject);
  EXPECT_TRUE(was_compared(result.judgement.at(0)));
  EXPECT_EQ(main_divergence(result.judgement), nullptr);
  return fmt::to_string(fmt::join(result.compiled.steps.at(0).triton_kernels, ""));
}

std::optional<Reason> abstention_in(const Case& subject) {
  const Verdict verdict = run_interpreted(subject).judgement.at(0).verdict;
  const auto* abstention = std::get_if<Abstain>(&verdict);
  return abstention == nullptr ? std::nullopt : std::optional(abstention->reason);
}

TEST(TritonKernels, TakeEachFormThatALargeTensorWouldGet) {
  const auto sum_with = [](Settings settings) {
    return kernels_agreeing_in(triton_case("sum.all", {None{}}, small_cases::floats({3, 37}), std::move(settings)));
  };
  EXPECT_THAT(sum_with({}), HasSubstr("def triton_per_"));
  EXPECT_THAT(sum_with({{"persistent_reductions", "off"}, {"blocks", "small"}}), HasSubstr("for r0_offset in"));
  EXPECT_THAT(sum_with({{"split_reductions", "3"}}), HasSubstr("_sum_1("));
  EXPECT_THAT(sum_with({{"block_pointers", "on"}}), HasSubstr("tl.make_block_ptr"));
  EXPECT_THAT(sum_with({{"64_bit_indices", "on"}}), HasSubstr(".to(tl.int64)"));
  EXPECT_THAT(kernels_agreeing_in(triton_case("cumsum", {std::int64_t{1}, None{}}, small_cases::floats({3, 37}))),
              HasSubstr("tl.associative_scan"));
}

// The interpreter alone would truncate, and so be one unit in the last place below eager for half of these.
TEST(TritonKernels, RoundToBfloat16AsEagerDoes) {
  TensorSpec input = small_cases::floats({6}, {0.3, 0.7, 1.1, 1.9, -2.3, 5.0});
  input.dtype = DType::bfloat16;
  const CaseResult result = run_interpreted(triton_case("sinh", {}, input));
  EXPECT_TRUE(std::holds_alternative<Agree>(result.judgement.at(0).verdict));
}

// The backward pass writes its result over a saved tensor, which it could not if that were passed by value.
TEST(TritonKernels, LoadATensorOfRankZeroAsOnAGpu) {
  TensorSpec input = small_cases::floats({});
  input.requires_grad = true;
  Case subject = triton_case("exp", {}, input);
  EXPECT_THAT(kernels_agreeing_in(subject), HasSubstr("tl.load(in_ptr0"));
  subject.history.emplace_back(Backward{.results = {0}});
  EXPECT_TRUE(std::holds_alternative<Agree>(run_interpreted(subject).judgement.at(1).verdict));
}

TEST(TritonKernels, ACallThatRanNoneOrThatTheInterpreterCannotFinishGetsNoVerdict) {
  EXPECT_EQ(abstention_in(triton_case("mm", {Ref{"x0"}}, small_cases::floats({4, 4}))), Reason::no_triton_kernel);
  EXPECT_EQ(abstention_in(
                triton_case("sum", {Ints{1}, false, None{}}, small_cases::floats({8000, 9}), {{"blocks", "small"}})),
            Reason::not_interpreted);
}

TEST(TritonFinding, SaysHowItWasRunShowsTheKernelAndReproduces) {
  const ScratchFolder folder;
  write_file(folder / "case.json", print_case(triton_case("sum.all", {None{}}, small_cases::floats({37}),
                                                          {{"persistent_reductions", "off"}, {"nd_tiling", "on"}})));
  const Completed run = run_stalemate({"reduce", folder / "case.json", "--import",
                                       "tests/bench/faults/triton/reduction_mask.py", "--out", folder / "out"});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const FindingReport report = load_findings(folder / "out").reports.at(0);
  EXPECT_EQ(report.finding.codegen, Codegen::triton);
  EXPECT_EQ(report.finding.other_codegen_diverges, false);
  EXPECT_TRUE(report.finding.reproduces);
  EXPECT_EQ(report.reduced.options.settings, Settings({{"persistent_reductions", "off"}, {"triton", "on"}}));
  EXPECT_THAT(report.reproducer, HasSubstr("torch.cuda.is_available()"));
  const std::string draft = read_file(finding_folder(folder / "out", report.finding) / "issue.md");
  EXPECT_THAT(draft, HasSubstr("and not on a GPU"));
  EXPECT_THAT(draft, HasSubstr("def triton_red_"));
}

TEST(TritonFinding, OfANegatedZeroIsNoneWithCppKernels) {
  Case subject = regression("triton_negated_zero");
  EXPECT_NE(main_divergence(run_interpreted(subject).judgement), nullptr);
  subject.options = with_codegen(subject.options, Codegen::cpp);
  EXPECT_TRUE(std::holds_alternative<Agree>(run_interpreted(subject).judgement.at(0).verdict));
}

TEST(TritonTarget, ThatLacksItSaysWhatToInstall) {
  const Completed run = run_stalemate({"doctor", "--codegen=triton", "--python", provision_torch(kNewestTorch)});
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_THAT(run.err, HasSubstr("pip install triton"));
}

TEST(CudaVariation, KeepsCasesValidChangesCudasKnobsAndReplaysGraphs) {
  std::set<std::string_view> knobs;
  int with_graphs = 0;
  Rng rng{rc::Random(1)};
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Case subject = generate_case(seed, {.operators = 20});
    const std::size_t calls = steps_of<Call>(subject).size();
    vary_for_cuda(subject, rng);
    ASSERT_TRUE(is_valid(subject)) << seed;
    for (const SetKnob* step : steps_of<SetKnob>(subject)) {
      if (std::ranges::contains(cuda_knobs(), step->knob, &Knob::name)) knobs.insert(find_knob(step->knob)->name);
    }
    with_graphs +=
        static_cast<int>(subject.options.mode == "reduce-overhead" && steps_of<Call>(subject).size() >= calls + 6);
  }
  EXPECT_GE(knobs.size(), 4U);
  EXPECT_GE(with_graphs, 8);
}

}  // namespace
}  // namespace stalemate
