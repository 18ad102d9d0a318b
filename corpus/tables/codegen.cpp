#include "corpus/tables/codegen.hpp"

#include "corpus/ir/case.hpp"
#include "corpus/tables/delivery.hpp"
#include "corpus/tables/settings.hpp"

namespace stalemate {

bool asks_for_triton(const CompileOptions& options) {
  return options.settings.contains(std::string(kTritonSetting)) && uses_inductor(options);
}

CompileOptions with_codegen(CompileOptions options, std::optional<Codegen> codegen) {
  if (!codegen || options.path != Path::compile || !uses_inductor(options)) return options;
  std::erase_if(options.settings, [&](const auto& entry) {
    return find_setting(entry.first).value_or(Setting{}).codegen.value_or(*codegen) != *codegen;
  });
  if (codegen == Codegen::triton) options.settings.emplace(kTritonSetting, "on");
  return options;
}

}  // namespace stalemate
