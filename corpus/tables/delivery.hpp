// The delivery paths: what each is made of, and which of a case's options it has.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "corpus/ir/case.hpp"

namespace stalemate {

struct Delivery {
  Path path = Path::compile;
  std::string_view name;
  std::string_view title;       // What PyTorch's tracker calls it: "torch.export".
  std::string_view label;       // The tracker's label for it.
  bool has_backend = false;     // Goes through torch.compile and its guards, so `backend` and `fullgraph` apply.
  bool exports = false;         // Starts with torch.export, so `strict` applies.
  bool can_reload = false;      // Can be called with or without being saved first, so `reloaded` applies.
  bool inference_only = false;  // Runs outside autograd, and does not keep which results share memory.
};

std::span<const Delivery> all_deliveries();
const Delivery& delivery_of(Path path);
std::optional<Path> path_named(std::string_view name);

// The backend under torch.compile, and otherwise the path's name. Shares, figures and blame go by it.
std::string route_of(const CompileOptions& options);

// The route by which a cause is known. Inductor's decompositions are Inductor's, whichever backend runs them.
std::string route_of_cause(const CompileOptions& options);

// Whether Inductor generates the code.
bool uses_inductor(const CompileOptions& options);

// Without the options that this path lacks.
CompileOptions on_path(CompileOptions options, Path path);

// What `--path` and `--backend` make of a case's options. A backend alone takes a case off a path that has none.
CompileOptions overridden(CompileOptions options, std::optional<Path> path, const std::optional<std::string>& backend);

}  // namespace stalemate
