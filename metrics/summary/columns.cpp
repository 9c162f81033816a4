#include "metrics/summary/columns.hpp"

#include <fmt/core.h>

#include "json/writer.hpp"
#include "metrics/summary/prices.hpp"

namespace metrics {

Column Column::named(const std::string& title) {
  for (const auto one : all<Field>) {
    if (name(one) == title) return {one};
  }
  return {Field::label, label_of(title)};
}

std::string Column::label_of(const std::string& key) {
  return label_name(key.starts_with("label_") ? key.substr(6) : key);
}

Folding Column::lost_at() const {
  switch (field) {
    case Field::day:
    case Field::job:
    case Field::kind:
    case Field::uid:
      return Folding::workload;
    case Field::user:
      return Folding::user;
    case Field::label:
    case Field::tags:
      return Folding::labels;
    case Field::queue:
    case Field::owner:
      return Folding::queue;
    case Field::activity:
      return Folding::activity;
    case Field::job_namespace:
    case Field::framework:
      return Folding::job_namespace;
    default:
      return Folding::device;
  }
}

std::string Column::cell(const UsageRow& row) const {
  const auto& item = row.item;
  const bool lost = item.folding >= lost_at();
  const auto or_other = [&](std::string_view text) { return std::string(lost ? folded : text); };
  const auto workload = [&] {
    const auto found = row.statement.workloads.find(item.workload);
    return found == row.statement.workloads.end() ? WorkloadName() : found->second;
  };
  switch (field) {
    case Field::cluster:
      return row.cluster;
    case Field::month:
      return month_text(*row.statement.start);
    case Field::day:
      return row.statement.of_one_day ? day_text(*row.statement.start) : std::string(not_itemised);
    case Field::job_namespace:
      return *item.job_namespace;
    case Field::job:
      return lost ? std::string(not_itemised) : workload().name;
    case Field::kind:
      return *workload().kind;
    case Field::uid:
      return item.workload == Uid() ? "" : item.workload.str();
    case Field::user:
      return lost ? std::string(not_itemised) : *item.user;
    case Field::framework:
      return row.use == Use::other ? "none" : or_other(framework_of(item.kind));
    case Field::owner:
      return row.use == Use::other ? or_other(*item.owner) : "";
    case Field::queue:
      return or_other(*item.queue);
    // Nothing is known of what a pod of no job does.
    case Field::activity:
      return row.use == Use::other ? "" : or_other(name(item.activity));
    case Field::resource:
      return *item.resource;
    case Field::model:
      return *item.hardware.model;
    case Field::capacity:
      return item.hardware.capacity == CapacityType::unknown ? "" : std::string(name(item.hardware.capacity));
    case Field::use:
      return std::string(name(row.use));
    case Field::label:
      return or_other(value_of(*item.labels, label));
    case Field::tags:
      break;
  }
  json::Object tags;
  for (const auto& [key, value] : *item.labels) tags.text(label_key(row.book, key), value);
  return tags.str();
}

std::string label_key(const BookCopy& book, const std::string& label) {
  const auto key = value_of(book.identity.label_keys, label);
  return key.empty() ? label.substr(label.find('_') + 1) : std::string(key);
}

std::string to_json(const UsageRow& row, std::uint64_t time) {
  json::Object object;
  for (const auto field : all<Column::Field>) {
    if (field < Column::Field::use) object.text(name(field), Column{field}.cell(row));
  }
  auto labels = *row.item.labels;
  labels.insert(row.book.identity.label_keys.begin(), row.book.identity.label_keys.end());
  for (const auto& entry : labels)
    object.text(entry.first, Column{Column::Field::label, entry.first}.cell(row));
  constexpr std::uint64_t unit = one_device;
  return object.raw("seconds", fmt::format("{}.{:03}", time / unit, time % unit)).str();
}

}  // namespace metrics
