#include "exporter/render/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "json/unicode.hpp"

namespace exporter {
namespace {

bool steers_a_terminal(unsigned code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t characters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  return json::map_characters(text, [](std::string_view bytes, std::optional<unsigned> code) {
    if (code && !steers_a_terminal(*code)) return std::string(bytes);
    std::string escaped;
    for (const char byte : bytes) escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    return escaped;
  });
}

std::string printable_lines(std::string_view text) {
  return json::map_characters(text, [](std::string_view bytes, std::optional<unsigned> code) {
    return std::string(code && (code == '\n' || !steers_a_terminal(*code)) ? bytes
                                                                           : json::replacement_character);
  });
}

std::string printable_json(std::string_view text) {
  return json::map_characters(text, [](std::string_view bytes, std::optional<unsigned> code) {
    return code && (code == '\n' || !steers_a_terminal(*code))
               ? std::string(bytes)
               : fmt::format("\\u{:04x}", code.value_or(0xFFFD));
  });
}

std::string html_text(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string safe;
  for (const char c : printable(text)) {
    const auto found = special.find(c);
    found != std::string_view::npos ? safe += entities.at(found) : safe += c;
  }
  return safe;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '/' || c == '_';
  };
  if (!text.empty() && text[0] != '-' && std::ranges::all_of(text, plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::string csv_cell(const std::string& value) {
  auto text = printable(value);
  if (text.find_first_not_of(' ') < text.size() && text.find_first_not_of(' ') == text.find_first_of("=+-@"))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string text_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : printable(row[i]);
      // A cell that is too wide pushes the rest of its own row along, and pads no other.
      if (const auto width = characters(row[i]); width <= 100) widths[i] = std::max(widths[i], width);
    }
  }
  std::string table;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      table += row[i];
      table += i + 1 < row.size() ? std::string(widths[i] - std::min(widths[i], characters(row[i])) + 3, ' ')
                                  : "\n";
    }
  }
  return table;
}

}  // namespace exporter
