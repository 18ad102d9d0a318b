// Inductor's code generators. A case has C++ kernels on the CPU, unless it has the setting `triton`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stalemate {

struct CompileOptions;

enum class Codegen : std::uint8_t { cpp, triton };

inline constexpr std::string_view kTritonSetting = "triton";

// Whether the case asks for Triton kernels on the CPU, where they are interpreted. A GPU has them unasked.
bool asks_for_triton(const CompileOptions& options);

// Without the settings that belong to the other generator. Only torch.compile with Inductor has a choice, so any other
// options stay as they are, as they do without a `codegen`.
CompileOptions with_codegen(CompileOptions options, std::optional<Codegen> codegen);

}  // namespace stalemate
