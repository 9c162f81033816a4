#include "exporter/render/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "exporter/render/text.hpp"

namespace exporter::html {
namespace {

constexpr std::string_view style_sheet =
#include "site_css.inc"
    ;

Markup input_of(const Field& field) {
  if (field.choices.empty())
    return tag("input", {{"type", field.type}, {"name", field.name}, {"value", field.value}});
  auto choices = field.choices;
  if (std::ranges::count(choices, field.value) == 0) choices.push_back(field.value);
  Markup options;
  for (const auto& choice : choices)
    options += tag("option", {{"selected", choice == field.value ? "selected" : ""}}, text(choice));
  return tag("select", {{"name", field.name}}, options);
}

}  // namespace

Markup text(std::string_view words) { return {html_text(words)}; }

Markup tag(std::string_view name, Attributes attributes, const Markup& inside) {
  auto html = std::string("<").append(name);
  for (const auto& [key, value] : attributes) {
    if (!value.empty()) html.append(" ").append(key).append("=\"").append(html_text(value)).append("\"");
  }
  html += '>';
  const bool is_void = name == "input" || name == "meta";
  if (!is_void) html.append(inside.html).append("</").append(name).append(">");
  return {std::move(html)};
}

Markup element(std::string_view name, const Markup& inside, std::string_view style) {
  return tag(name, {{"class", style}}, inside);
}

Markup element(std::string_view name, std::string_view words, std::string_view style) {
  return element(name, text(words), style);
}

Markup link(std::string_view url, std::string_view words, std::string_view style) {
  return tag("a", {{"href", url}, {"class", style}}, text(words));
}

Markup aside(std::string_view words) { return words.empty() ? Markup() : element("small", words); }

Markup quotation(const std::string& message) {
  Markup lines;
  std::istringstream input(message);
  for (std::string line; std::getline(input, line);)
    lines += Markup{lines.html.empty() ? "" : "\n"} + text(line);
  return element("blockquote", lines);
}

Markup table(const std::vector<Column>& columns, const std::vector<Cells>& rows) {
  Markup header;
  for (const auto& [title, sort_url, order, is_figure] : columns) {
    const auto style = std::string(sort_url.empty() ? "" : "sorts") + (is_figure ? " figure" : "");
    header += tag("th", {{"class", style}, {"aria-sort", order}},
                  sort_url.empty() ? text(title) : link(sort_url, title));
  }
  Markup body;
  for (const auto& row : rows) {
    Markup cells;
    for (std::size_t i = 0; i < row.size(); ++i)
      cells +=
          tag("td", {{"data-title", columns.at(i).title}, {"class", columns[i].is_figure ? "figure" : ""}},
              row[i]);
    body += element("tr", cells) + Markup{"\n"};
  }
  return element("table", element("thead", element("tr", header)) + element("tbody", body));
}

Markup form(std::string_view url, const std::vector<Field>& fields) {
  Markup inputs;
  for (const auto& field : fields) inputs += element("label", text(field.title) + input_of(field));
  return tag("form", {{"action", url}, {"role", "search"}}, inputs + element("button", "Show"));
}

std::string document(std::string_view title, const Markup& body, std::string_view reload_seconds) {
  auto head = tag("meta", {{"charset", "utf-8"}}) +
              tag("meta", {{"name", "viewport"}, {"content", "width=device-width,initial-scale=1"}}) +
              element("title", title) + element("style", Markup{std::string(style_sheet)});
  if (!reload_seconds.empty()) head += tag("meta", {{"http-equiv", "refresh"}, {"content", reload_seconds}});
  return fmt::format("<!doctype html>\n{}\n",
                     tag("html", {{"lang", "en"}}, element("head", head) + element("body", body)).html);
}

}  // namespace exporter::html
