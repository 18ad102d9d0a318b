#include "harness/pool/availability.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "corpus/errors.hpp"
#include "corpus/suggestion.hpp"

namespace stalemate {

std::string vector_family(const TargetInfo& target) {
  return target.vector_isa.empty() ? "scalar" : target.vector_isa.substr(0, target.vector_isa.find(' '));
}

std::string kernels_of(const TargetInfo& target) {
  return target.device_type() +
         (target.codegen == Codegen::triton && target.device == "cpu" ? ", Triton interpreted" : "");
}

bool has_backend(const TargetInfo& target, const std::string& backend) {
  return std::ranges::contains(target.backends, backend);
}

void require_backend(const TargetInfo& target, const std::string& backend) {
  if (has_backend(target, backend)) return;
  const auto meant = suggestion_for(backend, target.backends);
  throw TargetError(fmt::format(
      "PyTorch {} has no backend {:?}. {}Register it with --import FILE.py, or choose from: {}", target.torch_version,
      backend, meant ? fmt::format("Did you mean {:?}? ", *meant) : "", fmt::join(target.backends, ", ")));
}

std::optional<std::string> why_unavailable(const TargetInfo& target, const CompileOptions& options) {
  if (!has_backend(target, options.backend)) return fmt::format("the target has no backend {}", options.backend);
  if (asks_for_triton(options) && target.triton.empty()) return "it needs Triton, which --codegen triton installs";
  const auto missing = target.missing_paths.find(std::string(name_of(options.path)));
  if (missing == target.missing_paths.end()) return std::nullopt;
  return fmt::format("the path {} is unavailable: {}", missing->first, missing->second);
}

std::optional<std::string> why_cannot_run(const TargetInfo& target, const Case& subject) {
  const std::optional<UserModel>& model = subject.program.model;
  if (!model || std::ranges::contains(target.models, model->file)) return why_unavailable(target, subject.options);
  return fmt::format("it would run {0}, which only --model DIR/{0} allows", model->file);
}

void require_path(const TargetInfo& target, Path path) {
  if (const auto reason = why_unavailable(target, {.path = path})) {
    throw TargetError(fmt::format("on PyTorch {}, {}", target.torch_version, *reason));
  }
}

}  // namespace stalemate
