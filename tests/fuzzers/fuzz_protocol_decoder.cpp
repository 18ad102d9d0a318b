// Any bytes are either refused with DecodeError, or give reports whose tensors are safe to read.
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/pool/protocol.hpp"
#include "tests/support/frames.hpp"

namespace stalemate::protocol {
namespace {

// Mutation seldom keeps a frame's sizes right. So each line is also framed: its JSON, and its elements after a tab.
std::string framed_lines(std::string_view input) {
  std::string stream;
  for (const auto part : std::views::split(input, '\n')) {
    const std::string_view line(part);
    const std::size_t tab = line.find('\t');
    if (!line.empty()) stream += frame(line.substr(0, tab), tab == std::string_view::npos ? "" : line.substr(tab + 1));
  }
  return stream;
}

void check_tensors(const StepEnded& step) {
  for (const auto& [path, leaf] : step.observed.values) {
    const auto* tensor = std::get_if<TensorData>(&leaf);
    const std::optional<DType> dtype = tensor == nullptr ? std::nullopt : dtype_named(tensor->dtype);
    if (!dtype || tensor->device == "meta") continue;
    std::size_t bytes = bytes_of(*dtype);
    for (const std::int64_t size : tensor->shape) bytes *= static_cast<std::size_t>(size);
    if (tensor->bytes.size() != bytes || tensor->strides.size() != tensor->shape.size()) {
      throw std::logic_error("a tensor's elements do not fit its shape");
    }
  }
}

void try_stream(std::string_view stream) {
  try {
    for (const Report& report : decode(stream, 1 + (stream.size() % 64))) {
      if (const auto* step = std::get_if<StepEnded>(&report)) check_tensors(*step);
    }
  } catch (const DecodeError&) {
    return;
  }
}

}  // namespace
}  // namespace stalemate::protocol

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  stalemate::protocol::try_stream(input);
  stalemate::protocol::try_stream(stalemate::protocol::framed_lines(input));
  return 0;
}
