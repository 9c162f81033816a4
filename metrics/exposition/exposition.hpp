#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "metrics/exposition/family.hpp"

namespace metrics {

/// Writes a snapshot in Prometheus's text format a piece at a time, so that a large scrape needs
/// neither a long turn of the event loop nor memory for its whole text.
class Exposition {
 public:
  explicit Exposition(std::shared_ptr<const Snapshot> snapshot);

  /// Empty once everything has been written.
  [[nodiscard]] std::string next();

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Family> families_;
  std::size_t family_ = 0;
  /// The next of the current family's subjects.
  std::size_t subject_ = 0;
  bool header_written_ = false;
};

}  // namespace metrics
