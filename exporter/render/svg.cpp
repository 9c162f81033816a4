#include "exporter/render/svg.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace exporter::html {
namespace {

/// In hundredths of the picture.
Markup rectangle(const Segment& segment, double x, double y, double width, double height) {
  return {fmt::format(R"(<rect class="{}" x="{:.4g}" y="{:.4g}" width="{:.4g}" height="{:.4g}">{}</rect>)",
                      segment.style, x, y, width, height,
                      segment.title.empty() ? "" : element("title", segment.title).html)};
}

Markup picture(const Markup& shapes, std::string_view style = {}) {
  return tag("svg", {{"viewBox", "0 0 100 100"}, {"preserveAspectRatio", "none"}, {"class", style}}, shapes);
}

}  // namespace

Markup strip(std::span<const Segment> segments, double whole) {
  Markup shapes;
  double left = 0;
  for (const auto& segment : segments) {
    left = segment.from.value_or(left);
    if (segment.value > 0 && whole > 0)
      shapes += rectangle(segment, 100 * left / whole, 0, 100 * segment.value / whole, 100);
    left += segment.value;
  }
  return picture(shapes);
}

Markup bar(const Markup& label, std::span<const Segment> segments, double whole, const Markup& figures) {
  return element("div",
                 element("div", label) + strip(segments, whole) +
                     (figures.html.empty() ? Markup() : element("div", figures)),
                 "bar");
}

Markup columns(std::span<const Segment> segments, std::span<const std::string> urls) {
  double highest = 0;
  for (const auto& segment : segments) highest = std::max(highest, segment.value);
  const auto step = 100.0 / static_cast<double>(segments.size());
  Markup shapes;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if (segments[i].value <= 0) continue;
    const auto height = 100 * segments[i].value / highest;
    shapes +=
        tag("a", {{"href", urls[i]}},
            rectangle(segments[i], step * (static_cast<double>(i) + 0.1), 100 - height, step * 0.8, height));
  }
  return picture(shapes, "days");
}

Markup legend(std::span<const Segment> segments) {
  Markup keys;
  for (const auto& segment : segments)
    keys +=
        element("span", picture(rectangle({segment.style, {}}, 0, 0, 100, 100)) + text(segment.title), "key");
  return element("p", keys);
}

}  // namespace exporter::html
