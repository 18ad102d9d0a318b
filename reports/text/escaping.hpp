// Keeps text from the target as text, wherever it is shown. Every function takes any bytes and returns valid UTF-8.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace stalemate {

// Spells out, as \x1b or \u202e, each byte that is not UTF-8 and each character that would steer a terminal, reorder
// the text or be illegal in XML. Newlines and tabs stay.
std::string printable(std::string_view text);

// Printable, with spaces for newlines and tabs.
std::string one_line(std::string_view text);

// For an element's content or a quoted attribute.
std::string xml_text(std::string_view text);

// One line of GitHub's Markdown, as words and as a code span.
std::string markdown_words(std::string_view text);
std::string markdown_code(std::string_view text);

// Makes the result of either of those two fit in a table's cell.
std::string markdown_cell(std::string_view markdown);

// A fenced block that nothing in `text` can close. It ends in a newline.
std::string markdown_block(std::string_view language, std::string_view text);

// For the inside of a Python string in ''' quotes, if a newline comes before the closing ones. Other bytes stay.
std::string in_triple_quotes(std::string_view text);

inline bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

// Whether `link` is a plain http or https address, which is safe to make a link of.
bool is_web_link(std::string_view link);

}  // namespace stalemate
