#include "harness/pool/pool.hpp"

#include <algorithm>
#include <csignal>
#include <exception>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include <sys/eventfd.h>

#include "corpus/errors.hpp"
#include "harness/pool/fork_server.hpp"
#include "harness/pool/job_scheduler.hpp"

namespace stalemate {

// The scheduler belongs to a thread of its own. Other threads reach it through the inbox.
class Pool::State {
 public:
  explicit State(const PoolOptions& options)
      : cores_(std::max(1, options.jobs)), server_(options), scheduler_(server_, cores_) {
    if (doorbell_.number() < 0) throw TargetError("cannot start the pool: too many files are open");
    thread_ = std::thread([this] { serve(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() = default;

  [[nodiscard]] int cores() const { return cores_; }
  [[nodiscard]] const ForkServer& server() const { return server_; }

  void submit(Task task) {
    std::unique_lock lock(mutex_);
    if (cancelled_) {
      lock.unlock();
      task.done(std::move(task.result));
      return;
    }
    inbox_.push_back(std::move(task));
    eventfd_write(doorbell_.number(), 1);
  }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    eventfd_write(doorbell_.number(), 1);
  }

  // Returns once every job's `done` has been called.
  void stop() {
    cancel();
    thread_.join();
  }

  void check_alive() const {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  [[nodiscard]] BuildTotals build_totals() const {
    const std::scoped_lock lock(mutex_);
    return build_totals_;
  }

 private:
  void serve() {
    // Signals are for the program's own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);

    while (empty_inbox()) {
      guarded([this] { scheduler_.advance(doorbell_.number()); });
      report_finished();
    }
    scheduler_.cancel();
    report_finished();
  }

  // False once the pool is cancelled, after which nothing more arrives.
  bool empty_inbox() {
    const std::scoped_lock lock(mutex_);
    eventfd_t rings = 0;
    if (!inbox_.empty()) eventfd_read(doorbell_.number(), &rings);
    for (Task& task : std::exchange(inbox_, {})) scheduler_.add(std::move(task));
    return !cancelled_;
  }

  void report_finished() {
    {
      const std::scoped_lock lock(mutex_);
      build_totals_ = scheduler_.build_totals();
    }
    for (Task& task : scheduler_.take_finished()) guarded([&] { task.done(std::move(task.result)); });
  }

  // A failure on this thread cancels the pool, and is kept for `check_alive` to throw.
  void guarded(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      cancelled_ = true;
    }
  }

  int cores_;
  ForkServer server_;
  JobScheduler scheduler_;
  Descriptor doorbell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  mutable std::mutex mutex_;
  std::vector<Task> inbox_;
  bool cancelled_ = false;
  std::exception_ptr failure_;
  BuildTotals build_totals_;

  std::thread thread_;
};

Pool::Pool(const PoolOptions& options) : state_(std::make_unique<State>(options)) {}

Pool::~Pool() { state_->stop(); }

const TargetInfo& Pool::info() const { return state_->server().info(); }

const std::vector<FocusedFunction>& Pool::focus() const { return state_->server().focus(); }

// One job for each child, and one in the queue for each core, so that none waits for the caller.
int Pool::capacity() const { return static_cast<int>(JobScheduler::child_limit(state_->cores())) + state_->cores(); }

void Pool::submit(Job job, std::function<void(JobResult)> done) {
  Task task{.job = std::move(job), .done = std::move(done)};
  task.result.observations.resize(task.job.scripts.size());
  state_->submit(std::move(task));
}

std::future<JobResult> Pool::submit(Job job) {
  const auto promise = std::make_shared<std::promise<JobResult>>();
  std::future<JobResult> result = promise->get_future();
  submit(std::move(job), [promise](JobResult finished) { promise->set_value(std::move(finished)); });
  return result;
}

void Pool::cancel() { state_->cancel(); }

void Pool::check_alive() const { state_->check_alive(); }

BuildTotals Pool::build_totals() const { return state_->build_totals(); }

double Pool::cpu_s() const { return state_->server().cpu_s(); }

}  // namespace stalemate
