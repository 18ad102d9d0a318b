#include "reports/reproducer/pytest_file.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "harness/emitter/source.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

constexpr std::string_view kOpening =
    R"("""Each test fails while torch.compile disagrees with eager PyTorch on its program."""

import pathlib
import subprocess
import sys
import tempfile
import textwrap
import unittest


)";

constexpr std::string_view kRunner = R"(def assert_agrees(self, script):
    # A new process, because a script changes global state, needs empty caches and may crash.
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "script.py")
        file.write_text(textwrap.dedent(script), encoding="utf-8")
        run = subprocess.run([sys.executable, file], capture_output=True, text=True, errors="replace")
    if run.returncode != 0:
        self.fail(f"{run.stdout}{run.stderr}exit status {run.returncode}")
)";

constexpr std::string_view kClosing = R"(

if __name__ == "__main__":
    unittest.main()
)";

std::string unused_identifier(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  std::string identifier = "test_" + name;
  for (int twin = 2; !taken.insert(identifier).second; ++twin) identifier = fmt::format("test_{}_{}", name, twin);
  return identifier;
}

void write_test(Source& out, const ExportedTest& test) {
  for (const std::string& remark : test.remarks) {
    if (!remark.empty()) out.add("# " + one_line(remark));
  }
  out.add("self.assert_agrees('''\\");
  out.add(in_triple_quotes(test.script));
  out.add("''')");
}

}  // namespace

std::string write_pytest_file(std::span<const ExportedTest> tests) {
  Source out;
  std::set<std::string> taken;
  out.block("class CompileAgreesWithEager(unittest.TestCase)", [&] {
    out.add(kRunner);
    for (const ExportedTest& test : tests) {
      out.separate();
      out.block(fmt::format("def {}(self)", unused_identifier(test.name, taken)), [&] { write_test(out, test); });
    }
  });
  return fmt::format("{}{}{}", kOpening, out.text(), kClosing);
}

}  // namespace stalemate
