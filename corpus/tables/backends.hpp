// The backends of torch.compile, and what each adds to the one below it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace stalemate {

// The last stage of the compiler that a backend's graphs go through.
enum class Stage : std::uint8_t { capture, autograd, decomposition, code_generation };

struct Backend {
  std::string_view name;   // Empty in the row that stands for any backend of the user's.
  std::string_view layer;  // What is blamed for a bug that no lower backend shows.
  Stage stage = Stage::autograd;
  bool has_kernels = false;      // It builds code, and Inductor's settings apply to it.
  bool has_disk_caches = false;  // What it compiles outlasts a reset and a restart.
  bool is_costly = false;        // A compile takes over a second, so it should test much.
  double cpu_share = 1;          // Of a campaign that names no backend.
  double case_cpu_s = 1;         // The first guess at what a generated case costs.
};

// PyTorch's own, the lowest first.
std::span<const Backend> stock_backends();

const Backend& backend_of(std::string_view name);

// The lowest of PyTorch's own that goes through this stage.
const Backend& backend_at(Stage stage);

}  // namespace stalemate
