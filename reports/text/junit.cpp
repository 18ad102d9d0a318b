#include "reports/text/junit.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "reports/text/escaping.hpp"

namespace stalemate {
namespace {

std::string detail_of(const JUnitCase& test) {
  const std::string message = xml_text(test.message);
  switch (test.result) {
    case JUnitCase::passed:
      return message.empty() ? "" : fmt::format("<system-out>{}</system-out>", message);
    case JUnitCase::failed:
      return fmt::format(R"(<failure message="{0}">{0}</failure>)", message);
    case JUnitCase::error:
      return fmt::format(R"(<error message="{0}">{0}</error>)", message);
    case JUnitCase::skipped:
      return fmt::format(R"(<skipped message="{}"/>)", message);
  }
  std::unreachable();
}

}  // namespace

std::string write_junit(std::string_view suite, const std::vector<JUnitCase>& cases) {
  const std::string name = xml_text(suite);
  std::string body;
  double seconds = 0;
  for (const JUnitCase& test : cases) {
    body += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", name,
                        xml_text(test.name), test.seconds, detail_of(test));
    seconds += test.seconds;
  }
  const auto count = [&](JUnitCase::Result result) { return std::ranges::count(cases, result, &JUnitCase::result); };
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                     name, cases.size(), count(JUnitCase::failed), count(JUnitCase::error), count(JUnitCase::skipped),
                     seconds, body);
}

}  // namespace stalemate
