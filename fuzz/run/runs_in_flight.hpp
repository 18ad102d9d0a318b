// Cases in flight, for one thread that submits them and collects each as it finishes.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "fuzz/run/case_run.hpp"
#include "harness/pool/housekeeping.hpp"

namespace stalemate {

// A `Label` comes back with each result, to say what it is of.
template <class Label>
class RunsInFlight {
 public:
  struct FinishedRun {
    Label label;
    CaseResult case_result;
  };

  // The longest that `collect` usually waits.
  static constexpr std::chrono::milliseconds kPatience{200};

  explicit RunsInFlight(Pool& pool) : pool_(&pool) {}

  [[nodiscard]] int in_flight() const { return in_flight_; }
  [[nodiscard]] bool has_room() const { return in_flight_ < pool_->capacity(); }

  void submit(Case subject, const RunOptions& options, Label label) {
    ++in_flight_;
    run_case(*pool_, std::move(subject), options,
             [inbox = inbox_, label = std::move(label)](CaseResult&& case_result) mutable {
               const std::scoped_lock lock(inbox->mutex);
               inbox->finished.push_back({.label = std::move(label), .case_result = std::move(case_result)});
               inbox->arrived.notify_one();
             });
  }

  // Throws if the worker has died or the disk is full, since what has finished then says nothing of PyTorch.
  std::vector<FinishedRun> collect(std::chrono::milliseconds patience = kPatience) {
    std::vector<FinishedRun> finished = take(patience);
    in_flight_ -= static_cast<int>(finished.size());
    pool_->check_alive();
    for (const FinishedRun& run : finished) require_room_was_left(run.case_result.compiled);
    return finished;
  }

 private:
  struct Inbox {
    std::mutex mutex;
    std::condition_variable arrived;
    std::vector<FinishedRun> finished;
  };

  std::vector<FinishedRun> take(std::chrono::milliseconds patience) {
    std::unique_lock lock(inbox_->mutex);
    inbox_->arrived.wait_for(lock, patience, [this] { return !inbox_->finished.empty(); });
    return std::exchange(inbox_->finished, {});
  }

  Pool* pool_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();  // The pool's last callbacks may come after this has gone.
  int in_flight_ = 0;
};

}  // namespace stalemate
