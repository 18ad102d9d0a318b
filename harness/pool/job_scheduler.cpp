#include "harness/pool/job_scheduler.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <poll.h>

#include "corpus/overloaded.hpp"
#include "harness/os/folders.hpp"

namespace stalemate {
using namespace std::chrono_literals;
namespace {

// As many as fit in a core's two gigabytes, beside the fork server and a compiler. More would make fuller batches.
constexpr std::size_t kChildrenPerCore = 12;
// Beyond this a batch's fixed cost no longer shows, and its children only wait longer.
constexpr std::size_t kLargestBatch = 32;
// How often clocks are looked at while nothing else happens.
constexpr int kTickMs = 50;
// How long a core is kept free for triage's next experiment, which would otherwise wait for a whole ordinary job.
constexpr auto kFollowerWait = 100ms;
// The largest precompiled header takes under a minute on an idle machine.
constexpr auto kPreparationLimit = 10min;

// With several cores, some children must be left to run while a batch is built.
std::size_t full_batch(int cores) {
  return std::clamp(JobScheduler::child_limit(cores) * 2 / 3, kChildrenPerCore, kLargestBatch);
}

std::string cause_of(int status) {
  if (status >= 0) return fmt::format("exit {}", status);
  constexpr std::array<std::pair<int, std::string_view>, 10> kNames = {{{SIGSEGV, "SIGSEGV"},
                                                                        {SIGABRT, "SIGABRT"},
                                                                        {SIGFPE, "SIGFPE"},
                                                                        {SIGBUS, "SIGBUS"},
                                                                        {SIGILL, "SIGILL"},
                                                                        {SIGTRAP, "SIGTRAP"},
                                                                        {SIGKILL, "SIGKILL"},
                                                                        {SIGTERM, "SIGTERM"},
                                                                        {SIGSYS, "SIGSYS"},
                                                                        {SIGXCPU, "SIGXCPU"}}};
  for (const auto& [number, name] : kNames) {
    if (number == -status) return std::string(name);
  }
  return fmt::format("signal {}", -status);
}

Observation& observation_of(Task& task) { return task.result.observations.at(task.script); }

void remove_caches(Task& task) {
  if (!task.cache_folder.empty()) discard(std::exchange(task.cache_folder, {}));
}

std::deque<Task>::iterator first_ordinary(std::deque<Task>& queue) {
  return std::ranges::find_if(queue, [](const Task& task) { return !task.job.urgent; });
}

// Moves on to the next script that has anything to run. False if there is none.
bool find_work(Task& task) {
  for (; task.script < task.job.scripts.size(); ++task.script) {
    if (!task.job.scripts[task.script].parts.empty()) return true;
    observation_of(task).ending = Finished{};
  }
  return false;
}

}  // namespace

JobScheduler::JobScheduler(ForkServer& server, int cores)
    : server_(server),
      cores_(static_cast<std::size_t>(cores)),
      child_limit_(child_limit(cores)),
      broker_(server, full_batch(cores)) {}

std::size_t JobScheduler::child_limit(int cores) { return kChildrenPerCore * static_cast<std::size_t>(cores); }

void JobScheduler::add(Task task) {
  task.needs_new_process = task.job.clean_process;
  if (!find_work(task)) {
    finished_.push_back(std::move(task));
    return;
  }
  if (task.job.urgent) core_kept_until_.reset();
  const auto place = task.job.urgent ? first_ordinary(queue_) : queue_.end();
  queue_.insert(place, std::move(task));
}

// A task that has begun goes ahead of the others of its urgency.
void JobScheduler::requeue(Task task) {
  const auto place = task.job.urgent ? queue_.begin() : first_ordinary(queue_);
  queue_.insert(place, std::move(task));
}

void JobScheduler::advance(int interruption) {
  dispatch();
  if (!finished_.empty()) return;
  wait_and_read(interruption);
  enforce_time_limits();
  deliver_kernels();
  dispatch();  // The cores work while the caller deals with what has finished.
}

void JobScheduler::cancel() {
  for (Child& child : std::views::values(children_)) {
    if (child.task) end_early(child, NotRun{});
  }
  for (Task& task : std::exchange(queue_, {})) finished_.push_back(std::move(task));
  broker_.kill_builds();
}

std::size_t JobScheduler::count(Activity activity) const {
  return static_cast<std::size_t>(std::ranges::count(std::views::values(children_), activity, &Child::activity));
}

bool JobScheduler::can_start_task() const {
  if (queue_.empty()) return false;
  const std::size_t busy = children_.size() - count(Activity::idle) - count(Activity::retired);
  return busy < child_limit_ + (queue_.front().job.urgent ? cores_ : 0);
}

Broker::Outlook JobScheduler::outlook() const {
  const auto is_urgent_and_ready = [](const Child& child) {
    return child.activity == Activity::awaiting_core && child.task->job.urgent;
  };
  const bool can_start = can_start_task();
  return {.work_ready = can_start || count(Activity::awaiting_core) > 0,
          .work_running = count(Activity::running) > 0,
          .urgent_ready = (can_start && queue_.front().job.urgent) ||
                          std::ranges::any_of(std::views::values(children_), is_urgent_and_ready)};
}

// Urgent jobs come first, and among equals those that have begun.
JobScheduler::Child* JobScheduler::next_to_resume() {
  const auto order = [](const Child& child) { return std::pair(!child.task->job.urgent, child.since); };
  Child* next = nullptr;
  for (Child& child : std::views::values(children_)) {
    if (child.activity == Activity::awaiting_core && (next == nullptr || order(child) < order(*next))) next = &child;
  }
  const bool outranked = next != nullptr && !next->task->job.urgent && can_start_task() && queue_.front().job.urgent;
  return outranked ? nullptr : next;
}

void JobScheduler::dispatch() {
  if (core_kept_until_ && (Clock::now() >= *core_kept_until_ || outlook().urgent_ready)) core_kept_until_.reset();
  while (count(Activity::running) + broker_.builds_running() + (core_kept_until_ ? 1 : 0) < cores_) {
    if (broker_.has_waiters() && broker_.start_build(outlook())) continue;
    if (Child* child = next_to_resume()) {
      child->activity = Activity::running;
      child->since = Clock::now();
      child->channel.send(std::exchange(child->kernels, {}));
    } else if (can_start_task()) {
      start_task();
    } else {
      return;
    }
  }
}

// The child that worked last is the warmest, and using it lets the others stay small.
JobScheduler::Child& JobScheduler::child_for(const Task& task) {
  Child* warmest = nullptr;
  for (Child& child : std::views::values(children_)) {
    if (child.activity == Activity::idle && (warmest == nullptr || child.since > warmest->since)) warmest = &child;
  }
  if (warmest != nullptr && !task.needs_new_process) return *warmest;
  if (warmest != nullptr && children_.size() - count(Activity::retired) > child_limit_) retire(*warmest);
  auto [id, channel] = server_.fork();
  return children_.emplace(id, Child{.id = id, .channel = std::move(channel)}).first->second;
}

void JobScheduler::start_task() {
  Child& child = child_for(queue_.front());
  child.task = std::move(queue_.front());
  queue_.pop_front();
  child.activity = Activity::running;
  child.since = Clock::now();
  start_part(child);
}

void JobScheduler::start_part(Child& child) {
  Task& task = *child.task;
  if (task.part == 0) task.cache_folder = server_.folder() / fmt::format("caches-{}", ++scripts_begun_);
  const std::vector<std::string>& parts = task.job.scripts[task.script].parts;
  child.channel.send(
      protocol::RunPart{.source = parts[task.part],
                        .cache_folder = task.cache_folder,
                        .last = task.part + 1 == parts.size(),
                        .fast = task.job.executor == Executor::fast && server_.info().no_fast_executor.empty(),
                        .coverage = task.job.coverage});
}

void JobScheduler::wait_and_read(int interruption) {
  std::vector<pollfd> watched = {{.fd = interruption, .events = POLLIN},
                                 {.fd = server_.descriptor(), .events = POLLIN}};
  std::vector<Child*> running;
  for (Child& child : std::views::values(children_)) {
    if (child.activity != Activity::running) continue;
    running.push_back(&child);
    watched.push_back({.fd = child.channel.descriptor(), .events = POLLIN});
  }
  const bool clocks_run = !running.empty() || broker_.has_waiters() || broker_.builds_running() > 0 || core_kept_until_;
  poll(watched.data(), watched.size(), clocks_run ? kTickMs : -1);

  for (std::size_t index = 0; index < running.size(); ++index) {
    if (watched[index + 2].revents != 0) read_reports(*running[index]);
  }
  if (watched[1].revents == 0) return;
  while (const auto exit = server_.next_exit()) handle_exit(*exit);
}

void JobScheduler::read_reports(Child& child) {
  try {
    while (child.activity == Activity::running) {
      auto report = child.channel.receive();
      if (!report) return;
      handle(child, std::move(*report));
    }
  } catch (const protocol::DecodeError& error) {
    end_early(child, Crashed{.cause = "garbled report", .output = error.what()});
  }
}

void JobScheduler::handle(Child& child, protocol::Report report) {
  Observation& observation = observation_of(*child.task);
  std::visit(Overloaded{
                 [&](protocol::StepBegan& began) { observation.unfinished_step = began.step; },
                 [&](protocol::StepEnded& ended) {
                   observation.steps.push_back(std::move(ended.observed));
                   observation.unfinished_step.reset();
                 },
                 [&](protocol::PartEnded& ended) { end_part(child, std::move(ended)); },
                 [&](protocol::KernelsWanted& wanted) {
                   count_time(child);
                   child.activity = Activity::awaiting_kernels;
                   broker_.request(child.id, std::move(wanted.kernels), child.task->job.urgent);
                 },
                 [&](protocol::Preparing& preparing) {
                   count_time(child);
                   child.preparing = preparing.under_way;
                 },
                 [&](protocol::AllocationFailed&) { end_early(child, OutOfMemory{}); },
                 [&](protocol::StockNeeded&) { rerun_on_stock(child); },
                 [](auto&) { throw protocol::DecodeError("a child sent what only the fork server may"); },
             },
             report);
}

void JobScheduler::end_part(Child& child, protocol::PartEnded ended) {
  count_time(child);
  Task& task = *child.task;
  task.result.cpu_s += ended.cpu_s - std::exchange(child.cpu_s, ended.cpu_s);
  task.result.lines.insert(task.result.lines.end(), ended.lines.begin(), ended.lines.end());

  const bool was_last = ++task.part == task.job.scripts[task.script].parts.size();
  const bool script_ended = was_last || ended.error;
  if (script_ended) {
    observation_of(task).ending = ended.error ? Ending(std::move(*ended.error)) : Ending(Finished{});
    if (!was_last) remove_caches(task);
    task.cache_folder.clear();
    task.part = 0;
    ++task.script;
  }
  const bool job_ended = !find_work(task);
  // After a part that compiled nothing, the same process serves as well as a new one.
  const bool restarts = !script_ended && ended.compiled;
  if (!job_ended && !restarts && ended.reusable) {
    start_part(child);
    return;
  }

  // A job that asks for a clean process may be an experiment that patches PyTorch, which no reset undoes.
  const bool keeps_child = ended.reusable && !task.job.clean_process;
  Task moved = keeps_child ? *std::exchange(child.task, std::nullopt) : retire(child);
  if (keeps_child) child.activity = Activity::idle;
  if (job_ended) {
    if (moved.job.followed) core_kept_until_ = Clock::now() + kFollowerWait;
    finished_.push_back(std::move(moved));
  } else {
    moved.needs_new_process = !script_ended || moved.job.clean_process;
    requeue(std::move(moved));
  }
}

void JobScheduler::handle_exit(const ForkServer::Exit& exit) {
  const auto found = children_.find(exit.id);
  if (found == children_.end()) {
    broker_.finish_build(exit);
    return;
  }
  Child& child = found->second;
  read_reports(child);
  if (child.task) {
    child.task->result.cpu_s += std::max(0.0, exit.cpu_s - child.cpu_s);
    end_early(child, Crashed{.cause = cause_of(exit.status), .output = last_lines(exit.output)});
  }
  children_.erase(found);
}

void JobScheduler::deliver_kernels() {
  for (Broker::Answer& answer : broker_.take_answers()) {
    Child& child = children_.at(answer.child);
    child.task->result.cpu_s += answer.cpu_s;
    if (answer.built) {
      child.kernels = std::move(*answer.built);
      child.activity = Activity::awaiting_core;
    } else {
      rerun_on_stock(child);
    }
  }
}

void JobScheduler::enforce_time_limits() {
  broker_.kill_overdue_builds();
  for (Child& child : std::views::values(children_)) {
    if (child.activity != Activity::running) continue;
    Task& task = *child.task;
    const Clock::duration elapsed = Clock::now() - child.since;
    if (child.preparing ? elapsed < kPreparationLimit : task.time_used + elapsed < task.job.time_limit) continue;

    // Time spent waiting for a core does not count, so that a busy machine is not taken for a hang. This also
    // subtracts, once, what the child waited during earlier jobs.
    const double starved_s = server_.starved_s(child.id);
    const std::chrono::duration<double> excused(starved_s - std::exchange(child.starved_s, starved_s));
    task.time_used -= std::chrono::duration_cast<Clock::duration>(excused);
    if (child.preparing || task.time_used + elapsed >= task.job.time_limit) end_early(child, TimedOut{});
  }
}

void JobScheduler::count_time(Child& child) {
  const Clock::time_point now = Clock::now();
  if (!child.preparing) child.task->time_used += now - child.since;
  child.since = now;
}

// Returns the child's task, if it had one.
Task JobScheduler::retire(Child& child) {
  Task task = std::exchange(child.task, std::nullopt).value_or(Task{});
  task.result.cpu_s += std::max(0.0, server_.child_cpu_s(child.id) - child.cpu_s);
  server_.kill(child.id);
  broker_.withdraw(child.id);
  child.activity = Activity::retired;
  return task;
}

void JobScheduler::end_early(Child& child, Ending ending) {
  Task task = retire(child);
  observation_of(task).ending = std::move(ending);
  remove_caches(task);
  finished_.push_back(std::move(task));
}

// Only stock PyTorch can show how it fails to build a kernel, so the script starts again there.
void JobScheduler::rerun_on_stock(Child& child) {
  Task task = retire(child);
  remove_caches(task);
  observation_of(task) = {};
  task.part = 0;
  task.time_used = {};
  task.job.executor = Executor::stock;
  task.needs_new_process = task.job.clean_process;
  requeue(std::move(task));
}

}  // namespace stalemate
