#include "fuzz/conformance/runner.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

#include "fuzz/conformance/batches.hpp"
#include "fuzz/conformance/grading.hpp"
#include "fuzz/run/runs_in_flight.hpp"

namespace stalemate::conformance {
namespace {

// A batch, from when it is planned until all its cells have their grades.
struct BatchRun {
  Batch cells;
  std::shared_ptr<BatchRun> whole;  // The batch that this is a part of, if any.
  Assembly shared;
  Grading grading;
  std::size_t open_parts = 0;
};

class CellRunner {
 public:
  CellRunner(Pool& pool, const CellOptions& options, const TakeGrades& take)
      : running_(pool), options_(options), take_(take) {}

  void run(const Batch& cells) {
    Batch promised;
    for (const Cell* cell : cells) {
      if (auto unpromised = grade_unpromised(*cell, options_.applied_to({}).path)) {
        graded_.push_back(*std::move(unpromised));
      } else {
        promised.push_back(cell);
      }
    }
    if (!promised.empty()) try_alone(promised);
    for (Batch& batch : plan_batches(promised)) waiting_.push_back(std::make_shared<BatchRun>(std::move(batch)));
    while (goes_on() && (running_.in_flight() > 0 || !waiting_.empty())) {
      for (; !waiting_.empty() && running_.has_room(); waiting_.pop_front()) start(waiting_.front());
      for (auto& [batch, case_result] : running_.collect()) {
        batch->grading = grade_batch(batch->cells, batch->shared, std::move(case_result));
        batch->open_parts = batch->grading.again.size();
        for (Batch& part : batch->grading.again)
          waiting_.push_front(std::make_shared<BatchRun>(std::move(part), batch));
        if (batch->open_parts == 0) finish(*batch);
      }
    }
  }

 private:
  bool goes_on() { return goes_on_ = goes_on_ && take_(std::exchange(graded_, {})); }

  void start(const std::shared_ptr<BatchRun>& batch) {
    batch->shared = assemble(batch->cells).value();
    Case& subject = batch->shared.subject;
    subject.options = options_.applied_to(subject.options);
    // A run of one example is made as `replay` will make it.
    running_.submit(
        subject,
        {.executor = options_.executor, .clean_process = count_examples(batch->cells) == 1, .keep_evidence = true},
        batch);
  }

  // Each hang takes minutes, so a backend that hangs on the first cell and on the last gets no others. A cell that gets
  // its grade here is taken out of `cells`.
  void try_alone(Batch& cells) {
    for (const Cell* cell : std::array{cells.front(), cells.back()}) {
      if (cells.empty()) return;
      start(std::make_shared<BatchRun>(Batch{cell}));
      std::vector<RunsInFlight<std::shared_ptr<BatchRun>>::FinishedRun> finished;
      while (finished.empty() && goes_on()) finished = running_.collect();
      if (finished.empty()) return;
      GradedCell graded = grade_batch({cell}, finished[0].label->shared, std::move(finished[0].case_result)).graded[0];
      if (graded.status != Grade::fail) return;
      std::erase(cells, cell);
      if (graded_.emplace_back(std::move(graded)).kind != Kind::hang) return;
    }
    for (const Cell* cell : std::exchange(cells, {})) graded_.push_back(abstention_of(*cell, Reason::not_run));
  }

  void finish(BatchRun& batch) {
    std::string case_file;
    for (GradedCell* cell : fail_together(batch.cells, batch.grading)) {
      if (case_file.empty() && options_.save_shared_case) case_file = options_.save_shared_case(batch.shared.subject);
      cell->case_file = case_file;
    }
    std::ranges::move(batch.grading.graded, std::back_inserter(batch.whole ? batch.whole->grading.graded : graded_));
    if (batch.whole && --batch.whole->open_parts == 0) finish(*batch.whole);
  }

  RunsInFlight<std::shared_ptr<BatchRun>> running_;
  const CellOptions& options_;
  const TakeGrades& take_;
  std::deque<std::shared_ptr<BatchRun>> waiting_;
  std::vector<GradedCell> graded_;  // Since `take_` was last called.
  bool goes_on_ = true;
};

}  // namespace

void run_cells(Pool& pool, const Batch& cells, const CellOptions& options, const TakeGrades& take) {
  CellRunner(pool, options, take).run(cells);
}

}  // namespace stalemate::conformance
