// Warning Events. Only those that say why a pod is missing or cannot start are kept.

#include <algorithm>
#include <array>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"

namespace metrics {
namespace {

using fields::contains;

/// What keeps a pod in ContainerCreating, of which its status says nothing.
constexpr std::array<std::string_view, 7> pod_reasons{"FailedMount",
                                                      "FailedAttachVolume",
                                                      "FailedMapVolume",
                                                      "FailedCreatePodSandBox",
                                                      "NetworkNotReady",
                                                      "FailedCreatePodContainer",
                                                      "FailedPrepareDynamicResources"};

/// Controllers name a refusal each in their own way, but all quote the API server's message.
std::string_view refusal(std::string_view reason, std::string_view message) {
  if (contains(message, "exceeded quota") || contains(message, "failed quota") ||
      contains(message, "resource quota insufficient")) {
    return "QuotaExceeded";
  }
  if (contains(message, "denied the request") || contains(message, "denied request") ||
      contains(message, "violates PodSecurity") || contains(message, "failed calling webhook")) {
    return "AdmissionDenied";
  }
  if (contains(reason, "Validation") || contains(message, " is invalid") || reason.starts_with("Invalid")) {
    return "InvalidSpec";
  }
  // These two are lost races, which the next reconcile repairs.
  if (contains(message, "already exists") || contains(message, "has been modified")) return {};
  return contains(reason, "Fail") && contains(reason, "Creat") ? "FailedCreate" : "";
}

Object read_event(const Source& source) {
  const auto event = source.object;
  const auto uid = fields::uid_of(source.kind, source.metadata);
  const auto subject = event["involvedObject"];
  const auto stated = event["reason"].text();
  std::string_view reason;
  if (subject["kind"].text() != "Pod") {
    reason = refusal(stated, event["message"].text());
  } else if (std::ranges::count(pod_reasons, stated) > 0) {
    reason = stated;
  }
  if (reason.empty() || event["type"].text() != "Warning") return Unrelated{uid};

  Stamp at;
  for (const auto time : {event["series"]["lastObservedTime"], event["lastTimestamp"], event["eventTime"],
                          source.metadata["creationTimestamp"]}) {
    if (!at) at = json::timestamp(time);
  }
  return Warning{uid, Uid::of(subject["uid"].text()), reason, at, fields::message(source, event["message"])};
}

}  // namespace

KindSpec event_kind() {
  return {.id = "Event",
          .plural = "events",
          .versions = {"v1"},
          .role = KindRole::evidence,
          .read = read_event,
          .listed_last = true,
          .lacks_bookmarks = true,
          .field_selector = "type=Warning"};
}

}  // namespace metrics
