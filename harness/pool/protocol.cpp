#include "harness/pool/protocol.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "corpus/storage/json.hpp"

namespace stalemate::protocol {
namespace {

constexpr std::size_t kSizeBytes = 4;
constexpr std::size_t kHeaderBytes = 2 * kSizeBytes;
// Far above the largest real message, which is a first job's coverage or a long program's kernels.
constexpr std::size_t kMaxJsonBytes = std::size_t{64} << 20U;
// A child cannot allocate enough to send more.
constexpr std::size_t kMaxElementBytes = std::size_t{1} << 30U;
// The deepest message has seven levels.
constexpr int kMaxDepth = 16;

void append_size(std::string& frame, std::size_t size) {
  for (std::size_t byte = 0; byte < kSizeBytes; ++byte) frame.push_back(static_cast<char>(size >> (8 * byte)));
}

std::size_t read_size(std::string_view bytes, std::size_t limit) {
  std::size_t size = 0;
  for (std::size_t byte = 0; byte < kSizeBytes; ++byte) {
    size |= std::size_t{static_cast<unsigned char>(bytes[byte])} << (8 * byte);
  }
  if (size > limit) throw DecodeError(fmt::format("a frame claims {} bytes, and the limit is {}", size, limit));
  return size;
}

Report parse_report(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxDepth) throw DecodeError("a message is nested too deeply");
    return true;
  };
  try {
    return from_json<Report>(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    throw DecodeError(error.what());
  } catch (const InputError& error) {
    throw DecodeError(error.what());
  }
}

bool is_consistent(const TensorData& tensor) {
  if (tensor.strides.size() != tensor.shape.size()) return false;
  if (std::ranges::any_of(tensor.shape, [](std::int64_t size) { return size < 0; })) return false;
  if (tensor.device == "meta" || std::ranges::contains(tensor.shape, 0)) return tensor.bytes.empty();

  // Dividing cannot overflow, as multiplying the sizes could.
  std::size_t element_bytes = tensor.bytes.size();
  for (const std::int64_t size : tensor.sample > 0 ? Ints{tensor.sample} : tensor.shape) {
    if (element_bytes % static_cast<std::size_t>(size) != 0) return false;
    element_bytes /= static_cast<std::size_t>(size);
  }
  const std::optional<DType> dtype = dtype_named(tensor.dtype);
  return dtype ? element_bytes == bytes_of(*dtype) : element_bytes > 0;
}

// Takes each tensor's bytes from the front of `elements`.
void attach_elements(StepEnded& step, std::string_view& elements) {
  auto& values = step.observed.values;
  for (const Extent& extent : step.extents) {
    const auto found = values.find(extent.path);
    auto* tensor = found == values.end() ? nullptr : std::get_if<TensorData>(&found->second);
    if (tensor == nullptr) throw DecodeError(fmt::format("elements came for {}, which is no tensor", extent.path));
    if (extent.size > elements.size()) throw DecodeError(fmt::format("the elements of {} are cut short", extent.path));
    if (extent.before && extent.size != tensor->bytes.size()) {
      throw DecodeError(fmt::format("{} had another number of elements before the call", extent.path));
    }
    (extent.before ? tensor->before : tensor->bytes) = elements.substr(0, extent.size);
    elements.remove_prefix(extent.size);
  }
  for (const auto& [path, leaf] : values) {
    const auto* tensor = std::get_if<TensorData>(&leaf);
    if (tensor != nullptr && !is_consistent(*tensor)) {
      throw DecodeError(fmt::format("the shape, strides and elements of {} do not fit together", path));
    }
  }
}

}  // namespace

std::string encode(const Request& request) {
  const std::string text = to_json(request).dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string frame;
  append_size(frame, text.size());
  append_size(frame, 0);
  return frame + text;
}

void Decoder::feed(std::string_view bytes) {
  buffer_.erase(0, consumed_);
  consumed_ = 0;
  buffer_ += bytes;
}

std::optional<Report> Decoder::next() {
  const std::string_view rest = std::string_view(buffer_).substr(consumed_);
  if (rest.size() < kHeaderBytes) return std::nullopt;
  const std::size_t json_bytes = read_size(rest, kMaxJsonBytes);
  const std::size_t element_bytes = read_size(rest.substr(kSizeBytes), kMaxElementBytes);
  const std::size_t frame_bytes = kHeaderBytes + json_bytes + element_bytes;
  if (rest.size() < frame_bytes) return std::nullopt;
  consumed_ += frame_bytes;

  Report report = parse_report(rest.substr(kHeaderBytes, json_bytes));
  std::string_view elements = rest.substr(kHeaderBytes + json_bytes, element_bytes);
  if (auto* step = std::get_if<StepEnded>(&report)) attach_elements(*step, elements);
  if (!elements.empty()) throw DecodeError("a frame has elements that belong to no tensor");
  return report;
}

}  // namespace stalemate::protocol
