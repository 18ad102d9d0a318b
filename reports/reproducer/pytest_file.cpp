#include "reports/reproducer/pytest_file.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "corpus/storage/embedded.hpp"
#include "harness/emitter/source.hpp"
#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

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
  // The block is only there to indent the tests as members of the file's class.
  out.block("class", [&] {
    for (const ExportedTest& test : tests) {
      out.separate();
      out.block(fmt::format("def {}(self)", unused_identifier(test.name, taken)), [&] { write_test(out, test); });
    }
  });
  return replace_all(std::string(text_of_file(reproducer_files(), "exported_tests.py")), "    # The tests go here.\n",
                     out.text().substr(out.text().find('\n') + 1));
}

}  // namespace stalemate
