#include "reports/text/status.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "reports/text/escaping.hpp"
#include "reports/text/figures.hpp"

namespace stalemate {
namespace {

// Often enough to look alive on a terminal, and seldom enough for a night's log to stay readable.
constexpr double kLiveIntervalS = 0.2;
constexpr double kPlainIntervalS = 15;

// For a terminal that does not tell its width.
constexpr std::size_t kUsualColumns = 80;

constexpr std::string_view kClearLine = "\r\x1b[K";

struct Field {
  std::string text;
  int rank = 0;  // On a narrow terminal the highest goes first.
};

bool can_redraw(std::FILE* stream) {
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t columns_of(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

std::vector<Field> fields_of(const Summary& summary, std::optional<double> seconds_left) {
  const double rate = summary.elapsed_s > 0 ? static_cast<double>(summary.cases) / summary.elapsed_s : 0;
  std::vector<Field> fields = {{.text = duration(summary.elapsed_s), .rank = 3},
                               {.text = counted(summary.cases, "case"), .rank = 0},
                               {.text = fmt::format("{:.1f}/s", rate), .rank = 2}};
  if (summary.target.no_coverage.empty()) {
    fields.push_back({.text = counted(summary.lines_covered, "line") + " covered", .rank = 2});
  }
  fields.push_back({.text = counted(summary.findings, "finding"), .rank = 0});
  if (summary.untriaged > 0) fields.push_back({.text = grouped(summary.untriaged) + " to triage", .rank = 4});
  if (seconds_left) fields.push_back({.text = duration(*seconds_left) + " left", .rank = 1});
  return fields;
}

std::string fitted(std::vector<Field> fields, std::size_t width) {
  while (true) {
    std::string line;
    for (const Field& field : fields) line += (line.empty() ? "" : " | ") + field.text;
    if (line.size() <= width || fields.size() == 1) return line.substr(0, width);
    fields.erase(std::ranges::max_element(fields, {}, &Field::rank));
  }
}

// Progress that cannot be shown is no reason to stop a campaign.
void show(std::FILE* stream, std::string_view text) {
  std::ignore = std::fwrite(text.data(), 1, text.size(), stream);
  std::ignore = std::fflush(stream);
}

}  // namespace

Status::Status(std::FILE* stream) : stream_(stream), live_(can_redraw(stream)) {}

Status::~Status() {
  if (!line_.empty()) show(stream_, kClearLine);
}

void Status::update(const Summary& summary, std::optional<double> seconds_left) {
  if (shown_at_s_ && summary.elapsed_s - *shown_at_s_ < (live_ ? kLiveIntervalS : kPlainIntervalS)) return;
  shown_at_s_ = summary.elapsed_s;
  if (live_) {
    // Some terminals wrap as soon as the last column is written.
    line_ = fitted(fields_of(summary, seconds_left), columns_of(stream_) - 1);
    show(stream_, fmt::format("{}{}", kClearLine, line_));
  } else {
    show(stream_, fitted(fields_of(summary, seconds_left), std::numeric_limits<std::size_t>::max()) + '\n');
  }
}

void Status::say(std::string_view message) {
  show(stream_, fmt::format("{}{}\n{}", line_.empty() ? "" : kClearLine, printable(message), line_));
}

}  // namespace stalemate
