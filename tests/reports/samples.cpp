#include "tests/reports/samples.hpp"

namespace stalemate {
namespace {

TargetInfo sample_target() {
  return {.torch_version = "2.10.0",
          .python_version = "3.12.9",
          .system = "Linux x86_64",
          .cpu = "AMD EPYC 7B13",
          .compiler = "g++ 12.2.0",
          .vector_isa = "avx2"};
}

Case two_calls() {
  const Call call{.arguments = {TensorSpec{.shape = {2, 3}, .values = {1.5}}, -0.0}};
  return {.program = {.main = {.name = "f", .parameters = {"x0", "x1"}, .results = {"x0"}}},
          .history = {call, SetKnob{.knob = "default_dtype", .value = "float64"}, call}};
}

}  // namespace

FindingReport stale_dtype_report() {
  return {.finding = {.signature = "stale dtype in fx-graph-cache after default_dtype",
                      .kind = Kind::dtype,
                      .stale = true,
                      .layer = "fx-graph-cache",
                      .knobs = {"default_dtype"},
                      .ops = {"ones"},
                      .first_seen_s = 12,
                      .reruns = 3,
                      .reruns_diverged = 3,
                      .minimal = true,
                      .reproduces = true,
                      .divergence = {.kind = Kind::dtype,
                                     .step = 2,
                                     .property = Property::dtype,
                                     .path = "result",
                                     .eager = "torch.float64",
                                     .compiled = "torch.float32"},
                      .trials = {{.what = "backend aot_eager", .result = "agrees"},
                                 {.what = "backend inductor", .result = "diverges"},
                                 {.what = "graph caches off", .result = "agrees"}},
                      .evidence = {"inductor.fxgraph_cache_hit rose by 1"},
                      .workaround = "torch._inductor.config.fx_graph_cache = False",
                      .known = KnownIssue{.title = "The FX graph cache ignores the default dtype",
                                          .upstream = "https://github.com/pytorch/pytorch/issues/184405"},
                      .target = sample_target()},
          .reduced = two_calls(),
          .reproducer = "import torch\n\nprint(torch.ones(2))\n"};
}

FindingReport wrong_value_report() {
  const ElementReport elements{.tolerance = {.rtol = 1.3e-6, .atol = 1e-5},
                               .total = 6,
                               .differing = 1,
                               .worst = {{.index = {1, 2}, .eager = "0.25", .compiled = "8", .referee = "0.25000001"}},
                               .eager_error = 1e-8,
                               .compiled_error = 7.75};
  return {.finding = {.signature = "value in inductor with var_mean",
                      .flaky = true,
                      .layer = "inductor",
                      .ops = {"var_mean"},
                      .first_seen_s = 7,
                      .reruns = 5,
                      .reruns_diverged = 2,
                      .divergence = {.path = "result[1]", .eager = "0.25", .compiled = "8", .elements = elements},
                      .target = sample_target()},
          .reduced = two_calls(),
          .reproducer = "import torch\n"};
}

FindingReport report_full_of(const std::string& text) {
  const ElementReport elements{.worst = {{.eager = text, .compiled = text, .referee = text}}};
  return {.finding = {.signature = text,
                      .kind = Kind::exception,
                      .severity = Severity::loud,
                      .layer = text,
                      .culprit = text,
                      .knobs = {text},
                      .ops = {text},
                      .divergence = {.kind = Kind::exception,
                                     .property = Property::shares_memory,
                                     .path = text,
                                     .other_path = text,
                                     .eager = text,
                                     .compiled = text,
                                     .symptom = text,
                                     .elements = elements},
                      .trials = {{.what = text, .result = text}},
                      .evidence = {text},
                      .workaround = text,
                      .known = KnownIssue{.title = text, .upstream = text, .intended = true},
                      .imports = {text},
                      .target = {.torch_version = text, .system = text, .cpu = text, .compiler = text}},
          .reduced = {.options = {.backend = text}, .history = {SetKnob{.knob = text, .value = text}}},
          .reproducer = text};
}

Summary sample_summary() {
  return {.cases = 1200,
          .valid_cases = 1190,
          .calls_compared = 4950,
          .distinct_ops = 2,
          .distinct_knobs = 1,
          .findings = 2,
          .lines_covered = 15000,
          .elapsed_s = 120,
          .cpu_s = 230,
          .vectorized = true,
          .target = sample_target(),
          .abstentions = {{"not_compiled", 10}, {"ill_conditioned", 40}},
          .cases_by_backend = {{"inductor", 1200}},
          .patterns_fired = {{"addmm", 3}, {"mm_plus_mm", 0}},
          .ops_by_dtype = {{"add", {{"float32", 900}, {"int64", 4}}}, {"ones", {{"float64", 50}}}},
          .knobs_by_value = {{"default_dtype", {{"float64", 70}}}},
          .timeline = {{.elapsed_s = 60, .cases = 500, .lines_covered = 12000, .findings = 1},
                       {.elapsed_s = 120, .cases = 1200, .lines_covered = 15000, .findings = 2}}};
}

}  // namespace stalemate
