#pragma once

#include "exporter/render/html.hpp"
#include "metrics/cluster/jobless.hpp"
#include "metrics/exposition/snapshot.hpp"

/// The sections of the status page, in its order.
namespace exporter::status {

[[nodiscard]] html::Markup accelerators(const metrics::Snapshot& snapshot);
[[nodiscard]] html::Markup attention(const metrics::Snapshot& snapshot,
                                     const std::vector<metrics::Orphan>& orphans);
[[nodiscard]] html::Markup failures(const metrics::Snapshot& snapshot);
[[nodiscard]] html::Markup suspects(const metrics::Snapshot& snapshot);
[[nodiscard]] html::Markup waiting(const metrics::Snapshot& snapshot);
[[nodiscard]] html::Markup month(const metrics::Snapshot& snapshot);
[[nodiscard]] html::Markup health(const metrics::Snapshot& snapshot, const metrics::SelfReport& self,
                                  const std::string& place);
/// A warning, if a fault that `health` shows makes the other sections doubtful.
[[nodiscard]] html::Markup alarm(const metrics::Snapshot& snapshot, const metrics::SelfReport& self);

}  // namespace exporter::status
