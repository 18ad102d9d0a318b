// Gathers the kernels that many children wait for, and has them built together: most of a C++ compiler's time is the
// same for one kernel as for fifty.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/pool/fork_server.hpp"

namespace stalemate {

class Broker {
 public:
  using Clock = std::chrono::steady_clock;

  // A batch is full when `full_batch` children wait for it.
  Broker(ForkServer& server, std::size_t full_batch) : server_(server), full_batch_(full_batch) {}

  void request(ProcessId child, std::vector<protocol::Kernel> kernels, bool urgent);
  void withdraw(ProcessId child) { waiters_.erase(child); }

  // What else the pool could do with a free core, and so whether waiting can make a batch fuller.
  struct Outlook {
    bool work_ready = false;    // Something else can use the core.
    bool work_running = false;  // A child is running, which may ask for kernels soon.
    bool urgent_ready = false;  // An urgent job can use the core.
  };
  // Starts one build, on a core that the caller has free, if one is due.
  bool start_build(const Outlook& outlook);
  [[nodiscard]] std::size_t builds_running() const { return builds_.size(); }
  [[nodiscard]] bool has_waiters() const { return !waiters_.empty(); }

  [[nodiscard]] const BuildTotals& totals() const { return totals_; }

  // Does nothing if the process was no build.
  void finish_build(const ForkServer::Exit& exit);
  void kill_overdue_builds();
  void kill_builds();

  struct Answer {
    ProcessId child = 0;
    std::optional<protocol::KernelsBuilt> built;  // Empty if one of its kernels does not compile.
    double cpu_s = 0;                             // Its share of the builds.
  };
  // The children whose wait is over.
  std::vector<Answer> take_answers();

 private:
  enum class Stage : std::uint8_t { queued, building, built, failed };

  struct Entry {
    protocol::Kernel kernel;
    std::size_t command = 0;  // Equal for equal command lines.
    Stage stage = Stage::queued;
    protocol::KernelPlace place;
    double unbilled_cpu_s = 0;
  };
  using Batch = std::vector<std::shared_ptr<Entry>>;

  struct Waiter {
    Batch entries;
    Clock::time_point since;
    bool urgent = false;
  };

  // The queued kernels that share a command line, and who waits for them.
  struct Group {
    Batch entries;
    std::size_t waiters = 0;
    Clock::duration longest_wait{};
    std::optional<Clock::duration> longest_urgent_wait;
  };

  struct Build {
    Batch entries;
    std::filesystem::path source;
    std::filesystem::path library;
    Clock::time_point deadline;
  };

  std::shared_ptr<Entry> entry_for(protocol::Kernel kernel);
  [[nodiscard]] std::map<std::size_t, Group> queued_groups() const;
  [[nodiscard]] bool is_due(const Group& group, const Outlook& outlook) const;
  void launch(Batch entries);
  void retry(Batch entries, std::string_view compiler_output);
  void forget_old_libraries();

  ForkServer& server_;
  std::size_t full_batch_;
  std::map<std::vector<std::string>, std::size_t> commands_;
  std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;  // By all that makes two kernels the same.
  std::map<ProcessId, Waiter> waiters_;
  std::map<ProcessId, Build> builds_;
  std::deque<Batch> retries_;
  std::deque<std::filesystem::path> libraries_;  // The oldest first.
  BuildTotals totals_;
};

}  // namespace stalemate
