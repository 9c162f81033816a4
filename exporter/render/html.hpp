#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The pieces of a page. Text gets onto it through these alone, so all of it is escaped.
namespace exporter::html {

/// Markup, as opposed to text.
struct Markup {
  std::string html;

  Markup& operator+=(const Markup& more) { return html += more.html, *this; }
  friend Markup operator+(Markup a, const Markup& b) { return a += b; }
};

/// An attribute with an empty value is left out.
using Attributes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

[[nodiscard]] Markup text(std::string_view words);
[[nodiscard]] Markup tag(std::string_view name, Attributes attributes, const Markup& inside = {});
[[nodiscard]] Markup element(std::string_view name, const Markup& inside, std::string_view style = {});
[[nodiscard]] Markup element(std::string_view name, std::string_view words, std::string_view style = {});
[[nodiscard]] Markup link(std::string_view url, std::string_view words, std::string_view style = {});
/// A quiet line under what comes before it.
[[nodiscard]] Markup aside(std::string_view words);

/// Kubernetes' own words, with their line ends.
[[nodiscard]] Markup quotation(const std::string& message);

struct Column {
  std::string title;
  /// The same page sorted by this column. Empty if it cannot be.
  std::string sort_url{};
  /// `ascending` or `descending` if the rows are sorted by it.
  std::string_view order{};
  bool is_figure = false;
};

using Cells = std::vector<Markup>;

[[nodiscard]] Markup table(const std::vector<Column>& columns, const std::vector<Cells>& rows);

/// A field of a form. With `choices` it is a list, whose first entry may be empty for any.
struct Field {
  std::string_view name;
  std::string_view title;
  std::string value;
  std::string_view type = "search";
  std::vector<std::string> choices{};
};

[[nodiscard]] Markup form(std::string_view url, const std::vector<Field>& fields);

/// A self-contained document, which needs no script. With `reload_seconds` it loads itself again.
[[nodiscard]] std::string document(std::string_view title, const Markup& body,
                                   std::string_view reload_seconds = {});

}  // namespace exporter::html
