#pragma once

#include "exporter/render/html.hpp"
#include "metrics/cluster/job_view.hpp"
#include "metrics/summary/job_summary.hpp"

namespace exporter::site {

/// A lane for the job and one for each of its pods, from its creation to its end or to `now`. Empty if no
/// time is known.
[[nodiscard]] html::Markup replica_picture(const metrics::JobSummary& job, const metrics::JobView& view,
                                           metrics::Time now);

}  // namespace exporter::site
