// The warmed Python process, from which every other process of the worker is started.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "harness/pool/channel.hpp"
#include "harness/pool/pool.hpp"
#include "harness/pool/session.hpp"

namespace stalemate {

using protocol::ProcessId;

// Only `info`, `focus` and `cpu_s` may be called from more than one thread.
class ForkServer {
 public:
  // Returns once the target is ready, and throws as Pool's constructor does.
  explicit ForkServer(const PoolOptions& options);

  [[nodiscard]] const TargetInfo& info() const { return info_; }
  [[nodiscard]] const std::vector<FocusedFunction>& focus() const { return focus_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return session_->folder(); }
  [[nodiscard]] int descriptor() const { return session_->channel().descriptor(); }

  struct Child {
    ProcessId id = 0;
    Channel channel;
  };
  Child fork();
  ProcessId spawn(std::vector<std::string> command);
  void kill(ProcessId id);  // With all that it has started. Its exit is reported like any other.

  struct Exit {
    ProcessId id = 0;
    int status = 0;  // The exit code, or the signal's number negated.
    double cpu_s = 0;
    std::string output;
  };
  // The next exit that has been reported, without waiting. Throws TargetError if the server has died.
  std::optional<Exit> next_exit();

  [[nodiscard]] double cpu_s() const;
  [[nodiscard]] double child_cpu_s(ProcessId id) const;  // Zero once it has exited.

  // How long a child has been ready to run while other work held the machine's cores.
  [[nodiscard]] double starved_s(ProcessId id) const;

 private:
  [[nodiscard]] std::filesystem::path output_file(ProcessId id) const;

  std::unique_ptr<Session> session_;
  TargetInfo info_;
  std::vector<FocusedFunction> focus_;
  int pid_ = 0;
  ProcessId last_id_ = 0;

  mutable std::mutex mutex_;
  std::map<ProcessId, int> child_pids_;
  mutable double cpu_s_ = 0;
};

// The end of what a process wrote: enough to show why it died.
std::string last_lines(std::string_view output);

}  // namespace stalemate
