#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "metrics/model/job.hpp"
#include "metrics/model/node.hpp"

/// Which node should be taken out. docs/nodes.md has the method, and how well it does.
namespace metrics {

/// The latest runs of one namespace, wherever they ran.
struct RunCount {
  std::uint32_t runs = 0;
  std::uint32_t failures = 0;
  Stamp last{};
  /// The last success, or ten minutes into that run if it was longer, and a fingerprint of its node if it had
  /// only one.
  Stamp succeeded{};
  std::uint32_t succeeded_on = 0;
  /// The last success that was not on that node alone.
  Stamp succeeded_elsewhere{};
  /// The last success, however long its run.
  Stamp finished{};
  bool operator==(const RunCount&) const = default;
};

/// What one namespace's runs say of one node.
struct Blames {
  /// The runs in which the node was first to fail, and how many nodes those had in all.
  std::uint32_t count = 0;
  std::uint32_t nodes = 0;
  /// How many of those runs are still among the namespace's latest.
  std::uint32_t latest = 0;
  /// When the first of them failed, and a fingerprint of the last one's job.
  Stamp since{};
  std::uint32_t last_job = 0;
  bool operator==(const Blames&) const = default;
};

/// A run that a node was first to fail in.
struct Hit {
  /// As `namespace/name`.
  std::string job;
  Stamp at{};
  bool operator==(const Hit&) const = default;
};

/// What speaks against one node. A node against which nothing speaks has no record.
struct NodeRecord {
  std::map<Symbol, Blames> blames{};
  /// The runs on the node since its first blame in which it was not first to fail.
  std::uint32_t spared = 0;
  /// Fingerprints of the latest ranks that were blamed, each of which counts once.
  std::vector<std::uint32_t> ranks{};
  std::vector<Hit> hits{};
  /// The accelerator time for which the jobs that the node hit then stood still.
  std::uint64_t stalled = 0;
  /// When its latest faults began, oldest first.
  std::vector<Stamp> faults{};
  /// When the last of them was last seen, and whether the node has been seen well since.
  Stamp last_faulty{};
  bool cleared = false;
  /// Of the machine that the evidence is about. Zero until its Node has been seen.
  Uid uid{};
  /// How many nodes there were at its last blame, or when it became suspect. 0 if that is not known.
  std::uint32_t among = 0;
  /// When the latest pods that its kubelet turned away were scheduled, oldest first.
  std::vector<Stamp> refusals{};
  bool operator==(const NodeRecord&) const = default;
};

/// One run of a job with accelerators that has ended, by success or with the failure of a replica.
struct RunEnded {
  Symbol job_namespace;
  /// Each once.
  std::vector<Symbol> nodes;
  /// Empty for a success. Which node is to blame is only decided later.
  Symbol first_to_fail{};
  Stamp at{};
  /// Only of a success.
  Stamp started{};
};

/// A run has ended with a failure on this node, for a cause that a bad node can be behind.
struct NodeBlamed {
  /// Only the name is set if the Node is not known.
  Node node;
  Identity job;
  /// Tells that replica of that job from all others.
  std::uint32_t rank = 0;
  /// How many nodes the run had.
  std::uint32_t run_nodes = 1;
  /// When the replica was started, and when it failed.
  Stamp started{};
  Stamp at{};
  /// When the fault began that explains the failure. Unknown if none does.
  Stamp fault_since{};
};

/// A kubelet could not give its devices to a pod that a scheduler had sent.
struct PodTurnedAway {
  Symbol node;
  Stamp scheduled;
};

struct Suspect {
  Symbol node;
  bool breaks_runs = false;
  bool faults_repeat = false;
  bool turns_pods_away = false;
  bool operator==(const Suspect&) const = default;
};

struct NodeBook {
  static constexpr std::size_t max_nodes = 200;
  static constexpr std::size_t max_namespaces = 300;

  std::map<Symbol, NodeRecord> nodes;
  std::map<Symbol, RunCount> namespaces;
  /// When faults struck many nodes at once.
  std::vector<Stamp> storms;
  /// How many nodes there are; 0 if that is not known.
  std::uint32_t node_count = 0;

  void add(const RunEnded& run, Time now);
  void add(const NodeBlamed& blame, Time now);
  // Each of these returns whether it changed anything, and may be repeated.
  bool add(const PodTurnedAway& refusal);
  /// Takes the Node as it is now.
  bool observe(const Node& node, Time now);
  /// Drops the evidence against an earlier machine with this name, and that from before a repair.
  void check_identity(const Node& node, Time now);
  /// Drops what no longer speaks against a node.
  void expire(Time now);
  bool operator==(const NodeBook&) const = default;
};

/// Whether a bad node can be behind a failure with this cause.
[[nodiscard]] constexpr bool may_be_the_nodes(Cause cause) {
  return cause == Cause::exit_code || cause == Cause::node || cause == Cause::backoff_limit;
}

/// A number that tells names apart, and is not zero.
[[nodiscard]] inline std::uint32_t fingerprint(std::string_view name) {
  return static_cast<std::uint32_t>(Uid::of(name).low) | 1U;
}

/// How much likelier the node's record is if it breaks half of its runs than if it is sound, as a natural
/// logarithm.
[[nodiscard]] double evidence(const NodeRecord& record, const std::map<Symbol, RunCount>& namespaces);

[[nodiscard]] std::vector<Suspect> suspects(const NodeBook& book, Time now);

}  // namespace metrics
