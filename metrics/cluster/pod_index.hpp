#pragma once

#include <deque>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "metrics/cluster/arrival.hpp"
#include "metrics/model/pod.hpp"

namespace metrics {

using Pods = std::span<const Pod* const>;

/// The pods by UID and by owner, whether or not the owner has been seen yet. The index keeps the facts that a
/// pod's next version overwrites, such as why the pod failed.
class PodIndex {
 public:
  const Pod& put(Pod pod, const Arrival& arrival);
  /// The pod stays, marked `gone`, for `tombstone_lifetime`.
  void remove(Uid uid, const Arrival& arrival);
  /// Notes that a list has shown the pod, although it could not be read.
  void keep(Uid uid, Origin origin);
  /// The pods of that watch that its latest list did not show.
  [[nodiscard]] std::vector<Uid> unlisted(Origin origin) const;
  /// `is_behind` says of a watch that its deleted pods are still needed.
  void forget_expired(Time now, const std::function<bool(Origin)>& is_behind);

  /// Gives some of the pods of `from` to `to`.
  void hand_over(Uid from, Uid to, const std::function<bool(const Pod&)>& moves);
  /// Gives the pods that `parent` controls to it, whatever their labels say.
  void give_to_parent(Uid parent);
  void disown(Uid owner_uid);
  /// Says whether the pod is to be found by its workload, which is only worth the memory while it has no job.
  void set_jobless(const Pod& pod, bool jobless);

  template <class Visit>
  void for_each(Visit visit) {
    for (auto& entry : pods_) visit(entry.second.pod);
  }

  [[nodiscard]] Pod* find(Uid uid);
  [[nodiscard]] const Pod* find(Uid uid) const;
  [[nodiscard]] Pods owned_by(Uid owner_uid) const;
  [[nodiscard]] std::vector<const Pod*> jobless_of(const WorkloadKey& workload) const;
  /// Each once.
  [[nodiscard]] std::vector<WorkloadKey> workloads() const;
  [[nodiscard]] const UidMap<std::vector<Pod*>>& by_owner() const { return by_owner_; }

 private:
  struct Entry {
    Pod pod;
    Origin origin;
    /// The pod's position in `by_owner_`.
    std::size_t place = 0;
  };

  void link(Entry& entry);
  void unlink(const Entry& entry);

  UidMap<Entry> pods_;
  /// Points into `pods_`, whose nodes never move.
  UidMap<std::vector<Pod*>> by_owner_;
  std::set<std::pair<WorkloadKey, Uid>> jobless_;
  std::deque<std::pair<Time, Uid>> expiries_;
};

}  // namespace metrics
