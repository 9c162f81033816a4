#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "metrics/cluster/by_name.hpp"
#include "metrics/cluster/claims.hpp"
#include "metrics/cluster/evictions.hpp"
#include "metrics/cluster/job_view.hpp"
#include "metrics/cluster/owner_graph.hpp"

namespace metrics {

/// Shared, so that a scrape in progress keeps its jobs without copying them.
using JobPtr = std::shared_ptr<const Job>;

/// What exists in the cluster now. Objects may arrive in any order. The server and the command line both
/// build their view of the cluster with it.
class Inventory {
 public:
  struct JobEntry {
    JobPtr job;
    Origin origin;
    JobState state = JobState::created;
    /// Deleted, and kept until `forget`.
    bool gone = false;
    /// Finished long ago, so that no scrape and no pass looks at it.
    bool archived = false;
  };

  /// The jobs of one series.
  struct SeriesJobs {
    std::unordered_set<const JobEntry*> current;
    Per<JobState, std::uint64_t> archived;
  };

  Inventory() = default;
  explicit Inventory(NodeIndex nodes) : node_index_(std::move(nodes)) {}

  void put(Object object, const Arrival& arrival);
  /// Takes the last version of an object that has been deleted.
  void remove(Object object, const Arrival& arrival);
  /// Keeps an object that was deleted before the last list, unless that list has shown it.
  void remember(Object object, const Arrival& arrival);
  /// Removes the objects of that watch that its latest list did not show.
  void remove_unlisted(const Arrival& arrival);
  /// `is_behind` says of a watch that what it has seen deleted is still needed.
  void forget_expired(Time now, const std::function<bool(Origin)>& is_behind);

  /// Says whether the Workloads of a namespace, or of all if that is empty, can be seen.
  void know_workloads(const Symbol& only_namespace, bool known) {
    known ? void(workloads_known_.insert(only_namespace)) : void(workloads_known_.erase(only_namespace));
  }
  void remember_short_nodes(ShortNodes nodes) { node_index_.remember(std::move(nodes)); }
  void set_state(Uid job, JobState state) {
    if (auto& entry = jobs_.at(job); !entry.archived) entry.state = state;
  }
  /// The next change to the job or to a pod of it undoes this.
  void archive(Uid job);
  void forget(Uid job);
  /// Forgets why a job could not start, once it has.
  void clear_warnings(Uid job);

  /// The jobs that have changed, or something of whose has, since the last call.
  [[nodiscard]] std::unordered_set<Uid, UidHash> take_changed();
  /// The workloads of which a pod has changed since the last call.
  [[nodiscard]] std::set<WorkloadKey> take_changed_workloads();
  /// Whether something has changed since the last call that may concern any job or pod: the labels of a
  /// Namespace, a queue, or who owns a child.
  [[nodiscard]] bool take_context_changed() { return std::exchange(context_changed_, false); }
  /// Marks the job that `uid` is, or belongs to. Returns false if there is none.
  bool mark_changed(Uid uid);
  [[nodiscard]] bool has_changed(Uid job) const { return changed_.contains(job); }

  [[nodiscard]] const JobEntry* find(Uid job) const;
  [[nodiscard]] JobView view(const JobEntry& entry) const;
  /// Adds the children of `owners`, and all else that bears on the job, to a view that has its own pods.
  [[nodiscard]] JobView completed(JobView view, std::span<const Uid> owners) const;
  /// The job that a pod belongs to, even if either has been deleted. Null if there is none.
  [[nodiscard]] const JobEntry* job_of(Uid pod) const;
  /// Whether the pod's owner is a child that is known, whatever owns that.
  [[nodiscard]] bool has_known_parent(Uid pod) const;
  [[nodiscard]] const Namespace* find_namespace(const Symbol& name) const { return namespaces_.find(name); }
  [[nodiscard]] const Queue* find_queue(const Symbol& name) const { return queues_.find(name); }
  /// The children of a job, their children, and so on.
  [[nodiscard]] std::vector<const OwnerGraph::Entry*> descendants_of(Uid job) const {
    return children_.descendants_of(job);
  }
  [[nodiscard]] const UidMap<JobEntry>& jobs() const { return jobs_; }
  [[nodiscard]] const std::map<SeriesKey, SeriesJobs>& by_series() const { return by_series_; }
  [[nodiscard]] const PodIndex& pods() const { return pods_; }
  [[nodiscard]] Uid root_of(Uid owner) const { return children_.root_of(owner); }
  [[nodiscard]] const NodeIndex& node_index() const { return node_index_; }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }

 private:
  struct NamedOwner {
    Uid uid;
    Stamp created;
  };

  void store(Job job, const Arrival& arrival);
  void store(Child child, const Arrival& arrival);
  void store(Pod pod, const Arrival& arrival);
  void store(Warning warning, const Arrival& arrival);
  void store(Claim claim, const Arrival& arrival);
  void store(Namespace one, const Arrival& arrival);
  void store(Queue one, const Arrival& arrival);
  void store(Node node, const Arrival& arrival) { node_index_.put(std::move(node), arrival); }
  void store(ResourceSlice slice, const Arrival& arrival) { node_index_.put(std::move(slice), arrival); }
  /// A pod whose Node has been deleted is lost, whatever its status goes on saying. Returns whether it is.
  bool lose_with_node(Pod& pod) const;
  /// Returns whether that changed the cause of a failure.
  bool blame_node(Pod& pod) const;
  void store(const Unrelated& object, const Arrival& arrival);
  void remove(Uid uid, const Arrival& arrival);
  /// Marks the pod's job, or else its workload.
  void mark_changed(const Pod& pod);
  void shelve(JobEntry& entry);
  void unshelve(const JobEntry& entry);
  void register_name(const Identity& owner);
  void unregister_name(const Identity& owner);
  /// Null if no child has a shape.
  [[nodiscard]] static const Shape* shape_among(const std::vector<const OwnerGraph::Entry*>& children);

  UidMap<JobEntry> jobs_;
  std::map<SeriesKey, SeriesJobs> by_series_;
  OwnerGraph children_;
  PodIndex pods_;
  Warnings warnings_;
  Evictions evictions_;
  Claims claims_;
  ByName<Namespace> namespaces_;
  ByName<Queue> queues_;
  NodeIndex node_index_;
  std::uint64_t blamed_at_ = 0;
  /// The `hardware_revision` that all pods were last equipped at.
  std::uint64_t equipped_at_ = 0;
  bool context_changed_ = false;
  /// The namespaces whose Workloads can be seen. An empty one stands for all.
  std::set<Symbol> workloads_known_;
  /// The newest owner of each `uid_for_name`.
  UidMap<NamedOwner> names_;
  std::unordered_set<Uid, UidHash> changed_;
  std::set<WorkloadKey> changed_workloads_;
};

}  // namespace metrics
