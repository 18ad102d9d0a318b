#include "corpus/tables/delivery.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "corpus/tables/backends.hpp"
#include "corpus/tables/settings.hpp"

namespace stalemate {
namespace {

constexpr auto kDeliveries = std::to_array<Delivery>({
    {.path = Path::compile, .name = "compile", .title = "torch.compile", .label = "oncall: pt2", .has_backend = true},
    {.path = Path::exported,
     .name = "export",
     .title = "torch.export",
     .label = "oncall: export",
     .exports = true,
     .can_reload = true},
    {.path = Path::aoti,
     .name = "aoti",
     .title = "AOTInductor",
     .label = "module: aotinductor",
     .exports = true,
     .inference_only = true},
    {.path = Path::precompile,
     .name = "precompile",
     .title = "aot_compile",
     .label = "oncall: pt2",
     .has_backend = true,
     .can_reload = true},
    {.path = Path::nativert,
     .name = "nativert",
     .title = "NativeRT",
     .label = "oncall: export",
     .exports = true,
     .inference_only = true},
    {.path = Path::jit_trace,
     .name = "jit-trace",
     .title = "torch.jit.trace",
     .label = "oncall: jit",
     .can_reload = true},
});

}  // namespace

std::span<const Delivery> all_deliveries() { return kDeliveries; }

const Delivery& delivery_of(Path path) { return *std::ranges::find(kDeliveries, path, &Delivery::path); }

std::string_view name_of(Path path) { return delivery_of(path).name; }

std::optional<Path> path_named(std::string_view name) {
  const auto* found = std::ranges::find(kDeliveries, name, &Delivery::name);
  return found == kDeliveries.end() ? std::nullopt : std::optional(found->path);
}

std::string route_of(const CompileOptions& options) {
  return options.path == Path::compile ? options.backend : std::string(name_of(options.path));
}

std::string route_of_cause(const CompileOptions& options) {
  if (asks_for_triton(options)) return std::string(kTritonSetting);
  const std::string route = route_of(options);
  return backend_of(route).stage == Stage::decomposition ? std::string(backend_at(Stage::code_generation).name) : route;
}

bool uses_inductor(const CompileOptions& options) {
  return delivery_of(options.path).has_backend ? backend_of(options.backend).has_kernels : options.path == Path::aoti;
}

CompileOptions on_path(CompileOptions options, Path path) {
  const Delivery& delivery = delivery_of(path);
  options.path = path;
  options.strict = options.strict && delivery.exports;
  options.decomposed = options.decomposed && path == Path::exported;
  options.reloaded = options.reloaded && delivery.can_reload;
  if (path == Path::compile) return options;
  options.settings.erase(std::string(kTritonSetting));  // Only kernels that are loaded from source can be interpreted.

  options.fullgraph = false;  // Every other path captures one whole graph.
  options.mode.clear();
  options.inductor.clear();
  if (delivery.has_backend) return options;
  options.backend = CompileOptions().backend;
  if (!delivery.exports || options.dynamic == false) options.dynamic.reset();
  std::erase_if(options.settings, [&](const auto& entry) {
    const std::optional<Setting> setting = find_setting(entry.first);
    return !setting || !uses_inductor(options) || !setting->config.starts_with("torch._inductor.");
  });
  return options;
}

CompileOptions overridden(CompileOptions options, std::optional<Path> path, const std::optional<std::string>& backend) {
  if (backend && !path && !delivery_of(options.path).has_backend) path = Path::compile;
  options.backend = backend.value_or(options.backend);
  return path ? on_path(std::move(options), *path) : options;
}

}  // namespace stalemate
