#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "corpus/errors.hpp"
#include "fuzz/cli/command_line.hpp"
#include "fuzz/cli/inputs.hpp"
#include "fuzz/cli/stop_signal.hpp"

namespace stalemate {
namespace {

ExitCode run_command_line(int count, const char* const* words) {
  try {
    const auto command = parse_command_line(count, words);
    return command ? std::visit([](const auto& chosen) { return run(chosen); }, *command) : ExitCode::done;
  } catch (const Interrupted&) {
    end_by_stop_signal();
  } catch (const InputError& error) {
    complain(error.what());
    return ExitCode::bad_input;
  } catch (const TargetError& error) {
    complain(error.what());
    return ExitCode::unusable_target;
  } catch (const std::system_error& error) {  // A full disk, say, or a folder that we may not write to.
    complain(error.what());
    return ExitCode::bad_input;
  } catch (const std::exception& error) {
    complain(fmt::format("internal error: {}", error.what()));
    return ExitCode::internal_error;
  }
}

}  // namespace
}  // namespace stalemate

int main(int argc, char** argv) {
  // Results stay in order with progress, even where both go to one pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails a write, as a full disk does.
  stalemate::ExitCode code = stalemate::ExitCode::done;
  // With standard output closed, the next file to be opened would take its place and receive the results.
  const bool is_open = fcntl(STDOUT_FILENO, F_GETFD) >= 0;
  if (is_open) code = stalemate::run_command_line(argc, argv);
  if (!is_open || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    stalemate::complain("cannot write to standard output");
    if (code == stalemate::ExitCode::done) code = stalemate::ExitCode::bad_input;
  }
  // An error in the command line itself must stop `git bisect run` too, so this cannot wait for the parser.
  const auto is_git = [](std::string_view word) { return word == "--git" || word == "--git-fix"; };
  if (code > stalemate::ExitCode::diverged && code < stalemate::ExitCode::git_skip &&
      std::any_of(argv, argv + argc, is_git))
    code = stalemate::ExitCode::git_abort;
  return std::to_underlying(code);
}
