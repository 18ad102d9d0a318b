// What is written for people and for other programs: escaping, scrubbing, issue.md and JUnit.
#include <sstream>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reports/text/escaping.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/issue.hpp"
#include "reports/text/junit.hpp"
#include "reports/text/scrubber.hpp"
#include "tests/reports/samples.hpp"

namespace stalemate {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Scrubber sample_scrubber() {
  return Scrubber({.users = {"ada", "user", "torch"},
                   .hosts = {"node7", "node7.example.org"},
                   .folders = {"/", "/home/ada/", "/mnt/my secret"}});
}

TEST(Escaping, SpellsOutWhatIsNotText) {
  EXPECT_EQ(printable("é→🐛\n\t"), "é→🐛\n\t");
  EXPECT_EQ(printable(std::string("\x1b[2J\r\0", 6)), R"(\x1b[2J\x0d\x00)");
  EXPECT_EQ(printable("\xff|\xc3(|\xed\xa0\x80|\xc0\xaf|\xe2\x82"), R"(\xff|\xc3(|\xed\xa0\x80|\xc0\xaf|\xe2\x82)");
  EXPECT_EQ(printable("\u2028\uffff\xc2\x9b"), R"(\u2028\uffff\x9b)");
}

TEST(Escaping, MarkdownCannotBeBrokenOutOf) {
  EXPECT_EQ(markdown_words("a_b _c_ <b>*[x]\n# y"), R"(a_b \_c\_ \<b\>\*\[x\] \# y)");
  EXPECT_EQ(markdown_code("a``b\nc`"), "``` a``b c` ```");
  EXPECT_EQ(markdown_cell(markdown_code("a|b")), R"(`a\|b`)");
  EXPECT_EQ(markdown_block("text", "````\nx"), "`````text\n````\nx\n`````\n");
  EXPECT_FALSE(is_web_link("javascript:alert(1)"));
  EXPECT_FALSE(is_web_link("https://example.org/<b>"));
}

TEST(Scrubber, RemovesPathsAndNames) {
  const Scrubber scrubber = sample_scrubber();
  for (const auto& [text, expected] : std::initializer_list<std::pair<std::string, std::string>>{
           {R"(File "/opt/my env/lib/site-packages/torch/fx/node.py", line 3)", R"(File "torch/fx/node.py", line 3)"},
           {"g++ /tmp/torchinductor_ada/c1.cpp -I/usr/include -isystem/opt/x", "g++ c1.cpp -I<path> -isystem<path>"},
           {"/mnt/my secret/a.cpp:3:1: error", "a.cpp:3:1: error"},
           {"PATH=/home/ada:/srv/bin.", "PATH=<path>:<path>."},
           {"\x1b[01m\x1b[K/srv/a.cpp:", R"(\x1b[01m\x1b[Ka.cpp:)"},
           {"file:///srv/x/a.html", "file:a.html"},
           {"ada@node7.example.org, user on node7", "<user>@<host>, <user> on <host>"}}) {
    EXPECT_EQ(scrubber.text(text), expected);
    EXPECT_EQ(scrubber.text(expected), expected);
  }
}

TEST(Scrubber, LeavesWhatOnlyResemblesThem) {
  const std::string text = "adaptive torch.div in _inductor/ir.py: s0//2, a / b, (a)/b, https://pytorch.org/docs/x /";
  EXPECT_EQ(sample_scrubber().text(text), text);
}

TEST(Scrubber, KeepsPythonWorking) {
  EXPECT_EQ(sample_scrubber().python("ada = open('/proc/self/maps')  # ada's, from /home/ada/x/fault.py\nada /= 2\n"),
            "ada = open('/proc/self/maps')  # <user>'s, from fault.py\nada /= 2\n");
}

TEST(Narrative, TitleStatesTheBug) {
  EXPECT_EQ(title_of(stale_dtype_report().finding),
            "torch.compile returns float32 instead of float64 for ones after default_dtype changes");
  EXPECT_EQ(title_of({.kind = Kind::gradient, .knobs = {"autocast", "threads"}, .ops = {"a", "b", "c", "d", "e"}}),
            "torch.compile computes a wrong gradient for a, b, c and 2 more under autocast and threads");
}

TEST(Issue, FollowsTheTemplate) {
  const std::string issue = write_issue(stale_dtype_report());
  EXPECT_THAT(issue, StartsWith("# torch.compile returns float32 instead of float64"));
  std::size_t at = 0;
  for (const char* expected :
       {"https://github.com/pytorch/pytorch/issues/184405", "### 🐛 Describe the bug", "The result is stale",
        "2. Set the global `default_dtype = float64`.\n3. Call `f(float32[2, 3], -0.0)`. **This step diverges.**",
        "```python\nimport torch\n", "| `dtype of result` | `torch.float64` | `torch.float32` |",
        "| graph caches off | agrees |", "fxgraph_cache_hit", "fx_graph_cache = False", "### Error logs",
        "### Versions", "PyTorch version: 2.10.0", "`topic: fuzzer`"}) {
    at = issue.find(expected, at);
    ASSERT_NE(at, std::string::npos) << "missing or out of order: " << expected << "\n" << issue;
  }
}

TEST(Issue, GivesErrorsAgainstFloat64AndOwnsUpToDoubts) {
  const std::string issue = write_issue(wrong_value_report());
  EXPECT_THAT(issue, HasSubstr("| Greatest error against float64 | 1e-08 | 7.75 |"));
  EXPECT_THAT(issue, HasSubstr("| `[1, 2]` | `0.25` | `8` | `0.25000001` |"));
  EXPECT_THAT(issue, HasSubstr("flaky: it showed in 2 of 5 runs"));
  EXPECT_THAT(issue, HasSubstr("has not been seen to show"));
  EXPECT_THAT(issue, Not(HasSubstr("Workaround")));
}

TEST(Issue, TextFromTheTargetAddsNoStructure) {
  const std::string issue = write_issue(report_full_of("a|b\n```\nESCAPED\x1b\xff"));
  EXPECT_EQ(printable(issue), issue);
  std::istringstream lines(issue);
  bool fenced = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("````")) fenced = !fenced;
    EXPECT_TRUE(fenced || !line.starts_with("ESCAPED")) << issue;
    EXPECT_FALSE(line.starts_with('|') && line.contains("a|b")) << line;
  }
  EXPECT_FALSE(fenced);
}

TEST(JUnit, CountsResultsAndEscapesText) {
  const std::string xml = write_junit(
      "replay", {{.name = "a", .seconds = 1},
                 {.name = "<b>", .result = JUnitCase::failed, .message = "\"]]>&\n\x01\xff", .seconds = 0.5},
                 {.name = "c", .result = JUnitCase::error, .message = "broken"},
                 {.name = "d", .result = JUnitCase::skipped, .message = "why"}});
  EXPECT_EQ(xml, R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="replay" tests="4" failures="1" errors="1" skipped="1" time="1.500">
    <testcase classname="replay" name="a" time="1.000"></testcase>
    <testcase classname="replay" name="&#60;b&#62;" time="0.500"><failure message="&#34;]]&#62;&#38;&#10;\x01\xff">)"
                 R"(&#34;]]&#62;&#38;&#10;\x01\xff</failure></testcase>
    <testcase classname="replay" name="c" time="0.000"><error message="broken">broken</error></testcase>
    <testcase classname="replay" name="d" time="0.000"><skipped message="why"/></testcase>
  </testsuite>
</testsuites>
)");
}

}  // namespace
}  // namespace stalemate
