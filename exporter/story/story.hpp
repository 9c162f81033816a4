#pragma once

#include <set>
#include <string>
#include <vector>

#include "exporter/gather/cluster_snapshot.hpp"
#include "exporter/render/passage.hpp"

/// The story that `explain` and a job's page tell, and its parts.
namespace exporter {

/// The story is short however many pods the job has.
[[nodiscard]] Story story_of(const metrics::JobSummary& summary, const Findings& findings,
                             const Options& options);

/// Replicas of one role that are in the same condition.
struct ReplicaGroup {
  metrics::Symbol role;
  std::string status;
  bool well = false;
  std::int64_t count = 0;
  /// The first by name; null for pods that do not exist.
  const metrics::Pod* example = nullptr;
  std::set<metrics::Symbol> nodes{};
};

/// The groups that are not well come first.
[[nodiscard]] std::vector<ReplicaGroup> group_replicas(const metrics::JobView& view);

/// The latest replica that was evicted after, or replaced or restarted long after, the oldest of its running
/// peers started. Null if there is none, and in a job whose replicas may come and go.
[[nodiscard]] const metrics::Pod* latecomer(const metrics::JobView& view);

/// What the first of the orphans holds and what to do about them, as sentences. There must be one.
[[nodiscard]] std::string about_orphans(std::span<const metrics::Orphan> orphans);

/// The job and its descendants, with the pods that only its Events still name.
[[nodiscard]] std::set<metrics::Uid> family_of(const metrics::JobSummary& summary, const Findings& findings);

/// An event with its repeats, on the same object and on others of its kind.
struct Moment {
  TimelineEvent event;
  /// How many further objects said the same.
  std::size_t others = 0;
  /// Each of those objects has since got further, as a pod does that is scheduled or started.
  bool passed = false;
};

/// Each piece of evidence about the job once, oldest first.
[[nodiscard]] std::vector<Moment> timeline_of(const metrics::JobSummary& summary, const Findings& findings);

/// The runbook's advice for the verdict and the facts of the story. Empty for a job that is well.
[[nodiscard]] std::string advice_for(const metrics::JobSummary& summary, const metrics::JobView& view,
                                     const std::vector<Moment>& moments, bool node_is_suspect);

/// If the job has run out of time or of retries before all its pods started, the first lasting trouble that
/// held them back. Otherwise null.
[[nodiscard]] const TimelineEvent* trouble_at_the_start(const metrics::JobSummary& summary,
                                                        const metrics::JobView& view,
                                                        const std::vector<Moment>& moments);

/// The sentences on a job that has no problem and does not wait. It is only called healthy if nothing about
/// its replicas, its timeline or its deadline speaks against that.
[[nodiscard]] std::vector<std::string> health_of(const metrics::JobSummary& summary,
                                                 const metrics::JobView& view,
                                                 const std::vector<Moment>& moments, metrics::Time as_of);

/// The latest failure that the pod of that name shows; null if it shows none.
[[nodiscard]] const metrics::PodFailure* last_failure_of(const std::string& pod_name,
                                                         const metrics::JobView& view);

/// The OOM kill that the pod of that name shows; null if it shows none.
[[nodiscard]] const metrics::PodFailure* oom_of(const std::string& pod_name, const metrics::JobView& view);

/// The kubectl command that shows more of the pod or the object that the story names, against the same
/// cluster.
[[nodiscard]] std::string next_command(const metrics::JobSummary& summary, const metrics::JobView& view,
                                       const Options& options);

}  // namespace exporter
