#pragma once

#include <vector>

#include "metrics/kinds/kind.hpp"

/// The entries of the registry. Each is defined beside its reader.
namespace metrics {

std::vector<KindSpec> training_operator_kinds();
KindSpec trainjob_kind();
KindSpec jobset_kind();
KindSpec volcano_job_kind();
KindSpec ray_job_kind();
KindSpec ray_cluster_kind();
KindSpec batch_job_kind();
KindSpec core_pod_kind();
KindSpec event_kind();
std::vector<KindSpec> eviction_event_kinds();
KindSpec workload_kind();
KindSpec cluster_queue_kind();
KindSpec local_queue_kind();
KindSpec volcano_pod_group_kind();
KindSpec coscheduling_pod_group_kind();
KindSpec resource_claim_kind();
KindSpec resource_slice_kind();
KindSpec namespace_kind();
KindSpec volcano_queue_kind();
KindSpec node_kind();

/// The word for the API server's refusal that a Warning quotes, such as `QuotaExceeded`. Empty if it quotes
/// none.
std::string_view refusal_in(std::string_view reason, std::string_view message);
/// When an Event was last seen.
Stamp event_time(json::Node event);
/// The name of the pod whose eviction a Normal Event tells of. Empty for any other Event.
std::string evicted_pod(json::Node event);

}  // namespace metrics
