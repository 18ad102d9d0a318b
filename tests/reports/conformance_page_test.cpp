#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "reports/storage/conformance_store.hpp"
#include "tests/reports/browser.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

constexpr const char* kMarkup = "</script><script>injected=1</script><img src=x onerror=injected=1>{{data}}";

Conformance sample_conformance() {
  const auto cell = [](const std::string& op, const std::string& family, const std::string& dtype, Grade status) {
    return GradedCell{
        .name = op + "/" + dtype + "/forward", .op = op, .family = family, .dtype = dtype, .status = status};
  };
  Conformance sample{.run = {.path = "compile", .backend = kMarkup},
                     .results = {cell("add", "pointwise", "float32", Grade::pass),
                                 cell("add", "pointwise", "bool", Grade::fail),
                                 cell("msort", "sorting", "bool", Grade::unsupported),
                                 cell("msort", "sorting", "float32", Grade::abstained),
                                 {.name = "add/grad_mode",
                                  .op = "add",
                                  .section = Section::knob,
                                  .knob = "grad_mode",
                                  .status = Grade::pass}}};
  sample.results[1].kind = Kind::exception;
  sample.results[1].detail = kMarkup;
  sample.results[1].case_file = "cases/add-bool-forward.json";
  sample.results[2].reason = "refused";
  sample.results[3].reason = "ill_conditioned";
  return sample;
}

TEST(ConformancePage, DrawsTheHeatMapsOfAStoredRunAndKeepsTextAsText) {
  using Lines = std::vector<std::string>;
  const ScratchFolder folder;
  save_conformance(folder.path(), sample_conformance());
  const Conformance loaded = load_conformance(folder / "conformance.json");
  const nlohmann::json page = probe_page(save_conformance_page(folder.path(), loaded), "conformance_probe.js");
  ASSERT_FALSE(page.contains("error")) << page;

  for (const char* const flaw : {"injected", "overflows", "broken"}) EXPECT_EQ(page.at(flaw), false) << flaw;
  EXPECT_EQ(page.at("scores").get<Lines>(), Lines({"50.0%", "33.3%", "–", "100.0%", "–", "–"}));
  EXPECT_EQ(page.at("columns").get<Lines>(), Lines({"bool", "float32"}));
  EXPECT_EQ(page.at("families").get<Lines>(), Lines({":pointwise heat-3:0 pass:100", ":sorting heat-3:0 abstained:?"}));
  EXPECT_EQ(page.at("operators").get<Lines>(), Lines({":add fail:✕ pass:", ":msort unsupported:– abstained:?"}));
  EXPECT_EQ(page.at("knobs").get<Lines>(), Lines({":add pass:"}));
  EXPECT_EQ(page.at("linked").get<Lines>(), Lines({"fail (exception)", std::string(kMarkup) + " case"}));
  EXPECT_EQ(page.at("case_file"), "./cases/add-bool-forward.json");
  EXPECT_EQ(page.at("failing").get<Lines>(), Lines({"add"}));
  EXPECT_EQ(page.at("sorting").get<Lines>(), Lines({"msort"}));
}

TEST(ConformancePage, SetsTwoRunsSideBySide) {
  const ScratchFolder folder;
  const Conformance first = sample_conformance();
  Conformance second = first;
  second.results[1] = {.name = first.results[1].name, .status = Grade::pass};
  write_file(folder / "page.html", comparison_page(first, second, compare_results(first, second)));
  const nlohmann::json page = probe_page(folder / "page.html", "comparison_probe.js");
  ASSERT_FALSE(page.contains("error")) << page;
  for (const char* const flaw : {"injected", "overflows", "broken"}) EXPECT_EQ(page.at(flaw), false) << flaw;
  EXPECT_THAT(page.at("differing").get<std::vector<std::string>>(),
              testing::ElementsAre("add/bool/forward", "better", testing::HasSubstr(kMarkup), "pass"));
}

}  // namespace
}  // namespace stalemate
