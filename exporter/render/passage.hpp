#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace exporter {

/// The values are a terminal's codes.
enum class Tone : std::uint8_t { plain = 0, heading = 1, bad = 31, good = 32, pending = 33 };

/// One piece of a job's story, before it is laid out for a terminal or a page.
struct Passage {
  enum class Part : std::uint8_t {
    title,
    state,
    line,
    gap,
    /// Begins a section.
    heading,
    /// A line under a heading.
    detail,
    advice,
    /// Kubernetes' own words, about the passage before.
    quote,
    /// An event of the timeline, with its time in `cells`.
    moment,
    /// A row of the table of replicas, in `cells`.
    replicas,
    command,
  };

  Part part;
  /// Comes before `text`, in `tone`.
  std::string lead{};
  std::string text{};
  Tone tone = Tone::plain;
  std::vector<std::string> cells{};
  /// A quote is from a log, whose last lines say most.
  bool from_the_end = false;
};

using Story = std::vector<Passage>;

/// With `colour`, the text has terminal escapes.
[[nodiscard]] std::string story_text(const Story& story, bool colour);

}  // namespace exporter
