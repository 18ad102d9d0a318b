// Starting other programs, with no shell between, and waiting for them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stalemate {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

std::optional<std::filesystem::path> find_on_path(std::string_view program);

enum class Group : std::uint8_t {
  ours,         // The terminal's signals reach it along with us.
  own,          // It leads a process group.
  own_session,  // It leads a session, and starts with every signal unblocked and at its default.
};

struct Launch {
  std::vector<std::string> words;  // A first word without a slash is looked up on our own PATH.
  Environment environment = own_environment();
  std::filesystem::path output = "/dev/null";  // Created if need be, and appended to.
  std::filesystem::path errors;                // Empty: they go with the output.
  std::vector<int> descriptors;                // It gets these as its 3, 4 and so on.
  Group group = Group::ours;
  bool ends_with_thread = false;  // The kernel kills it when the thread that started it ends, however that happens.
};

struct Exit {
  int code = -1;     // Negative if a signal ended it.
  int signal = 0;    // That signal.
  double cpu_s = 0;  // With the children that it waited for.
};

// It has no standard input and dumps no core. If it still runs when this object goes, it is killed.
class Process {
 public:
  // Throws std::system_error if the program cannot be started.
  explicit Process(Launch launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] int id() const { return id_; }

  // To the whole group, if it leads one. Does nothing once `poll` or `wait` has seen it end.
  void send(int signal_number) const;

  std::optional<Exit> poll();  // Nothing while it runs.
  Exit wait();

 private:
  void reap(int options);

  int id_ = 0;
  bool leads_group_;
  std::optional<Exit> exit_;
};

double own_cpu_s();
double children_cpu_s();  // Of those that have ended and been waited for.

}  // namespace stalemate
