#include "tests/support/binary.hpp"

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "corpus/storage/files.hpp"

namespace stalemate {
namespace {

// Long enough for a first Inductor compile on a busy machine.
constexpr std::chrono::minutes kPatience{10};
constexpr std::chrono::milliseconds kPollInterval{50};
constexpr int kSignalExitBase = 128;

Launch captured(std::vector<std::string> words, const std::vector<std::string>& environment,
                const ScratchFolder& streams) {
  Launch launch{.words = std::move(words), .output = streams / "out", .errors = streams / "err", .group = Group::own};
  for (const std::string& entry : environment) {
    const std::size_t equals = entry.find('=');
    launch.environment[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return launch;
}

Completed completed(const Exit& exit, const ScratchFolder& streams) {
  return {.exit_code = exit.signal != 0 ? kSignalExitBase + exit.signal : exit.code,
          .out = read_file(streams / "out"),
          .err = read_file(streams / "err")};
}

std::vector<std::string> stalemate_with(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), STALEMATE_BINARY);
  return arguments;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "stalemate-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Completed::last_line() const {
  const std::string text = out.substr(0, out.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

StalemateProcess::StalemateProcess(const std::vector<std::string>& arguments,
                                   const std::vector<std::string>& environment)
    : process_(captured(stalemate_with(arguments), environment, streams_)) {}

bool StalemateProcess::await_progress(std::string_view text) const {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (true) {
    const bool ended = process_.poll().has_value();
    if (read_file(streams_ / "err").contains(text)) return true;
    if (ended || std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
}

void StalemateProcess::send(int signal_number) const { process_.send(signal_number); }

Completed StalemateProcess::wait() { return completed(process_.wait(), streams_); }

Completed run_program(const std::vector<std::string>& words, const std::vector<std::string>& environment) {
  const ScratchFolder streams;
  return completed(Process(captured(words, environment, streams)).wait(), streams);
}

std::string stalemate_binary() { return STALEMATE_BINARY; }

Completed run_stalemate(const std::vector<std::string>& arguments, const std::vector<std::string>& environment) {
  return StalemateProcess(arguments, environment).wait();
}

}  // namespace stalemate
