// Shares the cores between jobs and kernel builds, and follows each job from child to child.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "harness/kernels/broker.hpp"
#include "harness/pool/fork_server.hpp"
#include "harness/pool/pool.hpp"

namespace stalemate {

// A job, and how far it has come.
struct Task {
  Job job;
  std::function<void(JobResult)> done;
  JobResult result;  // With an observation for each script from the start.
  std::size_t script = 0;
  std::size_t part = 0;
  std::filesystem::path cache_folder;  // The current script's, once it has begun.
  bool needs_new_process = false;
  std::chrono::steady_clock::duration time_used{};
};

// For one thread. A core is held by a running child or by a build; a child that waits for its kernels holds none.
class JobScheduler {
 public:
  JobScheduler(ForkServer& server, int cores);

  // How many jobs can be under way at once, each in a child.
  static std::size_t child_limit(int cores);

  void add(Task task);

  // Starts what can start, waits until something happens or `interruption` is readable, and deals with it. Throws
  // TargetError if the fork server has died.
  void advance(int interruption);

  // Finishes every task as it stands.
  void cancel();

  [[nodiscard]] const BuildTotals& build_totals() const { return broker_.totals(); }
  std::vector<Task> take_finished() { return std::exchange(finished_, {}); }

 private:
  using Clock = std::chrono::steady_clock;

  enum class Activity : std::uint8_t {
    idle,
    running,
    awaiting_kernels,
    awaiting_core,  // Its kernels are built.
    retired,        // Killed, and its exit is not yet reported.
  };

  struct Child {
    ProcessId id = 0;
    Channel channel;
    Activity activity = Activity::idle;
    std::optional<Task> task;
    protocol::KernelsBuilt kernels;
    Clock::time_point since;  // When its activity began, or its task's time was last counted.
    bool preparing = false;
    double cpu_s = 0;      // The CPU time that has already been billed to tasks.
    double starved_s = 0;  // The wait for a core that has already been taken off time limits.
  };

  [[nodiscard]] std::size_t count(Activity activity) const;
  [[nodiscard]] bool can_start_task() const;
  [[nodiscard]] Broker::Outlook outlook() const;
  Child* next_to_resume();
  Child& child_for(const Task& task);
  void requeue(Task task);
  void dispatch();
  void start_task();
  void start_part(Child& child);

  void wait_and_read(int interruption);
  void read_reports(Child& child);
  void handle(Child& child, protocol::Report report);
  void end_part(Child& child, protocol::PartEnded ended);
  void handle_exit(const ForkServer::Exit& exit);
  void deliver_kernels();
  void enforce_time_limits();

  static void count_time(Child& child);
  Task retire(Child& child);
  void end_early(Child& child, Ending ending);
  void rerun_on_stock(Child& child);

  ForkServer& server_;
  std::size_t cores_;
  std::size_t child_limit_;
  Broker broker_;
  std::deque<Task> queue_;
  std::map<ProcessId, Child> children_;
  std::vector<Task> finished_;
  std::uint64_t scripts_begun_ = 0;
  std::optional<Clock::time_point> core_kept_until_;  // See Job::followed.
};

}  // namespace stalemate
