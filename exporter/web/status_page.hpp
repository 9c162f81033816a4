#pragma once

#include <string>

#include "metrics/cluster/jobless.hpp"
#include "metrics/exposition/snapshot.hpp"

namespace exporter {

/// The leader's page, as one self-contained document. `ledger_place` is the ConfigMap, or empty with
/// --read-only.
[[nodiscard]] std::string status_page(const metrics::Snapshot& snapshot, const metrics::SelfReport& self,
                                      const std::string& ledger_place,
                                      const std::vector<metrics::Orphan>& orphans = {});

}  // namespace exporter
