#pragma once

#include "metrics/engine/utilisation.hpp"
#include "metrics/summary/book_copy.hpp"

namespace metrics {

inline constexpr std::string_view not_itemised = "(not itemised)";

/// One usage row, with all that its columns are taken from.
struct UsageRow {
  const BookCopy& book;
  const std::string& cluster;
  /// The page or the month that has the row.
  const Statement& statement;
  const Item& item;
  Use use;
};

struct Column {
  enum class Field : std::uint8_t {
    cluster,
    month,
    day,
    job_namespace,
    job,
    kind,
    uid,
    user,
    framework,
    owner,
    queue,
    activity,
    resource,
    model,
    capacity,
    use,
    tags,
    label,
  };

  Field field;
  /// The Prometheus name of a cost label.
  std::string label{};

  /// Any other name than a field's is that of a cost label, or its key.
  [[nodiscard]] static Column named(const std::string& title);
  /// The Prometheus name of a cost label that is spelled as that name or as its key.
  [[nodiscard]] static std::string label_of(const std::string& key);
  /// The least folding that takes this column from a row.
  [[nodiscard]] Folding lost_at() const;
  [[nodiscard]] std::string cell(const UsageRow& row) const;
};

/// The column `(tags)` has all cost labels by their keys, as a JSON object.
template <>
inline constexpr auto names<Column::Field> =
    name_list("cluster", "month", "day", "namespace", "job", "kind", "uid", "user", "framework", "owner",
              "queue", "activity", "resource", "model", "capacity", "use", "(tags)", "(label)");

[[nodiscard]] inline Use use_of(const Item& item) {
  return *item.kind == pods_of_no_job ? Use::other : Use::jobs;
}
/// The key of the cost label with this Prometheus name.
[[nodiscard]] std::string label_key(const BookCopy& book, const std::string& label);
/// One flat JSON object, as an export has it.
[[nodiscard]] std::string to_json(const UsageRow& row, std::uint64_t time);

}  // namespace metrics
