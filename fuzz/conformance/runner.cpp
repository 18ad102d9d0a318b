#include "fuzz/conformance/runner.hpp"

#include <deque>
#include <utility>

#include "fuzz/conformance/batches.hpp"
#include "fuzz/conformance/grading.hpp"
#include "fuzz/run/runs_in_flight.hpp"

namespace stalemate::conformance {
namespace {

struct AssembledBatch {
  Batch cells;
  Assembly shared;
};

void start(RunsInFlight<AssembledBatch>& running, Batch cells, const CellOptions& options) {
  Assembly shared = assemble(cells).value();
  shared.subject.options = options.applied_to(shared.subject.options);
  Case subject = shared.subject;
  // A run that can fail a cell is made as `replay` will make it.
  const RunOptions run_options{
      .executor = options.executor, .clean_process = count_examples(cells) == 1, .keep_evidence = true};
  running.submit(std::move(subject), run_options, {.cells = std::move(cells), .shared = std::move(shared)});
}

}  // namespace

void run_cells(Pool& pool, const Batch& cells, const CellOptions& options,
               const std::function<bool(std::vector<GradedCell>)>& take) {
  Batch promised;
  std::vector<GradedCell> graded;
  for (const Cell* cell : cells) {
    if (auto unpromised = grade_unpromised(*cell, options.applied_to({}).path)) {
      graded.push_back(*std::move(unpromised));
    } else {
      promised.push_back(cell);
    }
  }

  RunsInFlight<AssembledBatch> running(pool);
  std::deque<Batch> waiting;
  std::ranges::move(plan_batches(promised), std::back_inserter(waiting));
  while (take(std::exchange(graded, {})) && (running.in_flight() > 0 || !waiting.empty())) {
    for (; !waiting.empty() && running.has_room(); waiting.pop_front()) {
      start(running, std::move(waiting.front()), options);
    }
    for (auto& [batch, case_result] : running.collect()) {
      Grading grading = grade_batch(batch.cells, batch.shared, std::move(case_result));
      std::ranges::move(grading.graded, std::back_inserter(graded));
      std::ranges::move(grading.again, std::front_inserter(waiting));
    }
  }
}

}  // namespace stalemate::conformance
