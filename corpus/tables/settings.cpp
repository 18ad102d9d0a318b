#include "corpus/tables/settings.hpp"

#include <algorithm>

namespace stalemate {
namespace {

constexpr double kCommon = 0.05;  // Many users set it, and it costs nothing.
constexpr double kRare = 0.015;
constexpr double kCostly = 0.003;  // One such case takes as long as dozens of others.

Setting switched_on(std::string_view name, std::string_view config, double share) {
  return {.name = name, .config = config, .values = {{"on", "True"}}, .share = share};
}

Setting switched_off(std::string_view name, std::string_view config, double share) {
  return {.name = name, .config = config, .values = {{"off", "False"}}, .share = share};
}

Setting on_any_backend(Setting setting) {
  setting.inductor_only = false;
  return setting;
}

}  // namespace

std::span<const Setting> all_settings() {
  static const std::vector<Setting> table = {
      switched_on("freezing", "torch._inductor.config.freezing", kCommon),
      switched_on("cpp_wrapper", "torch._inductor.config.cpp_wrapper", kCostly),
      switched_on("max_autotune", "torch._inductor.config.max_autotune", kCostly),
      switched_on("emulate_precision_casts", "torch._inductor.config.emulate_precision_casts", kCommon),
      switched_on("dynamic_threads", "torch._inductor.config.cpp.dynamic_threads", kRare),
      switched_on("memory_planning", "torch._inductor.config.memory_planning", kRare),
      switched_off("layout_optimization", "torch._inductor.config.layout_optimization", kRare),
      // A width that the processor lacks gives scalar code.
      {.name = "vector_width",
       .config = "torch._inductor.config.cpp.simdlen",
       .values = {{"scalar", "1"}, {"256", "256"}},
       .share = kCommon},
      // With several threads, this makes the loops over small tensors parallel too.
      {.name = "min_chunk_size",
       .config = "torch._inductor.config.cpp.min_chunk_size",
       .values = {{"1", "1"}},
       .share = kRare},
      on_any_backend(switched_on("capture_scalar_outputs", "torch._dynamo.config.capture_scalar_outputs", kCommon)),
      on_any_backend(switched_on("capture_dynamic_output_shape_ops",
                                 "torch._dynamo.config.capture_dynamic_output_shape_ops", kCommon)),
      on_any_backend(switched_on("specialize_float", "torch._dynamo.config.specialize_float", kRare)),
      {.name = "activation_memory_budget",
       .config = "torch._functorch.config.activation_memory_budget",
       .values = {{"none", "0.0"}, {"half", "0.5"}},
       .share = kRare},
  };
  return table;
}

const Setting* find_setting(std::string_view name) {
  const auto settings = all_settings();
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

}  // namespace stalemate
