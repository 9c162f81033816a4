#pragma once

#include <optional>
#include <span>

#include "exporter/render/html.hpp"

/// The pictures of the pages. Each shape has a title, for a pointer and for a screen reader.
namespace exporter::html {

struct Segment {
  /// Its class, which gives it its colour.
  std::string_view style;
  std::string title;
  double value = 0;
  /// Where it begins. Nothing for the end of the segment before it.
  std::optional<double> from{};
};

/// Segments in a row, of which `whole` fills the width.
[[nodiscard]] Markup strip(std::span<const Segment> segments, double whole);
/// A strip with its label and its figures.
[[nodiscard]] Markup bar(const Markup& label, std::span<const Segment> segments, double whole,
                         const Markup& figures = {});
/// One column for each segment, the highest of which fills the height. Each leads to its entry of `urls`.
[[nodiscard]] Markup columns(std::span<const Segment> segments, std::span<const std::string> urls);
[[nodiscard]] Markup legend(std::span<const Segment> segments);

}  // namespace exporter::html
