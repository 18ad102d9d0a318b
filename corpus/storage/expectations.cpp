#include "corpus/storage/expectations.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"

namespace stalemate {
namespace {

struct Version {
  std::array<std::uint32_t, 3> numbers{};
  std::string_view suffix;
};

Version parse_version(std::string_view text) {
  Version version{.suffix = text};
  for (std::uint32_t& number : version.numbers) {
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc()) break;
    version.suffix = {rest, end};
    if (!version.suffix.starts_with('.')) break;
    text = version.suffix.substr(1);
  }
  return version;
}

std::string release_of(std::string_view version) {
  return fmt::to_string(fmt::join(parse_version(version).numbers, "."));
}

}  // namespace

bool is_release(std::string_view text) { return !text.empty() && parse_version(text).suffix.empty(); }

std::strong_ordering compare_versions(std::string_view left, std::string_view right) {
  return parse_version(left).numbers <=> parse_version(right).numbers;
}

const Expectation* expectation_for(const Case& subject, std::string_view version) {
  const auto found = std::ranges::find_if(subject.expectations, [&](const Expectation& expectation) {
    return (expectation.since.empty() || std::is_lteq(compare_versions(expectation.since, version))) &&
           (expectation.until.empty() || std::is_lteq(compare_versions(version, expectation.until)));
  });
  return found == subject.expectations.end() ? nullptr : &*found;
}

std::vector<Expectation> expectations_from(std::vector<Measurement> measurements) {
  std::ranges::sort(measurements, {}, [](const Measurement& each) { return parse_version(each.version).numbers; });
  std::vector<Expectation> ranges;
  for (const auto& [version, diverges] : measurements) {
    const std::string release = release_of(version);
    if (!ranges.empty() && ranges.back().diverges == diverges) {
      ranges.back().until = release;
    } else if (!ranges.empty() && ranges.back().until == release) {
      throw InputError(fmt::format("two builds of PyTorch {} give different results; name only one", release));
    } else {
      ranges.push_back({.since = ranges.empty() ? "" : release, .until = release, .diverges = diverges});
    }
  }
  if (!ranges.empty()) ranges.back().until.clear();
  std::erase_if(ranges, [](const Expectation& range) { return range.diverges.empty(); });
  return ranges;
}

}  // namespace stalemate
