#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "metrics/model/interned.hpp"

/// The parts of a Node and of a pod's spec that decide whether the pod fits the Node.
namespace metrics {

/// Quantities by the names of their resources, as a scheduler compares them: in cores, bytes and units.
using Amounts = std::vector<std::pair<Symbol, double>>;

[[nodiscard]] inline std::optional<double> find_amount(const Amounts& amounts, const Symbol& resource) {
  const auto found = std::ranges::find(amounts, resource, &Amounts::value_type::first);
  return found == amounts.end() ? std::nullopt : std::optional(found->second);
}

/// Adds an entry if there is none.
inline double& entry_of(Amounts& amounts, const Symbol& resource) {
  const auto found = std::ranges::find(amounts, resource, &Amounts::value_type::first);
  return found == amounts.end() ? amounts.emplace_back(resource, 0).second : found->second;
}

/// A label's key or value in four bytes: a number below `first_hashed` as itself, and other text as a hash.
using LabelCode = std::uint32_t;
inline constexpr LabelCode first_hashed = 1U << 31U;
[[nodiscard]] LabelCode code_of(std::string_view text);

/// The one label that differs on every Node.
inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";

/// A taint that keeps pods off, or a toleration of one.
struct Taint {
  /// A toleration without a key tolerates every key.
  Symbol key;
  /// A toleration without a value tolerates every value.
  std::optional<LabelCode> value{};
  /// The same.
  Symbol effect{};

  auto operator<=>(const Taint&) const = default;
};

/// The nodes of one pool share a copy.
struct NodeTraits {
  /// Sorted, and without `hostname_label`.
  std::vector<std::pair<LabelCode, LabelCode>> labels{};
  std::vector<Taint> taints{};

  auto operator<=>(const NodeTraits&) const = default;
};

/// One entry of a node selector, or one expression of a node affinity.
struct Requirement {
  enum class Operator : std::uint8_t { in, not_in, exists, does_not_exist, greater, less };

  Symbol key;
  Operator test = Operator::in;
  std::vector<LabelCode> values{};

  /// `label` is the node's value for `key`.
  [[nodiscard]] bool holds_for(std::optional<LabelCode> label) const;

  auto operator<=>(const Requirement&) const = default;
};

/// What a pod needs of a node. Only a pod that a scheduler has refused keeps it.
struct PodNeeds {
  Amounts amounts{};
  /// A node must meet all requirements of one of these, unless there are none.
  std::vector<std::vector<Requirement>> terms{};
  std::vector<Taint> tolerations{};
  /// The label whose value the nodes of all such pods must share.
  Symbol topology_level{};
  /// How many nodes the scheduler has refused for the pod's volumes.
  std::int32_t refused_for_volumes = 0;

  [[nodiscard]] bool tolerates(const Taint& taint) const;

  auto operator<=>(const PodNeeds&) const = default;
};

/// Pods with the same needs, which must all run at once.
struct PodSet {
  Interned<PodNeeds> needs;
  std::int64_t count = 0;
};

}  // namespace metrics
