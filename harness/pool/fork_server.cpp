#include "harness/pool/fork_server.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "harness/emitter/device.hpp"
#include "harness/pool/availability.hpp"
#include "harness/pool/housekeeping.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

// Holds a failed build's every complaint, and bounds what a script that prints without end can cost us.
constexpr std::streamoff kMaxOutputBytes = std::streamoff{1} << 20U;
constexpr int kLastLines = 12;
constexpr std::size_t kLastBytes = 2000;

std::string read_output(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  stream.seekg(std::max<std::streamoff>(0, stream.tellg() - kMaxOutputBytes));
  return {std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>()};
}

// With that of the children that it has reaped. Zero for a process that has gone.
double process_cpu_s(int pid) {
  constexpr int kFieldsBeforeTimes = 11;  // After the name: see proc_pid_stat(5).
  std::ifstream file(fmt::format("/proc/{}/stat", pid));
  std::string line;
  if (!std::getline(file, line)) return 0;
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < kFieldsBeforeTimes; ++field) fields >> skipped;
  double user = 0;
  double system = 0;
  double children_user = 0;
  double children_system = 0;
  fields >> user >> system >> children_user >> children_system;
  return (user + system + children_user + children_system) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

protocol::Setup setup_for(const PoolOptions& options, bool warm_up) {
  protocol::Setup setup{.backend = options.target.backend,
                        .oldest_torch = std::string(kOldestTorch),
                        .warm_folder = fs::absolute(cache_folder() / "warm"),
                        .knob_reset = on_device(options.knob_reset, options.target.device),
                        .knob_probe = on_device(options.knob_probe, options.target.device),
                        .warm_up = warm_up,
                        .warm_inductor = options.warm_inductor,
                        .coverage = options.coverage,
                        .device = options.target.device};
  for (const fs::path& file : options.target.imports) {
    read_file(file);  // A missing file is reported now, and not after PyTorch has loaded.
    setup.imports.push_back(fs::absolute(file));
  }
  for (const fs::path& file : options.target.models) setup.models.push_back(fs::absolute(file));
  if (!setup.models.empty()) setup.working_folder = fs::current_path();
  return setup;
}

// Nothing if the stream ends first.
std::optional<protocol::Report> await_report(Channel& channel) {
  while (true) {
    auto report = channel.receive();
    if (report || !channel.is_open()) return report;
    pollfd readable{.fd = channel.descriptor(), .events = POLLIN};
    poll(&readable, 1, -1);
  }
}

}  // namespace

std::string last_lines(std::string_view output) {
  if (output.size() > kLastBytes) output.remove_prefix(output.size() - kLastBytes);
  while (output.ends_with('\n')) output.remove_suffix(1);
  while (std::ranges::count(output, '\n') >= kLastLines) output.remove_prefix(output.find('\n') + 1);
  return std::string(output);
}

ForkServer::ForkServer(const PoolOptions& options) {
  prune_cache();
  // A fault that kills the warm-up is for a case to find, in a child.
  if (!start(options, true)) start(options, false);
  if (!options.target.backend.empty()) require_backend(info_, options.target.backend);
}

bool ForkServer::start(const PoolOptions& options, bool warm_up) {
  const protocol::Setup setup = setup_for(options, warm_up);
  session_ = std::make_unique<Session>(options.target.python);
  session_->channel().send(setup);

  bool importing = false;
  bool warming_up = false;
  while (auto report = await_report(session_->channel())) {
    if (auto* ready = std::get_if<protocol::Ready>(&*report)) {
      info_ = std::move(ready->info);
      pid_ = ready->pid;
      return true;
    }
    if (const auto* refused = std::get_if<protocol::Refused>(&*report)) {
      if (refused->import_failed) throw InputError(refused->message);
      throw TargetError(refused->message);
    }
    importing = std::holds_alternative<protocol::Importing>(*report);
    warming_up = std::holds_alternative<protocol::WarmingUp>(*report);
  }
  if (warming_up) return false;
  const std::string output = last_lines(read_output(session_->log()));
  if (importing && !setup.imports.empty()) throw InputError(fmt::format("an --import file ended Python\n{}", output));
  throw TargetError(fmt::format("{} ended before it had loaded PyTorch. Check that it is Python 3.10 or later\n{}",
                                options.target.python.string(), output));
}

fs::path ForkServer::output_file(ProcessId id) const { return folder() / fmt::format("output-{}", id); }

ForkServer::Child ForkServer::fork() {
  auto [ours, theirs] = socket_pair();
  const ProcessId id = ++last_id_;
  session_->channel().send(protocol::Fork{.id = id, .output = output_file(id)}, theirs);
  return {.id = id, .channel = Channel(std::move(ours))};
}

ProcessId ForkServer::spawn(std::vector<std::string> command) {
  const ProcessId id = ++last_id_;
  session_->channel().send(protocol::Spawn{.id = id, .command = std::move(command), .output = output_file(id)});
  return id;
}

void ForkServer::kill(ProcessId id) { session_->channel().send(protocol::Kill{.id = id}); }

std::optional<ForkServer::Exit> ForkServer::next_exit() {
  while (const auto report = session_->channel().receive()) {
    const std::scoped_lock lock(mutex_);
    if (const auto* forked = std::get_if<protocol::Forked>(&*report)) child_pids_[forked->id] = forked->pid;
    if (const auto* exited = std::get_if<protocol::Exited>(&*report)) {
      child_pids_.erase(exited->id);
      const fs::path file = output_file(exited->id);
      Exit exit{.id = exited->id, .status = exited->status, .cpu_s = exited->cpu_s, .output = read_output(file)};
      std::error_code ignored;
      fs::remove(file, ignored);
      return exit;
    }
  }
  if (session_->channel().is_open()) return std::nullopt;
  throw TargetError(fmt::format("the worker has died. If memory ran out, try fewer --jobs\n{}",
                                last_lines(read_output(session_->log()))));
}

double ForkServer::cpu_s() const {
  const std::scoped_lock lock(mutex_);
  // Parents are read first, so that a process reaped meanwhile is missed for a moment, and never counted twice.
  double total = process_cpu_s(session_->keeper_pid());
  total += process_cpu_s(pid_);
  for (const auto& [id, pid] : child_pids_) total += process_cpu_s(pid);
  cpu_s_ = std::max(cpu_s_, total);
  return cpu_s_;
}

double ForkServer::child_cpu_s(ProcessId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = child_pids_.find(id);
  return found == child_pids_.end() ? 0 : process_cpu_s(found->second);
}

double ForkServer::starved_s(ProcessId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = child_pids_.find(id);
  if (found == child_pids_.end()) return 0;
  double running_ns = 0;
  double waiting_ns = 0;
  std::ifstream(fmt::format("/proc/{}/schedstat", found->second)) >> running_ns >> waiting_ns;
  return waiting_ns / 1e9;
}

}  // namespace stalemate
