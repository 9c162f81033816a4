#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "metrics/cluster/node_index.hpp"
#include "metrics/ledger/posting.hpp"
#include "metrics/model/object.hpp"

namespace metrics {

/// The longest that a watch of pods lasts.
inline constexpr std::chrono::seconds pod_watch_length{7};

/// A pod that is on a node, or whose last seconds there have not been paid for.
struct MeteredPod {
  /// Pods of one namespace with the same `owner_uid` are of one job. Zero where the pod alone cannot say.
  Uid owner_uid;
  Symbol job_namespace;
  Symbol node;
  Kind job_kind;
  Symbol owner;
  Interned<Labels> labels;
  Interned<Workload> workload;
  Interned<DeviceRequest> request;
  /// What `request` comes to on `hardware`.
  Interned<Accelerators> accelerators;
  /// The pod keeps the hardware of its node when the node goes.
  Interned<Hardware> hardware;
  /// Empty unless the pod is billed by rate, and so up to the meter's position.
  Interned<Usage> rate;
  Stamp scheduled;
  Stamp paid_until;
  /// Unknown while the pod holds its accelerators.
  Stamp ended;
  /// The number of the last list that showed the pod.
  std::uint32_t list = 0;
  /// The pod is among the meter's `unbilled_pods_`.
  bool queued = false;

  [[nodiscard]] Interned<Accelerators> held_on(const Hardware& machine) const {
    return request.empty() ? accelerators : request->held_on(*machine.devices);
  }
};

/// The time for which a pod has held `accelerators`. Pods of one job that are alike share a `PodUsage`.
struct PodUsage {
  Uid pod;
  MeteredPod metered_pod;
  Interned<Accelerators> accelerators;
  Time from;
  Time until;
  /// `until` is the meter's position, and the accelerators are still held, so a rate can take over.
  bool goes_on = false;
  /// The pods, or the claim that the accelerators come from.
  std::vector<Uid> sources{pod};
};

/// The changes since the last call of `Meter::collect`.
struct MeterReading {
  /// The rates that ended at the meter's last position, each with its number of pods.
  std::vector<std::pair<Interned<Usage>, std::int64_t>> stopped;
  /// The time of the pods and claims that are not billed by rate.
  std::vector<PodUsage> usage;
};

/// Turns the lists and events of one pod watch, and of the ResourceClaims beside it, into `PodUsage`. Each
/// second of each device comes out once. That also holds across processes, if each stores `position()` and
/// the cursors together with what it did with the last `collect`, and the next begins with lists at those
/// cursors.
///
/// A `Meter` reads no clock and bills nothing past its watermark, so a silent watch yields no usage.
class Meter {
 public:
  /// How far the watermark is behind at most, while all is well.
  static constexpr std::chrono::seconds usual_lag{14};

  /// `cursor` is empty if the pods' history up to `position` is lost.
  Meter(const MeterPosition& position, Cursor cursor)
      : position_(position), watermark_(position.until), cursor_(std::move(cursor)) {}

  void begin_pod_list() {
    ++list_;
    unadmitted_.clear();
    has_listed_pods_ = list_differs_ = false;
  }
  /// `object` is a pod, a claim or neither. The list may be of the cursor, or of any later version.
  void add_to_list(const Object& object, std::string_view version, Time now);
  /// The list of pods was asked for at `began`. Returns whether the list differs from what the events had
  /// shown.
  bool end_pod_list(const Cursor& version, Time began);
  /// Every claim counts as released until the list shows it again.
  void begin_claim_list();
  void apply(const Object& object, Change change, const Arrival& arrival);
  /// The watermark moves to `asked` once the cursor reaches `version`.
  void expect(Time asked, const Cursor& version);
  /// Whether no version has been reached for five minutes. A few old probes only show that the process was
  /// frozen.
  [[nodiscard]] bool is_stalled(Time now) const {
    return probes_.size() >= 20 && probes_.front().asked + std::chrono::minutes(5) <= now;
  }
  /// The pod watch has delivered all that happened before `version`.
  void approach(std::string_view version);
  /// The pod watch has delivered `version` too.
  void move_cursor(std::string_view version);

  /// Moves the position to the watermark, and returns the time that no rate covers. No list may be under way.
  [[nodiscard]] MeterReading collect(const NodeIndex& node_index);
  /// Puts the sources of a usage that `goes_on` on a rate. No reading has them again until they change.
  void bill_by_rate(const PodUsage& usage, const Interned<Usage>& rate);
  /// Ends the pod's rate and those of its claims, if they have one.
  void bill_singly(Uid pod) { bill_singly(pod, pods_.at(pod)); }

  [[nodiscard]] const MeterPosition& position() const { return position_; }
  [[nodiscard]] const Cursor& cursor() const { return cursor_; }
  /// Whether a pod has unbilled time that a new process, listing at the cursor, would take to be billed.
  [[nodiscard]] bool has_unbilled_pods() const { return in_arrears_; }
  /// Since when a claim has been released from a pod whose end the pod watch has yet to bring. No list at the
  /// claims' cursor would show what that pod owes, so nothing should be collected meanwhile.
  [[nodiscard]] Stamp awaits_a_pod_since() const { return awaited_.empty() ? Stamp() : awaiting_since_; }
  /// Whether a list of pods has ended, and no other is under way.
  [[nodiscard]] bool has_listed_pods() const { return has_listed_pods_; }
  /// The time up to which the pod watch is known to have missed nothing.
  [[nodiscard]] Time watermark() const { return *watermark_; }
  [[nodiscard]] const UidMap<MeteredPod>& pods() const { return pods_; }
  /// Calls `visit(uid, pod, accelerators)` for each claim that a pod holds beyond its request.
  template <class Visit>
  void each_claim_in_use(Visit visit) const {
    for (const auto& [uid, claim] : claims_) {
      for (const auto& user : users_of(claim)) {
        const auto& pod = pods_.at(user.second);
        if (pod.ended) continue;
        if (!pod.request->counts_claim(claim.name)) visit(user.second, pod, claim.accelerators);
        break;
      }
    }
  }
  /// Whether a pod that is listed with this version is as it was at the cursor.
  [[nodiscard]] bool is_unchanged(std::string_view version) const {
    return !version.empty() && !is_older(cursor_, version);
  }

 private:
  /// A claim keeps its own position, so that it is billed once however many pods share it.
  struct MeteredClaim {
    Accelerators accelerators;
    /// The claim's users, including former ones whose time has not been billed yet.
    std::vector<Uid> pods;
    Stamp paid_until;
    bool released = false;
    /// One of `pods` has been seen on a node.
    bool used = false;
    Symbol job_namespace{};
    Symbol name{};
    /// Empty unless the claim is billed by rate. The rate ends with that of `payer`.
    Interned<Usage> rate{};
    Uid payer{};
  };

  struct Probe {
    Time asked;
    Cursor version;
  };

  void raise_watermark(Time until);
  MeteredPod& admit(const Pod& pod, Stamp not_before, Time now);
  void end(Uid uid, MeteredPod& metered_pod, Stamp at);
  MeteredClaim& note_claim(const Claim& claim, Stamp paid_until);
  void await_leavers(const MeteredClaim& metered_claim, std::span<const Uid> staying, Time now);
  void remove(Uid uid, const Arrival& arrival);
  void bill_singly(Uid uid, MeteredPod& metered_pod);
  void stop(Interned<Usage>& rate, Stamp& paid_until);
  void collect_pods(const NodeIndex& node_index, bool moved);
  void collect_claims(const NodeIndex& node_index, bool moved);
  /// The claim's pods that the meter has, each with the time at which it was scheduled, earliest first.
  [[nodiscard]] std::vector<std::pair<Stamp, Uid>> users_of(const MeteredClaim& claim) const;
  [[nodiscard]] Stamp end_of(const Pod& pod, bool on_arrival, Time now) const;
  [[nodiscard]] Stamp due(const MeteredPod& metered_pod) const {
    return metered_pod.ended.or_else(position_.until);
  }

  MeterPosition position_;
  Stamp watermark_;
  std::deque<Probe> probes_;
  /// The pods that a claim has been released from and whose ends have not arrived, each with the time of the
  /// release. `awaiting_since_` is the first such time since the last `collect`.
  UidMap<Time> awaited_;
  Stamp awaiting_since_;
  Cursor cursor_;
  std::uint32_t list_ = 0;
  UidMap<MeteredPod> pods_;
  /// The pods that name their own nodes and wait for the kubelet. They hold nothing yet.
  std::unordered_set<Uid, UidHash> unadmitted_;
  UidMap<MeteredClaim> claims_;
  /// Every pod that has no rate.
  std::vector<Uid> unbilled_pods_;
  /// One of `unbilled_pods_` owes time before the position, or has ended.
  bool in_arrears_ = false;
  MeterReading reading_;
  bool has_listed_pods_ = false;
  bool list_differs_ = false;
  bool claims_changed_ = false;
  /// The `hardware_revision` of the `NodeIndex` when all pods were last given their hardware.
  std::uint64_t located_at_ = 0;
};

}  // namespace metrics
