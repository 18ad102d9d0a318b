// Which backends and delivery paths a target has.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"
#include "harness/target.hpp"

namespace stalemate {

// The oldest release that the tests run. Earlier ones lack some of the knobs.
inline constexpr std::string_view kOldestTorch = "2.10";

// "avx2", "avx512" or "scalar". The extensions after the first word differ between PyTorch versions on one machine.
std::string vector_family(const TargetInfo& target);

// The type of its device, and Triton where that is not the device's own generator: "cuda", "cpu, Triton interpreted".
std::string kernels_of(const TargetInfo& target);

bool has_backend(const TargetInfo& target, const std::string& backend);

// Throws TargetError, with the list of those that it has, unless the target has this one.
void require_backend(const TargetInfo& target, const std::string& backend);

// Why a case with these options cannot run on the target, if it cannot.
std::optional<std::string> why_unavailable(const TargetInfo& target, const CompileOptions& options);

// The same for a whole case. One that names a user's file can run only if the target was given that file.
std::optional<std::string> why_cannot_run(const TargetInfo& target, const Case& subject);

// Throws TargetError if the target lacks the path.
void require_path(const TargetInfo& target, Path path);

}  // namespace stalemate
