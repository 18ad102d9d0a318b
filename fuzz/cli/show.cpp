#include <fmt/format.h>

#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/reproducer.hpp"

namespace stalemate {

ExitCode run(const ShowCommand& command) {
  fmt::print("{}", write_listing(load_one_case(command.subject)));
  return ExitCode::done;
}

}  // namespace stalemate
