// The worker's processes as a whole, and the folder in which they write.
#pragma once

#include <filesystem>
#include <optional>

#include "harness/os/file_lock.hpp"
#include "harness/os/process.hpp"
#include "harness/pool/channel.hpp"

namespace stalemate {

// The worker runs in a session of its own, which the terminal's signals do not reach. Its leader, the keeper, ends
// every process in it and removes the folder when this object goes, or when our process does, however it ends. If
// the keeper is killed as well, the next session removes the folder.
class Session {
 public:
  // Throws TargetError if the interpreter cannot be started.
  explicit Session(const std::filesystem::path& python);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Channel& channel() { return channel_; }  // To the fork server.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path log() const { return folder_ / "log"; }  // The fork server's output.
  [[nodiscard]] int keeper_pid() const { return keeper_->id(); }

 private:
  void launch(const std::filesystem::path& python);

  std::filesystem::path folder_;
  std::optional<FileLock> in_use_;
  Channel channel_;
  Descriptor lifeline_;
  std::optional<Process> keeper_;
};

}  // namespace stalemate
