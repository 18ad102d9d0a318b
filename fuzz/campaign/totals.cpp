#include "fuzz/campaign/totals.hpp"

#include <algorithm>
#include <ranges>
#include <type_traits>

#include <boost/pfr.hpp>
#include <fmt/format.h>

#include "corpus/storage/files.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/documents.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

constexpr int kSamples = 200;

// Signed numbers and maps of them are counts or times, and add up. Other fields are left as they are.
template <class Field>
void add_field(Field& sum, const Field& more, int sign) {
  if constexpr (std::is_signed_v<Field>) {
    sum += sign * more;
  } else if constexpr (requires { typename Field::mapped_type; }) {
    for (const auto& [key, value] : more) add_field(sum[key], value, sign);
  }
}

template <class Figures>
void add(Figures& sum, const Figures& more, int sign = 1) {
  boost::pfr::for_each_field(sum,
                             [&](auto& field, auto index) { add_field(field, boost::pfr::get<index>(more), sign); });
}

Sample total_at(const Parts& parts, double elapsed_s) {
  Sample total;
  std::int64_t lines = 0;
  for (const Summary& part : std::views::values(parts)) {
    const auto later = std::ranges::upper_bound(part.timeline, elapsed_s, {}, &Sample::elapsed_s);
    if (later == part.timeline.begin()) continue;
    add(total, *std::prev(later));
    lines = std::max(lines, std::prev(later)->lines_covered);  // Each shard includes the lines of the others.
  }
  total.elapsed_s = elapsed_s;
  total.lines_covered = lines;
  return total;
}

bool is_id(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// The id is read from summary.json and becomes a file name, so anything but hexadecimal digits is replaced.
std::string fit_id(const Summary& summary, const fs::path& campaign) {
  return is_id(summary.id) ? summary.id : fmt::format("{:016x}", fs::hash_value(fs::canonical(campaign)));
}

}  // namespace

Parts parts_of(const fs::path& campaign, const Summary& summary) {
  Parts parts;
  for (const fs::path& file : entries_of(campaign / "merged")) {
    if (file.extension() == ".json" && is_id(file.stem())) parts[file.stem()] = load_summary_document(file);
  }
  if (parts.empty()) return {{fit_id(summary, campaign), summary}};
  if (summary.id.empty()) return parts;

  // A campaign has been resumed here since the merge, and has added to the totals.
  Summary own = summary;
  const Summary merged = total_of(parts);
  add(own, merged, -1);
  own.timeline = {{.elapsed_s = own.elapsed_s,
                   .cases = own.cases,
                   .lines_covered = summary.lines_covered,
                   .cpu_s = own.cpu_s,
                   .triage_cpu_s = own.triage_cpu_s}};
  // A merge that was killed may have written some parts and no total.
  if (own.cases >= 0) parts.try_emplace(fit_id(summary, campaign), std::move(own));
  return parts;
}

void add_parts(Parts& parts, const Parts& more) {
  for (const auto& [id, part] : more) {
    const auto [known, is_new] = parts.try_emplace(id, part);
    if (!is_new && known->second.elapsed_s < part.elapsed_s) known->second = part;
  }
}

void save_parts(const fs::path& campaign, const Parts& parts) {
  for (const auto& [id, part] : parts) write_file(campaign / "merged" / (id + ".json"), summary_document(part));
}

Summary total_of(const Parts& parts) {
  Summary total{.vectorized = true};
  double longest_s = 0;
  for (const Summary& part : std::views::values(parts)) {
    add(total, part);
    total.vectorized = total.vectorized && part.vectorized;
    longest_s = std::max(longest_s, part.elapsed_s);
  }
  total.elapsed_s = longest_s;
  total.distinct_ops = std::ssize(total.ops_by_dtype);
  total.distinct_knobs = std::ssize(total.knobs_by_value);
  for (int index = 0; index < kSamples; ++index)
    total.timeline.push_back(total_at(parts, longest_s * index / kSamples));
  total.timeline.push_back(total_at(parts, longest_s));
  return total;
}

}  // namespace stalemate
