#include "corpus/tables/settings.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <regex>

#include <fmt/format.h>

namespace stalemate {
namespace {

constexpr double kCommon = 0.05;  // Many users set it, and it costs nothing.
constexpr double kRare = 0.015;
constexpr double kCostly = 0.003;  // One such case takes as long as dozens of others.
constexpr std::size_t kLongestSwitch = 100;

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

Setting only_for(Codegen codegen, Setting setting) {
  setting.codegen = codegen;
  return setting;
}

// Small tensors get one form of kernel by default, so the forms that large ones get must be asked for often.
constexpr double kFormOfKernel = 0.25;

// KernelChoices is defined in harness/worker/kernel_choices.py.
std::vector<Setting> triton_settings() {
  std::vector<Setting> settings = {
      {.name = kTritonSetting, .config = "torch._inductor.config.cpu_backend", .values = {{"on", R"("triton")"}}},
      switched_off("persistent_reductions", "torch._inductor.config.triton.persistent_reductions", 1.5 * kFormOfKernel),
      {.name = "split_reductions",
       .config = "KernelChoices.splits",
       .values = {{"2", "2"}, {"3", "3"}},
       .share = kFormOfKernel},
      switched_on("block_pointers", "torch._inductor.config.triton.use_block_ptr", kFormOfKernel / 2),
      switched_on("nd_tiling", "torch._inductor.config.triton.prefer_nd_tiling", kFormOfKernel / 2),
      switched_on("tiled_reductions", "torch._inductor.config.triton.tile_reductions", kFormOfKernel / 2),
      switched_on("64_bit_indices", "KernelChoices.wide_indices", kFormOfKernel / 2),
      switched_on("all_block_sizes", "torch._inductor.config.max_autotune_pointwise", kFormOfKernel / 2),
      {.name = "blocks",
       .config = "KernelChoices.blocks",
       .values = {{"last", R"("last")"}, {"small", R"("small")"}},
       .share = 2 * kFormOfKernel},
  };
  for (Setting& setting : settings) setting.codegen = Codegen::triton;
  return settings;
}

// A pass before AOTAutograd could not inline a custom operator without losing its backward formula.
constexpr auto kCustomPasses = std::to_array<std::string_view>(
    {"torch._inductor.config.joint_custom_pre_pass", "torch._inductor.config.joint_custom_post_pass",
     "torch._inductor.config.post_grad_custom_pre_pass", "torch._inductor.config.post_grad_custom_post_pass"});

constexpr auto kConfigModules =
    std::to_array<std::string_view>({"torch._inductor.config.", "torch._dynamo.config.", "torch._functorch.config."});

// A switch is left alone if a word of its name begins with one of these.
constexpr std::string_view kUnsafeSwitches =
    // It writes files or logs, or makes a compile take minutes.
    "annotate autoheuristic autotun bench coordinate cprofile debug dump incremental lint log profil pycode record "
    "repro save "
    "trace tun verbose visual wrapper "
    // It gives up a promise that the oracles hold the compiler to.
    "allow asserts assertions assume disable discard dont fake fast freezing guard ignore install numpy outputs random "
    "replay "
    "rng skip stride suppress unsafe "
    // It is there to make something fail.
    "assert check cross error fail inject only raise strict test verify "
    // It is for another device, for several processes or for another way to compile.
    "aot autograd cache collective comm compiled cuda cutedsl cutlass ddp distributed export fsdp halide hooks micro "
    "mps mtia nvgemm offload p2p pallas precompile predispatch remote rocm sync triton xpu";

bool is_safe_switch(std::string_view name) {
  const auto* module = std::ranges::find_if(kConfigModules, [&](auto each) { return name.starts_with(each); });
  if (module == kConfigModules.end()) return false;
  name.remove_prefix(module->size());
  static const std::regex spelling("[a-z][a-z0-9_]*([.][a-z][a-z0-9_]*)?");
  if (name.size() > kLongestSwitch || !std::regex_match(name.begin(), name.end(), spelling)) return false;
  std::string words = fmt::format("_{}", name);
  std::ranges::replace(words, '.', '_');
  return std::ranges::none_of(std::views::split(kUnsafeSwitches, ' '),
                              [&](auto start) { return words.contains(fmt::format("_{}", std::string_view(start))); });
}

}  // namespace

namespace {

std::vector<Setting> make_settings() {
  std::vector<Setting> table = {
      switched_on("freezing", "torch._inductor.config.freezing", kCommon),
      only_for(Codegen::cpp, switched_on("cpp_wrapper", "torch._inductor.config.cpp_wrapper", kCostly)),
      only_for(Codegen::cpp, switched_on("max_autotune", "torch._inductor.config.max_autotune", kCostly)),
      switched_on("emulate_precision_casts", "torch._inductor.config.emulate_precision_casts", kCommon),
      only_for(Codegen::cpp, switched_on("dynamic_threads", "torch._inductor.config.cpp.dynamic_threads", kRare)),
      switched_on("memory_planning", "torch._inductor.config.memory_planning", kRare),
      switched_off("layout_optimization", "torch._inductor.config.layout_optimization", kRare),
      // A width that the processor lacks gives scalar code.
      {.name = "vector_width",
       .config = "torch._inductor.config.cpp.simdlen",
       .values = {{"scalar", "1"}, {"256", "256"}},
       .share = kCommon,
       .codegen = Codegen::cpp},
      // With several threads, this makes the loops over small tensors parallel too.
      {.name = "min_chunk_size",
       .config = "torch._inductor.config.cpp.min_chunk_size",
       .values = {{"1", "1"}},
       .share = kRare,
       .codegen = Codegen::cpp},
      on_any_backend(switched_on("capture_scalar_outputs", "torch._dynamo.config.capture_scalar_outputs", kCommon)),
      on_any_backend(switched_on("capture_dynamic_output_shape_ops",
                                 "torch._dynamo.config.capture_dynamic_output_shape_ops", kCommon)),
      on_any_backend(switched_on("specialize_float", "torch._dynamo.config.specialize_float", kRare)),
      {.name = "activation_memory_budget",
       .config = "torch._functorch.config.activation_memory_budget",
       .values = {{"none", "0.0"}, {"half", "0.5"}},
       .share = kRare},
  };
  table.append_range(triton_settings());
  // harness/worker/custom_pass.py defines the pass. Only a sweep chooses these.
  for (const std::string_view config : kCustomPasses) {
    table.push_back({.name = config.substr(config.rfind('.') + 1),
                     .config = config,
                     .values = {{"inlining", "inlining_pass()"}},
                     .is_custom_pass = true});
  }
  return table;
}

}  // namespace

std::span<const Setting> all_settings() {
  static const std::vector<Setting> table = make_settings();
  return table;
}

std::optional<Setting> find_setting(std::string_view name) {
  const auto settings = all_settings();
  const auto found = std::ranges::find(settings, name, &Setting::name);
  if (found != settings.end()) return *found;
  if (!is_safe_switch(name) || std::ranges::contains(settings, name, &Setting::config)) return std::nullopt;
  return Setting{.name = name,
                 .config = name,
                 .values = {{"on", "True"}, {"off", "False"}},
                 .share = kRare,
                 .inductor_only = name.starts_with(kConfigModules.front())};
}

}  // namespace stalemate
