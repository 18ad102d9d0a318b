// What is written for people and for other programs: escaping, scrubbing, issue.md and JUnit.
#include <sstream>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reports/storage/provenance.hpp"
#include "reports/text/escaping.hpp"
#include "reports/text/finding_text.hpp"
#include "reports/text/issue.hpp"
#include "reports/text/junit.hpp"
#include "reports/text/scrubber.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/small_cases.hpp"
#include "tests/support/targets.hpp"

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
           {"in /data/Acme Secret - 2 (old)/net/a.py:3, and /srv/b.py or c/d", "in a.py:3, and b.py or c/d"},
           {"/data/x failed in _inductor/ir.py", "<path> failed in _inductor/ir.py"},
           {"n > 4  # if x.size(0) > KEY:  # why  # rv/my acme/a.py:3 in f", "n > 4  # a.py:3 in f"},
           {"Caused by: y = KEY  # why  # rv/a.py:3 in f (_dynamo/b.py:4)",
            "Caused by: # a.py:3 in f (_dynamo/b.py:4)"},
           {"# File: /srv/a.py:3 in f, code: y = KEY\nsin", "# File: a.py:3 in f\nsin"},
           {"no\nfrom:\n File \"/srv/a.py\", line 3, in f\n  KEY\n  ^^^", "no\nfrom:\n File \"a.py\", line 3, in f"},
           {"PATH=/home/ada:/srv/bin.", "PATH=<path>:<path>."},
           {"\x1b[01m\x1b[K/srv/a.cpp:", R"(\x1b[01m\x1b[Ka.cpp:)"},
           {"file:///srv/x/a.html", "file:a.html"},
           {"ada@node7.example.org, user on node7", "<user>@<host>, <user> on <host>"}}) {
    EXPECT_EQ(scrubber.text(text), expected);
    EXPECT_EQ(scrubber.text(expected), expected);
  }
}

TEST(Scrubber, FollowsAPathThatExistsAcrossItsSpaces) {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "v1.2 of acme, unreleased");
  EXPECT_EQ(sample_scrubber().text("cannot open " + folder / "v1.2 of acme, unreleased/w for reading"),
            "cannot open <path> for reading");
}

TEST(Scrubber, LeavesOutTheFilesThatAStoredReproducerHolds) {
  const std::string shown = sample_scrubber().python(
      "import torch\nexec('''\\\nKEY = \\'\\'\\'a\\'\\'\\'\n''', {})\n\nSOURCE = '''\\\nKEY = 1\n'''\nrun()\n");
  EXPECT_THAT(shown, testing::AllOf(Not(HasSubstr("KEY")), HasSubstr("left out"), testing::EndsWith("\nrun()\n")));
}

TEST(Scrubber, LeavesWhatOnlyResemblesThem) {
  const std::string text = "adaptive torch.div in _inductor/ir.py: s0//2, a / b, (a)/b, https://pytorch.org/docs/x /";
  EXPECT_EQ(sample_scrubber().text(text), text);
}

TEST(Scrubber, KeepsPythonWorking) {
  EXPECT_EQ(sample_scrubber().python("ada = open('/proc/self/maps')  # ada's, from /home/ada/x/fault.py\nada /= 2\n"),
            "ada = open('/proc/self/maps')  # <user>'s, from fault.py\nada /= 2\n");
}

TEST(Scrubber, LeavesTheFieldsOfAFormatStringAsCode) {
  EXPECT_EQ(sample_scrubber().python(R"(print(f"ada has {ada}, {len(ada)!r} on node7", "{ada}", f"{ada"))"),
            R"(print(f"<user> has {ada}, {len(ada)!r} on <host>", "{<user>}", f"{<user>"))");
  EXPECT_EQ(sample_scrubber().python(R"(f"{load('/home/ada/x/fault.py')}")"), R"(f"{load('fault.py')}")");
}

TEST(Scrubber, LeavesANameThatGivesNobodyAway) {
  EXPECT_EQ(Scrubber({.users = {"root", "ada"}}).text("ada took a square root"), "<user> took a square root");
}

TEST(FindingText, TitleStatesTheBug) {
  EXPECT_EQ(title_of(stale_dtype_report().finding),
            "torch.compile returns float32 instead of float64 for ones after default_dtype changes");
  EXPECT_EQ(title_of({.kind = Kind::gradient, .knobs = {"autocast", "threads"}, .ops = {"a", "b", "c", "d", "e"}}),
            "torch.compile computes a wrong gradient for a, b, c and 2 more under autocast and threads");
  EXPECT_EQ(title_of(wrong_value_report().finding), "torch.compile returns 8 instead of 0.25 for var_mean");
  EXPECT_EQ(title_of({.kind = Kind::gradient, .divergence = {.eager = "1.00001", .compiled = "1.00002"}}),
            "torch.compile computes a gradient of 1.00002 instead of 1.00001");
}

TEST(FindingText, TitleGivesAWholeSentenceOfAnErrorOrNone) {
  const auto title = [](const std::string& message, const std::string& symptom = "TypeError: one two") {
    return title_of({.kind = Kind::exception, .divergence = {.compiled = "TypeError: " + message, .symptom = symptom}});
  };
  EXPECT_EQ(title("one two three four five, e.g. six seven (8) nine ten. Next one. More"),
            R"(torch.compile raises TypeError "one two three four five, e.g. six seven (8) nine ten")");
  EXPECT_EQ(title("one two, and these are:"), "torch.compile raises TypeError");
  EXPECT_EQ(title(std::string(300, 'a'), "TypeError in ir.py:f"), "torch.compile raises TypeError in ir.py:f");
}

TEST(Issue, FollowsTheTemplate) {
  const std::string issue = write_issue(stale_dtype_report());
  EXPECT_THAT(issue, StartsWith("# torch.compile returns float32 instead of float64"));
  std::size_t at = 0;
  for (const char* expected :
       {"\n> **This is a draft. A person must check it and file it.**",
        "https://github.com/pytorch/pytorch/issues/184405", "### 🐛 Describe the bug", "#### Generated by Stalemate",
        "The result is stale",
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

TEST(Issue, HasTheScrubbedOutputOfCollectEnv) {
  FindingReport report = stale_dtype_report();
  add_provenance(report, {.python = provision_torch(kNewestTorch)});
  report.finding.environment += "[pip3] torchacme @ /mnt/my secret/src";
  const std::string issue = write_issue(report, sample_scrubber());
  EXPECT_THAT(issue, testing::AllOf(HasSubstr("Is debug build:"), HasSubstr("torchacme @ <path>")));
}

TEST(Issue, SaysWhatItNeedsBeyondTorch) {
  FindingReport report = stale_dtype_report();
  EXPECT_THAT(write_issue(report), HasSubstr("needs only `torch`"));
  report.reduced.options.backend = "tvm";
  EXPECT_THAT(write_issue(report), HasSubstr("more than `torch`:** whatever provides the backend `tvm`"));
  report.finding.imports = {"mine.py"};
  report.reduced.program.model = UserModel{.file = "net.py", .name = "Model"};
  EXPECT_THAT(write_issue(report), HasSubstr("more than `torch`:** the model's file `net.py`; `mine.py`"));
}

TEST(Issue, SuggestsTheFuzzerLabelOnlyOnTheTemplatesConditions) {
  const auto is_labelled = [](const std::function<void(FindingReport&)>& change) {
    FindingReport report = wrong_value_report();
    change(report);
    return write_issue(report).contains("topic: fuzzer");
  };
  const auto using_operator = [](const char* op) {
    return [op](FindingReport& report) { report.reduced.program.main.body = {small_cases::unary("v0", op, "x0")}; };
  };
  EXPECT_TRUE(is_labelled(using_operator("neg")));
  EXPECT_FALSE(is_labelled(using_operator("argmax.all")));
  EXPECT_FALSE(is_labelled(using_operator("rand_like")));
  EXPECT_FALSE(is_labelled([](auto& report) { report.finding.divergence.elements->worst[0].compiled = "0.250001"; }));
  EXPECT_FALSE(is_labelled([](auto& report) { report.finding.divergence.elements->eager_error.reset(); }));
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
