#include "harness/kernels/kernel_batch.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stalemate {
namespace {

// What the compiler's messages call each kernel's text, before its index.
constexpr std::string_view kFilePrefix = "batched_kernel_";

// Does the job of Inductor's Python binding, without the cost of compiling Python.h and a module for each kernel.
constexpr std::string_view kPrelude = R"(#include <torch/csrc/inductor/cpp_prefix.h>
union KernelWord { void* pointer; int64_t integer; double real; };
extern "C" const char* call_kernel(void (*entry)(const KernelWord*), const KernelWord* words) {
  static char* message = nullptr;
  try {
    entry(words);
    return nullptr;
  } catch (const std::exception& error) {
    __builtin_free(message);
    return message = __builtin_strdup(error.what());
  } catch (...) {
    return "unhandled error";
  }
}
)";

std::string unpack_argument(std::string_view argtype, std::size_t position) {
  if (argtype.ends_with('*')) return fmt::format("({})words[{}].pointer", argtype, position);
  if (argtype.ends_with("float")) return fmt::format("(float)words[{}].real", position);
  return fmt::format("words[{}].integer", position);
}

std::string kernel_section(const protocol::Kernel& kernel, std::size_t index) {
  std::vector<std::string> arguments;
  arguments.reserve(kernel.argtypes.size());
  for (const std::string& argtype : kernel.argtypes) arguments.push_back(unpack_argument(argtype, arguments.size()));
  return fmt::format(R"(namespace batched_{index} {{
#define kernel kernel_{index}
#line 1 "{file}{index}"
{source}
extern "C" void {entry}(const KernelWord* words) {{ kernel({arguments}); }}
#undef kernel
}}
)",
                     fmt::arg("index", index), fmt::arg("file", kFilePrefix), fmt::arg("source", kernel.source),
                     fmt::arg("entry", entry_symbol(index)), fmt::arg("arguments", fmt::join(arguments, ", ")));
}

}  // namespace

std::string entry_symbol(std::size_t index) { return fmt::format("enter_kernel_{}", index); }

std::string batch_source(std::span<const protocol::Kernel* const> kernels) {
  std::string source(kPrelude);
  for (std::size_t index = 0; index < kernels.size(); ++index) source += kernel_section(*kernels[index], index);
  return source;
}

std::vector<std::string> batch_command(const protocol::Kernel& kernel, const std::filesystem::path& source,
                                       const std::filesystem::path& library) {
  std::vector<std::string> command = kernel.command;
  std::ranges::replace(command, std::string("{source}"), source.string());
  std::ranges::replace(command, std::string("{library}"), library.string());
  command.emplace_back("-g0");  // It leaves the code as it is, and saves a tenth of the time.
  return command;
}

std::set<std::size_t> blamed_kernels(std::string_view compiler_output) {
  std::set<std::size_t> blamed;
  for (const auto piece : std::views::split(compiler_output, '\n')) {
    std::string_view line(piece);
    // An error inside a template is placed in its header, and only the second phrase leads back to the kernel.
    if (!line.starts_with(kFilePrefix) || !(line.contains("error:") || line.contains("required from here"))) continue;
    line.remove_prefix(kFilePrefix.size());
    std::size_t index = 0;
    if (std::from_chars(line.begin(), line.end(), index).ec == std::errc()) blamed.insert(index);
  }
  return blamed;
}

}  // namespace stalemate
