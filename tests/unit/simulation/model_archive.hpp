#pragma once

#include "metrics/ledger/records.hpp"
#include "metrics/store/volume.hpp"

namespace simulation {

/// The ConfigMaps that closed pages go to: the months' sums, and a ring so small that a few pages fill it.
struct ModelArchive {
  metrics::Volume sums{};
  std::array<metrics::Volume, 2> ring{};
  /// How many pages have gone from the ring.
  std::size_t pages_gone = 0;

  void copy_to_ring(std::span<const metrics::Statement> pages);
  /// In thousandths of a GPU-second, by series.
  using Stated = std::map<metrics::SeriesKey, std::uint64_t>;
  /// The time in the sums and in `book`, each second once. Throws if two pages overlap and they `must_tile`.
  [[nodiscard]] Stated stated(const metrics::Book& book = {}, bool must_tile = true) const;
  /// The end of the time that the sums cover.
  [[nodiscard]] metrics::Stamp until() const;
  /// The total that `report` prints of all months. Throws unless every view has the same one for each month.
  [[nodiscard]] std::uint64_t billed(const metrics::Book& book) const;
};

}  // namespace simulation
