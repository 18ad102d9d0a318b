#include <fmt/format.h>

#include "corpus/delivery.hpp"
#include "corpus/errors.hpp"
#include "corpus/validation.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/reproducer.hpp"

namespace stalemate {

ExitCode run(const ShowCommand& command) {
  Case subject = load_one_case(command.subject);
  subject.options = overridden(subject.options, command.target.path, command.target.backend);
  if (const auto flaw = find_flaw(subject)) throw InputError(*flaw);
  fmt::print("{}", write_listing(subject, command.target.device));
  return ExitCode::done;
}

}  // namespace stalemate
