// Any bytes are either refused with InputError, or are a case that survives a round trip and can be written as Python.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "corpus/errors.hpp"
#include "corpus/storage/codec.hpp"
#include "harness/emitter/emitter.hpp"
#include "reports/reproducer/reproducer.hpp"

namespace stalemate {
namespace {

void try_case_text(std::string_view text) {
  std::optional<Case> subject;
  try {
    subject = parse_case(text);
  } catch (const InputError&) {
    return;
  }
  if (fingerprint(parse_case(print_case(*subject))) != fingerprint(*subject)) {
    throw std::logic_error("the case changed in a round trip");
  }
  emit_eager(*subject);
  emit_compiled(*subject);
  write_listing(*subject);
}

}  // namespace
}  // namespace stalemate

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  stalemate::try_case_text({reinterpret_cast<const char*>(data), size});
  return 0;
}
