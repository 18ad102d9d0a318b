#include "fuzz/campaign/target_name.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/pool/availability.hpp"
#include "reports/text/scrubber.hpp"

namespace stalemate {

std::vector<std::string> import_names(const Target& target) {
  const Scrubber scrubber;
  std::vector<std::string> names;
  for (const std::filesystem::path& file : target.imports) names.push_back(scrubber.text(file.filename().native()));
  return names;
}

std::optional<std::string> target_difference(const Summary& folder, const Summary& other) {
  if (!std::ranges::is_permutation(folder.imports, other.imports))
    return fmt::format("the --import files {}, not {}", folder.imports, other.imports);
  // A folder that was started without --backend holds every backend that it has run.
  const bool holds_backend =
      folder.backend.empty() && (folder.cases == 0 || folder.cases_by_backend.contains(other.backend));
  if (folder.backend != other.backend && !holds_backend)
    return folder.backend.empty() ? "other backends" : fmt::format("--backend {}", folder.backend);
  if (folder.target.device != other.target.device) return fmt::format("--device {}", folder.target.device);
  // A folder that records no build may have run on any CPU, and belongs to the one that resumes it.
  if (folder.target.build.empty() || vector_family(folder.target) == vector_family(other.target)) return std::nullopt;
  return fmt::format("{} code, not {} (ATEN_CPU_CAPABILITY can choose narrower vectors)", vector_family(folder.target),
                     vector_family(other.target));
}

bool can_pool(const Summary& left, const Summary& right) {
  // Older summaries record no build.
  const bool same_build =
      left.target.build == right.target.build || left.target.build.empty() || right.target.build.empty();
  return same_build && left.target.torch_version == right.target.torch_version &&
         !(target_difference(left, right) && target_difference(right, left));
}

std::string target_name(const Summary& summary) {
  std::string name = "torch-" + summary.target.torch_version;
  if (summary.target.device != "cpu") name += "-" + summary.target.device;
  for (const std::string& file : summary.imports) name += "+" + file;
  const auto is_unfit = [](unsigned char letter) { return letter == '/' || std::iscntrl(letter) != 0; };
  std::ranges::replace_if(name, is_unfit, '_');
  return name;
}

}  // namespace stalemate
