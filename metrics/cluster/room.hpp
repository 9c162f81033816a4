#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "metrics/cluster/job_view.hpp"

/// Compares a job's requests with what the known Nodes offer when they are empty.
namespace metrics {

/// Why the Nodes could not hold a job, even if nothing else ran on them.
struct Shortage {
  /// The runbook's word for it.
  std::string_view situation;
  std::string sentence;
  /// No label, taint or repair would change it.
  bool too_large = false;
};

/// The resources that the job must have at once, as far as its spec, its gang and its unscheduled pods say.
[[nodiscard]] Amounts needed_at_once(const JobView& view);

/// Whether a sound Node would hold the pod, which its scheduler has refused for lack of room.
[[nodiscard]] bool fits_an_empty_node(const Pod& pod, const JobView& view);

/// Of the required replicas that have no node. Nothing if the Nodes could hold them, or are not known.
[[nodiscard]] std::optional<Shortage> shortage_of(const JobView& view);
[[nodiscard]] std::optional<Shortage> shortage_of(std::span<const PodSet> sets, const JobView& view);

/// For pods that wait for quota. An autoscaler may add nodes once they have it, so only the size of one pod
/// is compared, and only with Nodes that have its resources.
[[nodiscard]] std::optional<Shortage> oversized_pod(std::span<const PodSet> sets, const JobView& view);

/// A sentence on the first of `needs` that passes the queue's capability. Empty if none does.
[[nodiscard]] std::string excess_over(const Queue& queue, const Amounts& needs);

/// Such as `8 nvidia.com/gpu` or `1.5Gi of memory`.
[[nodiscard]] std::string amount_text(const Symbol& resource, double amount);

}  // namespace metrics
