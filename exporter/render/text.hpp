#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Makes text from the cluster safe to show.
namespace exporter {

/// With escapes for all that could break a line or steer a terminal: control characters,
/// direction overrides and bytes that are not UTF-8.
[[nodiscard]] std::string printable(std::string_view text);

/// Keeps line ends, and has U+FFFD for the rest of those, for a format that has no escape for them.
[[nodiscard]] std::string printable_lines(std::string_view text);
/// Keeps line ends, and has JSON's escapes for the rest, which can only stand inside strings.
[[nodiscard]] std::string printable_json(std::string_view text);

[[nodiscard]] std::string html_text(std::string_view text);

/// Quoted if need be, for a command that is meant to be pasted.
[[nodiscard]] std::string shell_word(std::string_view text);

/// Printable, quoted if need be, and no formula for a spreadsheet.
[[nodiscard]] std::string csv_cell(const std::string& value);

/// The `text_of` each item, with `separator` between them.
template <class Items, class Text = std::identity>
[[nodiscard]] std::string joined(const Items& items, std::string_view separator, Text text_of = {}) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(text_of(item));
  return text;
}

/// The first `most` items with commas between them, and how many more there are.
template <class Items, class Text = std::identity>
[[nodiscard]] std::string first_few(const Items& items, std::size_t most, Text text_of = {}) {
  const auto shown = std::min(items.size(), most);
  const std::vector first(items.begin(), std::next(items.begin(), static_cast<std::ptrdiff_t>(shown)));
  return joined(first, ", ", text_of) +
         (items.size() > shown ? " and " + std::to_string(items.size() - shown) + " more" : "");
}

using Row = std::vector<std::string>;

/// Printable, in columns as kubectl aligns them.
[[nodiscard]] std::string text_table(std::vector<Row> rows);

}  // namespace exporter
