#include <fmt/format.h>

#include "corpus/errors.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/validation/validation.hpp"
#include "fuzz/cli/commands.hpp"
#include "fuzz/cli/inputs.hpp"
#include "reports/reproducer/reproducer.hpp"

namespace stalemate {

ExitCode run(const ShowCommand& command) {
  Case subject = load_one_case(command.subject);
  subject.options = command.target.applied_to(subject.options);
  if (const auto flaw = find_flaw(subject)) throw InputError(*flaw);
  fmt::print("{}", write_listing(subject, command.target.device));
  return ExitCode::done;
}

}  // namespace stalemate
