#include "metrics/kinds/scheduling.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "json/number.hpp"
#include "metrics/kinds/fields.hpp"

namespace metrics {
namespace {

/// Objections that no other pod's end removes. The last two are KAI's.
constexpr std::array<std::string_view, 8> no_such_node{
    "didn't match", "untolerated taint", "were unschedulable", "VolumeClaim",
    "volumeclaim",  "had volume",        "is topped at",       "No node in the"};

std::optional<double> number_after(std::string_view text, std::string_view phrase) {
  const auto found = text.find(phrase);
  if (found == std::string_view::npos) return std::nullopt;
  text.remove_prefix(found + phrase.size());
  return json::take_number(text);
}

}  // namespace

SchedulerVerdict read_scheduler_verdict(std::string_view message) {
  const auto says = [&](std::string_view phrase) { return fields::contains(message, phrase); };
  // KAI has three refusals of a queue, and gives the figures of two.
  if (says("QueueDoesNotExist")) return {Schedulability::never, "QueueDoesNotExist"};
  if (says("is over quota") || says("has reached the allowable limit")) {
    const auto wanted = number_after(message, "orkload requested ");
    const auto most = number_after(message, says("is over quota") ? " quota is " : "Limit is ");
    if (wanted && most && *wanted > *most) return {Schedulability::never, "ExceedsMaxQuota"};
    return {Schedulability::when_there_is_quota};
  }
  if (says("didn't have enough")) return {Schedulability::when_nodes_come_free};
  if (says("Insufficient") || says("resource gap") || says("resource fit failed"))
    return {Schedulability::when_there_is_room};
  if (std::ranges::any_of(no_such_node, says)) return {Schedulability::no_such_node};
  if (says("cannot find enough sibling pods")) return {Schedulability::with_more_pods};
  return {says("pod group is not ready") || says("gets rejected due to") || says("can possibly be assigned")
              ? Schedulability::with_its_gang
              : Schedulability::unknown};
}

}  // namespace metrics
