#include "corpus/tables/knobs.hpp"

#include <algorithm>
#include <iterator>

namespace stalemate {
namespace {

// Shares of the search, against 1 for a knob that changes the results of some operators.
constexpr double kEverywhere = 4;  // Changes the dtypes or the graph of most programs.
constexpr double kSeldom = 0.3;    // Chooses between implementations that should give the same result.

std::vector<KnobValue> off_then_on() { return {{"off", "False"}, {"on", "True"}}; }
std::vector<KnobValue> on_then_off() { return {{"on", "True"}, {"off", "False"}}; }

// For a context that has no argument to switch it off.
std::vector<KnobValue> absent_then(std::string_view context) {
  return {{"off", "contextlib.nullcontext()"}, {"on", context}};
}

std::vector<Knob> typing_knobs() {
  using enum Family;
  return {
      {.name = "default_dtype",
       .values = {{"float32", "torch.float32"},
                  {"float64", "torch.float64"},
                  {"float16", "torch.float16"},
                  {"bfloat16", "torch.bfloat16"}},
       .setter = "torch.set_default_dtype({0})",
       .getter = "torch.get_default_dtype()",
       .affects = {factory, random, pointwise, special},
       .inside_programs = true,
       .weight = kEverywhere},
      {.name = "grad_mode",
       .values = {{.name = "on", .python = "True", .context = "torch.enable_grad()"}, {"off", "False"}},
       .setter = "torch.set_grad_enabled({0})",
       .context = "torch.no_grad()",
       .getter = "torch.is_grad_enabled()",
       .inside_programs = true,
       .weight = kEverywhere},
      // Entering it also sets grad mode: off with inference mode on, and on with it off.
      {.name = "inference_mode",
       .values = {{"off", "False"}, {"on", ""}},
       .context = "torch.inference_mode({0})",
       .getter = "torch.is_inference_mode_enabled()",
       .inside_programs = true,
       .weight = kEverywhere / 2},
      {.name = "autocast",
       .values = {{.name = "off",
                   .setter = R"(torch.set_autocast_enabled("cpu", False))",
                   .context = R"(torch.autocast("cpu", enabled=False))"},
                  {"bfloat16", "torch.bfloat16"},
                  {"float16", "torch.float16"}},
       .setter = "torch.set_autocast_enabled(\"cpu\", True)\ntorch.set_autocast_dtype(\"cpu\", {0})",
       .context = R"(torch.autocast("cpu", dtype={0}))",
       .getter = R"(torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu"))",
       .affects = {matmul, convolution, attention, loss, idiom, layer},
       .inside_programs = true,
       .weight = kEverywhere,
       .reset = "torch.set_autocast_dtype(\"cpu\", torch.bfloat16)\n"
                "torch.autocast_increment_nesting()\n"
                "while torch.autocast_decrement_nesting() > 0:\n"
                "    pass\n"
                "torch.clear_autocast_cache()"},
      // While autocast is off, only a program that reads the dtype can see it. While it is on, it is the row above.
      {.name = "autocast_dtype",
       .values = {{"bfloat16", "torch.bfloat16"}, {"float16", "torch.float16"}},
       .setter = R"(torch.set_autocast_dtype("cpu", {0}))",
       .getter = R"(not torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") != torch.bfloat16)",
       .affects = {python, matmul},
       .weight = kSeldom},
      {.name = "autocast_cache",
       .values = on_then_off(),
       .setter = "torch.set_autocast_cache_enabled({0})",
       .getter = "torch.is_autocast_cache_enabled()",
       .affects = {matmul, convolution, layer},
       .inside_programs = true,
       .weight = kSeldom},
  };
}

std::vector<Knob> numerical_knobs() {
  using enum Family;
  return {
      {.name = "deterministic",
       .values = {{"off", "False"}, {"on", "True"}, {"warn_only", "True, warn_only=True"}},
       .setter = "torch.use_deterministic_algorithms({0})",
       .getter = "torch.get_deterministic_debug_mode()",
       .affects = {scatter, indexing, factory, pooling, padding},
       .inside_programs = true},
      {.name = "fill_uninitialized_memory",
       .values = on_then_off(),
       .setter = "torch.utils.deterministic.fill_uninitialized_memory = {0}",
       .getter = "torch.utils.deterministic.fill_uninitialized_memory",
       .affects = {factory},
       .weight = kSeldom},
      // This also sets oneDNN's matmul precision, which has no row: set on its own, it makes this getter raise.
      {.name = "matmul_precision",
       .values = {{"highest", R"("highest")"}, {"high", R"("high")"}, {"medium", R"("medium")"}},
       .setter = "torch.set_float32_matmul_precision({0})",
       .getter = "torch.get_float32_matmul_precision()",
       .affects = {matmul, attention, idiom, layer}},
      // Inductor writes the count into a kernel, except when it equals the number of cores.
      {.name = "threads",
       .values = {{"1", "1"},
                  {"2", "2"},
                  {"4", "4"},
                  {"all_cores", "os.cpu_count()"},
                  {"twice_the_cores", "2 * os.cpu_count()"}},
       .setter = "torch.set_num_threads({0})",
       .getter = "torch.get_num_threads()",
       .affects = {reduction, scan, scatter, normalization, matmul, loss},
       .splits_loops = true},
      // PyTorch has no getter, but the setting is the processor's, so Python's own arithmetic shows it.
      {.name = "flush_denormal",
       .values = off_then_on(),
       .setter = "torch.set_flush_denormal({0})",
       .getter = "torch.finfo(torch.float64).tiny / 2 == 0",
       .affects = {pointwise, comparison, cast, factory}},
      {.name = "seed",
       .values = {{"0", "0"}, {"1", "1"}, {"2", "2"}},
       .setter = "torch.manual_seed({0})",
       .getter = "torch.initial_seed()",
       .affects = {random},
       .inside_programs = true},
  };
}

std::vector<Knob> library_knobs() {
  using enum Family;
  return {
      {.name = "onednn",
       .values = on_then_off(),
       .setter = "torch.backends.mkldnn.enabled = {0}",
       .context = "torch.backends.mkldnn.flags({0}, deterministic=None, allow_tf32=None, fp32_precision=None)",
       .getter = "torch.backends.mkldnn.enabled",
       .affects = {convolution, matmul, layer}},
      {.name = "onednn_deterministic",
       .values = off_then_on(),
       .setter = "torch.backends.mkldnn.deterministic = {0}",
       .getter = "torch.backends.mkldnn.deterministic",
       .affects = {convolution, matmul},
       .weight = kSeldom},
      {.name = "onednn_conv_precision",
       .values = {{"default", R"("none")"}, {"ieee", R"("ieee")"}, {"bfloat16", R"("bf16")"}},
       .setter = "torch.backends.mkldnn.conv.fp32_precision = {0}",
       .getter = "torch.backends.mkldnn.conv.fp32_precision",
       .affects = {convolution},
       .weight = kSeldom},
      {.name = "nnpack",
       .values = on_then_off(),
       .setter = "torch.backends.nnpack.set_flags({0})",
       .context = "torch.backends.nnpack.flags({0})",
       .getter = "torch._C._get_nnpack_enabled()",
       .affects = {convolution},
       .weight = kSeldom},
      // The math backend is always allowed, because eager raises where the flash kernel alone does not fit.
      {.name = "attention_backend",
       .values = {{.name = "flash",
                   .python = "True",
                   .context = "torch.nn.attention.sdpa_kernel("
                              "[torch.nn.attention.SDPBackend.FLASH_ATTENTION, torch.nn.attention.SDPBackend.MATH])"},
                  {"math", "False"}},
       .setter = "torch.backends.cuda.enable_flash_sdp({0})",
       .context = "torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH)",
       .getter = "torch.backends.cuda.flash_sdp_enabled()",
       .affects = {attention},
       .inside_programs = true,
       .reset = "torch.backends.cuda.enable_math_sdp(True)\n"
                "torch.backends.cuda.enable_mem_efficient_sdp(True)\n"
                "torch.backends.cuda.enable_cudnn_sdp(True)\n"
                "torch._C._set_sdp_use_overrideable(True)"},
      {.name = "attention_half_math",
       .values = off_then_on(),
       .setter = "torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp({0})",
       .getter = "torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()",
       .affects = {attention},
       .weight = kSeldom},
      {.name = "opt_einsum",
       .values = on_then_off(),
       .setter = "torch.backends.opt_einsum.enabled = {0}",
       .getter = "torch.backends.opt_einsum.enabled",
       .affects = {matmul},
       .weight = kSeldom},
      {.name = "mha_fastpath",
       .values = on_then_off(),
       .setter = "torch.backends.mha.set_fastpath_enabled({0})",
       .getter = "torch.backends.mha.get_fastpath_enabled()",
       .affects = {layer},
       .weight = kSeldom},
  };
}

// A dispatch mode has no row: under one, Dynamo compiles nothing.
std::vector<Knob> mode_knobs() {
  return {
      {.name = "default_device",
       .values = {{.name = "unset", .python = "None", .context = "contextlib.nullcontext()"}, {"cpu", R"("cpu")"}},
       .setter = "torch.set_default_device({0})",
       .context = "torch.device({0})",
       .getter = R"(any(hasattr(mode, "device") for mode in torch.overrides._get_current_function_mode_stack()))",
       .affects = {Family::factory, Family::random},
       .weight = kSeldom},
      {.name = "function_mode",
       .values = absent_then("torch.overrides.BaseTorchFunctionMode()"),
       .context = "{0}",
       .getter = R"(sum(not hasattr(mode, "device") for mode in torch.overrides._get_current_function_mode_stack()))",
       .inside_programs = true,
       .weight = kSeldom,
       .reset = "while torch._C._len_torch_function_stack():\n    torch._C._pop_torch_function_stack()"},
      {.name = "no_subclass_function",
       .values = absent_then("torch._C.DisableTorchFunctionSubclass()"),
       .context = "{0}",
       .getter = "not torch._C._is_torch_function_enabled()",
       .inside_programs = true,
       .weight = kSeldom},
  };
}

std::vector<Knob> autograd_knobs() {
  return {
      // Levels do not nest, so a program that opened one of its own could not be called inside another.
      {.name = "forward_ad",
       .values = absent_then("torch.autograd.forward_ad.dual_level()"),
       .context = "{0}",
       .getter = "torch.autograd.forward_ad._current_level",
       .weight = kSeldom,
       .reset = "while torch.autograd.forward_ad._current_level >= 0:\n"
                "    torch.autograd.forward_ad.exit_dual_level()"},
      // With the check for NaN, eager's backward would raise on data that is otherwise fine.
      {.name = "anomaly_mode",
       .values = {{"off", "False"}, {"on", "True, check_nan=False"}},
       .setter = "torch.autograd.set_detect_anomaly({0})",
       .context = "torch.autograd.set_detect_anomaly({0})",
       .getter = "torch.is_anomaly_enabled()",
       .weight = kSeldom},
      {.name = "saved_tensor_hooks",
       .values = absent_then("torch.autograd.graph.saved_tensors_hooks(torch.detach, torch.detach)"),
       .context = "{0}",
       .getter = "torch._C._autograd._top_saved_tensors_default_hooks(True) is not None",
       .weight = kSeldom,
       .reset = "while torch._C._autograd._top_saved_tensors_default_hooks(True):\n"
                "    torch._C._autograd._pop_saved_tensors_default_hooks()"},
      {.name = "view_replay",
       .values = off_then_on(),
       .setter = "torch._C._set_view_replay_enabled({0})",
       .context = "torch.autograd._force_original_view_tracking({0})",
       .getter = "torch._C._is_view_replay_enabled()",
       .affects = {Family::view},
       .weight = kSeldom},
      {.name = "autograd_multithreading",
       .values = on_then_off(),
       .setter = "torch._C._set_multithreading_enabled({0})",
       .context = "torch.autograd.set_multithreading_enabled({0})",
       .getter = "torch._C._is_multithreading_enabled()",
       .weight = kSeldom},
  };
}

// TF32 in matrix products is `matmul_precision`, and autocast follows the device.
std::vector<Knob> gpu_knobs() {
  using enum Family;
  const auto flag = [](std::string_view name, bool is_on, std::string_view setter, std::vector<Family> affects) {
    return Knob{.name = name,
                .values = is_on ? on_then_off() : off_then_on(),
                .setter = setter,
                .getter = setter.substr(0, setter.find(' ')),
                .affects = std::move(affects)};
  };
  return {
      flag("cudnn", true, "torch.backends.cudnn.enabled = {0}", {convolution, normalization, layer}),
      flag("cudnn_benchmark", false, "torch.backends.cudnn.benchmark = {0}", {convolution, layer}),
      flag("cudnn_deterministic", false, "torch.backends.cudnn.deterministic = {0}", {convolution, layer}),
      flag("cudnn_tf32", true, "torch.backends.cudnn.allow_tf32 = {0}", {convolution, layer}),
      flag("float16_reductions", true, "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = {0}",
           {matmul, layer}),
      flag("bfloat16_reductions", true, "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = {0}",
           {matmul, layer}),
      flag("float16_accumulation", false, "torch.backends.cuda.matmul.allow_fp16_accumulation = {0}", {matmul, layer}),
      {.name = "efficient_attention",
       .values = on_then_off(),
       .setter = "torch.backends.cuda.enable_mem_efficient_sdp({0})",
       .getter = "torch.backends.cuda.mem_efficient_sdp_enabled()",
       .affects = {attention}},
      {.name = "cudnn_attention",
       .values = on_then_off(),
       .setter = "torch.backends.cuda.enable_cudnn_sdp({0})",
       .getter = "torch.backends.cuda.cudnn_sdp_enabled()",
       .affects = {attention}},
  };
}

std::size_t count_of_gpu_knobs() {
  static const std::size_t count = gpu_knobs().size();
  return count;
}

}  // namespace

std::span<const Knob> knobs_of_every_device() {
  static const std::vector<Knob> table = [] {
    std::vector<Knob> rows;
    for (const auto group : {typing_knobs, numerical_knobs, library_knobs, mode_knobs, autograd_knobs, gpu_knobs}) {
      std::ranges::move(group(), std::back_inserter(rows));
    }
    return rows;
  }();
  return table;
}

std::span<const Knob> all_knobs() {
  return knobs_of_every_device().first(knobs_of_every_device().size() - count_of_gpu_knobs());
}

std::span<const Knob> cuda_knobs() { return knobs_of_every_device().last(count_of_gpu_knobs()); }

const Knob* find_knob(std::string_view name) {
  const auto knobs = knobs_of_every_device();
  const auto found = std::ranges::find(knobs, name, &Knob::name);
  return found == knobs.end() ? nullptr : &*found;
}

const KnobValue* find_value(const Knob& knob, std::string_view name) {
  const auto found = std::ranges::find(knob.values, name, &KnobValue::name);
  return found == knob.values.end() ? nullptr : &*found;
}

}  // namespace stalemate
