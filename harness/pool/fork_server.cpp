#include "harness/pool/fork_server.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "corpus/storage/files.hpp"
#include "corpus/tables/backends.hpp"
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
// The largest libraries load in seconds. An import that builds an extension may need more, and can be given it.
constexpr int kUsualImportLimitS = 120;
constexpr int kPollMs = 500;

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

// Inductor puts paths into the compiler's command line without quoting all of them.
std::string unfit_folder_advice() {
  for (const auto& [folder, variable] :
       {std::pair(fs::temp_directory_path(), "TMPDIR"), std::pair(cache_folder(), "STALEMATE_CACHE")}) {
    if (fs::absolute(folder).native().find_first_of(" \t'\"\\") == std::string::npos) continue;
    return fmt::format(
        "\nInductor cannot build in {}, which has a space or a quote in its path. Set {} to another folder",
        folder.string(), variable);
  }
  return "";
}

protocol::Setup setup_for(const PoolOptions& options, bool warm_up) {
  protocol::Setup setup{.backend = options.target.backend,
                        .oldest_torch = std::string(kOldestTorch),
                        .warm_folder = fs::absolute(cache_folder() / "warm"),
                        .knob_reset = Device(options.target.device).of_row(options.knob_reset),
                        .knob_probe = Device(options.target.device).of_row(options.knob_probe),
                        .warm_up = warm_up,
                        .warm_inductor = options.warm_inductor,
                        .coverage = options.coverage,
                        .device = options.target.device,
                        .jobs = options.jobs,
                        .control = options.control,
                        .needs_triton = options.target.codegen == Codegen::triton,
                        .backend_is_users = backend_of(options.target.backend).name.empty(),
                        .unsupported = options.target.unsupported,
                        .focus = options.focus.places};
  // A backend of the user's may call Inductor, so Inductor gets the control wherever it is likely to fail.
  const bool may_call_inductor =
      setup.backend.empty() ? !options.target.imports.empty() : !setup.backend.contains("eager");
  if (may_call_inductor && !unfit_folder_advice().empty()) setup.warm_inductor = true;
  for (const fs::path& file : options.target.imports) {
    read_file(file);  // A missing file is reported now, and not after PyTorch has loaded.
    setup.imports.push_back(fs::absolute(file));
  }
  for (const fs::path& file : options.target.models) setup.models.push_back(fs::absolute(file));
  for (const fs::path& file : options.focus.patches) {
    read_file(file);
    setup.focus_patches.push_back(file);
  }
  if (!setup.models.empty() || !setup.imports.empty() || !options.focus.empty())
    setup.working_folder = fs::current_path();
  return setup;
}

std::chrono::seconds import_limit() {
  const char* const variable = std::getenv("STALEMATE_IMPORT_SECONDS");
  const std::string_view text = variable == nullptr ? "" : variable;
  int seconds = kUsualImportLimitS;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (!text.empty() && (error != std::errc() || rest != text.data() + text.size() || seconds <= 0))
    throw InputError(fmt::format("STALEMATE_IMPORT_SECONDS is {:?}, not a whole number such as 600", text));
  return std::chrono::seconds(seconds);
}

// Nothing if the stream ends first. `importing` is the user's file that the worker is loading, if any.
std::optional<protocol::Report> await_report(Channel& channel, const std::string& importing) {
  const auto deadline = std::chrono::steady_clock::now() + import_limit();
  while (true) {
    auto report = channel.receive();
    if (report || !channel.is_open()) return report;
    if (!importing.empty() && std::chrono::steady_clock::now() > deadline) {
      throw InputError(
          fmt::format("importing {} has not finished after {} s. If it needs longer, set STALEMATE_IMPORT_SECONDS",
                      importing, import_limit().count()));
    }
    pollfd readable{.fd = channel.descriptor(), .events = POLLIN};
    poll(&readable, 1, kPollMs);
  }
}

// Nothing if the warm-up killed the worker.
std::optional<protocol::Ready> try_start(const PoolOptions& options, bool warm_up, std::unique_ptr<Session>& session) {
  const protocol::Setup setup = setup_for(options, warm_up);
  session = std::make_unique<Session>(options.target.python);
  session->channel().send(setup);

  std::string importing;
  bool warming_up = false;
  while (auto report = await_report(session->channel(), importing)) {
    if (auto* ready = std::get_if<protocol::Ready>(&*report)) return std::move(*ready);
    if (const auto* refused = std::get_if<protocol::Refused>(&*report)) {
      if (refused->import_failed) throw InputError(refused->message);
      throw TargetError(refused->message);
    }
    if (const auto* import = std::get_if<protocol::Importing>(&*report)) importing = import->file;
    warming_up = std::holds_alternative<protocol::WarmingUp>(*report);
  }
  if (warming_up) return std::nullopt;
  const std::string output = last_lines(read_output(session->log()));
  if (!importing.empty()) throw InputError(fmt::format("importing {} ended Python\n{}", importing, output));
  throw TargetError(fmt::format("{} ended before it had loaded PyTorch. Check that it is Python 3.10 or later\n{}",
                                options.target.python.string(), output));
}

// A fault that kills the warm-up is for a case to find, in a child.
protocol::Ready start(const PoolOptions& options, std::unique_ptr<Session>& session) {
  std::optional<protocol::Ready> ready = try_start(options, true, session);
  return ready ? std::move(*ready) : try_start(options, false, session).value();
}

// If the control passes without the --import files, they have planted a fault, which is for the cases to find.
void require_control_without_imports(PoolOptions options, std::string failure) {
  if (!options.target.imports.empty()) {
    options.warm_inductor = setup_for(options, true).warm_inductor;
    options.target = {
        .python = options.target.python, .device = options.target.device, .codegen = options.target.codegen};
    options.focus = {};
    std::unique_ptr<Session> session;
    failure = start(options, session).control_failure;
  }
  if (!failure.empty()) throw TargetError(fmt::format("the control failed: {}{}", failure, unfit_folder_advice()));
}

void print_notices(const protocol::Ready& ready) {
  const auto print = [](const std::vector<std::string>& names, fmt::format_string<std::string> notice) {
    if (!names.empty()) fmt::println(stderr, notice, fmt::to_string(fmt::join(names, ", ")));
  };
  print(ready.info.ignored_variables,
        "Ignoring {} in the environment. To test a setting, assign to its config entry in an --import file");
  print(ready.undone_settings, "Turning off {}, which would hide calls that are not compiled");
  print(ready.info.missing_hooks, "Blame may name the wrong layer, because this target lacks {}");
  for (const std::string& notice : ready.notices) fmt::println(stderr, "{}", notice);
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
  protocol::Ready ready = start(options, session_);
  if (!options.target.backend.empty()) require_backend(ready.info, options.target.backend);
  if (!ready.control_failure.empty()) require_control_without_imports(options, ready.control_failure);
  print_notices(ready);
  info_ = std::move(ready.info);
  info_.codegen = options.target.codegen;
  focus_ = std::move(ready.focus);
  pid_ = ready.pid;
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
