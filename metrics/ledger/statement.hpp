#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "metrics/ledger/spans.hpp"
#include "metrics/ledger/totals.hpp"
#include "metrics/model/node.hpp"

namespace metrics {

/// What a row has lost, together with all that comes before it here. Statements store the number.
enum class Folding : std::uint8_t { none, workload, user, labels, queue, activity, job_namespace, device };
template <>
inline constexpr auto names<Folding> =
    name_list("none", "workload", "user", "labels", "queue", "activity", "namespace", "device");

/// All that a bill can be split by, but for the day.
struct Item {
  Symbol job_namespace{};
  Kind kind{};
  Symbol queue{};
  /// By their Prometheus names.
  Interned<Labels> labels{};
  Symbol resource{};
  Hardware hardware{};
  Activity activity{};
  Symbol owner{};
  Symbol user{};
  Folding folding = Folding::none;
  /// Zero where there is none. It comes last, so the rows that differ only in it are adjacent.
  Uid workload{};

  auto operator<=>(const Item&) const = default;
};

[[nodiscard]] inline bool is_same_but_for_workload(const Item& a, const Item& b) {
  const auto fields = [](const Item& item) {
    return std::tie(item.user, item.activity, item.hardware, item.job_namespace, item.kind, item.queue,
                    item.labels, item.resource, item.owner, item.folding);
  };
  return fields(a) == fields(b);
}
[[nodiscard]] Item coarsened(Item item, Folding to);

/// What the nodes had of one resource on one kind of hardware.
struct NodeCapacity {
  std::uint64_t total = 0;
  /// Not held, on nodes that were faulty or cordoned.
  std::uint64_t down = 0;

  bool operator==(const NodeCapacity&) const = default;
};

struct WorkloadName {
  Symbol kind{};
  std::string name{};

  bool operator==(const WorkloadName&) const = default;
};

/// How the time of a page lies to that of a month's sums.
enum class Overlap : std::uint8_t {
  none,
  /// The sums already hold this page.
  same,
  /// Other pages cover all of its time.
  whole,
  part,
};

/// Accelerator time, in thousandths of a device times seconds: a page of one day, or the sums of a month.
struct Statement {
  using Device = std::pair<Symbol, Hardware>;
  using Size = std::function<std::size_t(const Statement&)>;

  /// The first second of the day if it is `of_one_day`, and otherwise of the month.
  Stamp start{};
  bool of_one_day = false;
  /// The cluster's name when the page was closed, which decides where an export puts it.
  std::string cluster{};
  Spans metered{};
  /// How much of `metered` was filled in from a list, because the pods' history was lost.
  std::uint64_t gap_seconds = 0;
  std::uint64_t refused_postings = 0;
  /// The namespaces whose pods could not be watched for some of `metered`.
  std::set<Symbol> unwatched{};
  /// The cost labels of Namespaces could not be read for some of `metered`.
  bool lacks_namespaces = false;
  /// The ids of the closed pages that add up to this statement. A closed page has only its own.
  std::set<std::uint64_t> pages{};
  std::map<Item, std::uint64_t> rows{};
  UidMap<WorkloadName> workloads{};
  std::map<Device, NodeCapacity> capacity{};

  void add_capacity(Device device, const NodeCapacity& more);
  /// Adds the page's rows without their workloads.
  void add_sums(const Statement& page);
  /// As `add_sums`, but only if the result is `Overlap::none`, so that no time is billed twice.
  Overlap admit(const Statement& page);
  /// Gives a page its id, which no folding changes.
  void seal();
  [[nodiscard]] std::uint64_t id() const { return pages.empty() ? 0 : *pages.begin(); }
  [[nodiscard]] std::uint64_t total() const;
  /// Folds rows, no further than `most`, until the `size` is within `limit`. The namespace with the most rows
  /// loses its detail first, and no second is dropped.
  void fit(std::size_t limit, const Size& size, Folding most = Folding::device);

  bool operator==(const Statement&) const = default;
};

}  // namespace metrics
