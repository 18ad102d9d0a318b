#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "reports/storage/campaign_report.hpp"
#include "tests/reports/browser.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

using nlohmann::json;
using Texts = std::vector<std::string>;

// What probe.js sees of the page in a real browser.
json browse(const Summary& summary, const std::vector<FindingReport>& reports,
            const std::vector<ModuleError>& modules = {}) {
  const ScratchFolder campaign;
  return probe_page(save_page(campaign.path(), summary, reports, modules), "probe.js");
}

Summary summary_full_of(const std::string& text) {
  Summary summary = sample_summary();
  summary.target.torch_version = summary.target.cpu = summary.target.vector_isa = text;
  summary.abstentions[text] = summary.cases_by_backend[text] = 0;
  summary.ops_by_dtype[text][text] = summary.knobs_by_value[text][text] = summary.patterns_fired[text] = 1;
  return summary;
}

void expect_filters_work(const json& filters, const std::string& loud) {
  const std::string stale = stale_dtype_report().finding.signature;
  const std::string value = wrong_value_report().finding.signature;
  const auto shown = [&](const char* filter) { return filters.at(filter).at("signatures").get<Texts>(); };
  EXPECT_EQ(shown("none"), Texts({value, stale, loud}));
  EXPECT_EQ(shown("loud"), Texts({loud}));
  EXPECT_EQ(shown("layer"), Texts({value}));
  EXPECT_EQ(shown("stale"), Texts({stale}));
  EXPECT_EQ(shown("known"), Texts({stale, loud}));
  EXPECT_EQ(shown("new_and_silent"), Texts({value}));
  EXPECT_EQ(shown("text"), Texts({value}));
  EXPECT_EQ(filters.at("loud").at("groups"), 1);
  EXPECT_EQ(filters.at("loud").at("status"), "Showing 1 of 3 findings.");
  EXPECT_EQ(filters.at("nothing").at("groups"), 0);
  EXPECT_EQ(filters.at("nothing").at("status"), "No finding matches these filters.");
}

TEST(Page, ShowsAndFiltersFindingsAndKeepsTheirTextAsText) {
  const std::string markup =
      "javascript:injected=1</script><script>injected=1</script><!--<script><img src=x onerror=injected=1>\"'&amp;"
      "{{main.js}}" +
      std::string(300, 'w');
  const std::string sent = markup + "\xff";
  const std::string shown = markup + "\ufffd";
  const json page = browse(summary_full_of(sent), {report_full_of(sent), stale_dtype_report(), wrong_value_report()});
  ASSERT_FALSE(page.contains("error")) << page;

  EXPECT_EQ(page.at("injected"), false);
  EXPECT_EQ(page.at("overflows"), false);
  EXPECT_EQ(page.at("broken"), false);
  expect_filters_work(page.at("filters"), markup + "\\xff");

  const json& findings = page.at("findings");
  ASSERT_EQ(findings.size(), 3);
  EXPECT_EQ(findings[0].at("cells").get<Texts>(), Texts({"0.25", "8", "1e-8", "7.75", "0.25", "8", "0.25000001"}));
  EXPECT_EQ(findings[1].at("steps").at(1), "Set the global default_dtype = float64");
  EXPECT_EQ(findings[1].at("diverging"), 2);
  EXPECT_EQ(findings[1].at("cells").back(), "agrees");
  EXPECT_EQ(findings[1].at("links").front(), "https://github.com/pytorch/pytorch/issues/184405");
  EXPECT_EQ(findings[1].at("copied"), stale_dtype_report().reproducer);
  EXPECT_EQ(findings[2].at("copied"), shown);
  EXPECT_TRUE(findings[2].at("links").front().get<std::string>().starts_with("findings/"));

  EXPECT_EQ(page.at("charts").front(), "Compiler lines covered over time: 15,000 after 2m");
  EXPECT_EQ(page.at("operators").get<Texts>(), Texts({"add", shown + " ◆", "ones ◆"}));
  EXPECT_EQ(page.at("knobs").front(), "float64 70");
  EXPECT_THAT(page.at("patterns").get<Texts>(), testing::IsSupersetOf({"addmm 3", "mm_plus_mm 0"}));
  EXPECT_EQ(page.at("abstentions").at(0), "ill_conditioned");
  EXPECT_EQ(page.at("abstentions").at(2), "0.8%");
}

TEST(Page, SetsAFixedFindingApartAndDrawsAModelsErrorsAFocusAndABasesBugs) {
  FindingReport fixed = wrong_value_report();
  fixed.finding.fixed = true;
  fixed.finding.rechecked_on = "2.99.0";
  fixed.finding.module = "<b>act";
  Summary summary = sample_summary();
  summary.focus = {{.file = "torch/a.py", .function = "f", .lines = {{1, "<b>x"}, {2, "y"}, {3, "z", true}}}};
  summary.focus_cases = {{"torch/a.py:1", 4}};
  summary.base_bugs = {{"<b>old", 2}};
  const json page = browse(summary, {fixed, stale_dtype_report()}, {{"up", 0, 0.5}, {"<b>act", 0.02}, {"", 1e-3}});
  ASSERT_FALSE(page.contains("error")) << page;
  EXPECT_EQ(page.at("modules").get<Texts>(), Texts({"up05.0e-1", "<b>act at fault2.0e-2", "the whole model1.0e-3"}));
  EXPECT_EQ(page.at("focus").get<Texts>(), Texts({"14<b>x", "2nevery", "3warm-upz"}));
  EXPECT_EQ(page.at("base").get<Texts>(), Texts({"<b>old2"}));
  EXPECT_EQ(page.at("findings").at(1).at("badges").front(), "fixed in 2.99.0");
  EXPECT_EQ(page.at("filters").at("fixed").at("signatures").get<Texts>(), Texts({fixed.finding.signature}));
  EXPECT_TRUE(page.at("filters").at("new_and_silent").at("signatures").empty());
}

TEST(Page, ExplainsEachSectionOfAnEmptyCampaign) {
  const json page = browse({}, {});
  ASSERT_FALSE(page.contains("error")) << page;
  EXPECT_EQ(page.at("broken"), false);
  EXPECT_EQ(page.at("empty").size(), 6);
  EXPECT_EQ(page.at("empty").front(), "No findings in 0 compared calls.");
}

}  // namespace
}  // namespace stalemate
