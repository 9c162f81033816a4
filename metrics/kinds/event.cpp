// Warning Events, and those of any type that tell of an eviction. The lists here only rank Warnings, and drop
// none.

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

/// These say what the status of a pod, a job or a gang says better, or are part of every restart.
bool is_echo(std::string_view reason, std::string_view message) {
  constexpr std::array<std::string_view, 9> echoes{
      "FailedScheduling", "BackOff",         "Failed",
      "Unschedulable",    "PodGroupPending", "Pending",
      "ExitedWithCode",   "Killing",         "SettedPodTemplateRestartPolicy"};
  return std::ranges::count(echoes, reason) > 0 || reason.ends_with("Restarting") ||
         reason.starts_with("Restart") || contains(message, "already exists") ||
         contains(message, "has been modified");
}

Object read_event(const Source& source) {
  const auto event = source.object;
  const auto uid = fields::uid_of(source.kind, source.metadata);
  const auto subject = event["involvedObject"];
  const auto stated = event["reason"].text();
  const auto text = event["message"].text();
  auto evicted = evicted_pod(event);
  if (event["type"].text() != "Warning" && evicted.empty()) return Unrelated{uid};
  Warning warning{uid,
                  Uid::of(subject["uid"].text()),
                  {},
                  event_time(source.object),
                  fields::message(source, event["message"])};
  warning.job_namespace = fields::label(source.metadata["namespace"].text());
  warning.evicted_pod = std::move(evicted);
  // JobSet's webhook says this to the followers of an exclusive placement.
  warning.follows_a_pod =
      contains(text, "follower pod node selector not set") || contains(text, "leader pod not yet scheduled");
  if (subject["kind"].text() != "Pod") {
    warning.reason = refusal_in(stated, text);
  } else if (std::ranges::count(pod_reasons, stated) > 0) {
    warning.reason = stated;
  }
  if (warning.reason.empty()) {
    warning.rank = is_echo(stated, text) ? Warning::Rank::echo : Warning::Rank::unlisted;
    warning.reason = fields::unlisted_word(source, stated.empty() ? "Other" : stated);
  }
  return warning;
}

}  // namespace

/// Controllers name a refusal each in their own way, but all quote the API server's message.
std::string_view refusal_in(std::string_view reason, std::string_view message) {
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
  return contains(reason, "Fail") && contains(reason, "Creat") && !is_echo(reason, message) ? "FailedCreate"
                                                                                            : "";
}

std::string evicted_pod(json::Node event) {
  const auto reason = event["reason"].text();
  constexpr std::array<std::string_view, 4> evictions{"Evict", "Evicted", "Disrupted", "Preempted"};
  const auto text = event["message"].text();
  // The taint manager gives the same reason when it calls an eviction off.
  const bool by_taint = reason == "TaintManagerEviction" && text.starts_with("Marking for deletion");
  if (std::ranges::count(evictions, reason) == 0 && !by_taint) return {};
  if (event["involvedObject"]["kind"].text() == "Pod")
    return fields::label(event["involvedObject"]["name"].text());
  // KAI writes the Event on its PodGroup, and the first NAMESPACE/NAME in the message is the victim.
  const auto lead = ' ' + event["metadata"]["namespace"].string() + '/';
  const auto at = text.find(lead);
  if (reason != "Evict" || at == std::string_view::npos) return {};
  const auto rest = text.substr(at + lead.size());
  return fields::label(rest.substr(0, rest.find_first_of(" ,")));
}

Stamp event_time(json::Node event) {
  Stamp at;
  for (const auto time : {event["series"]["lastObservedTime"], event["lastTimestamp"], event["eventTime"],
                          event["metadata"]["creationTimestamp"]}) {
    if (!at) at = json::timestamp(time);
  }
  return at;
}

KindSpec event_kind() {
  return {.id = "Event",
          .plural = "events",
          .versions = {"v1"},
          .role = KindRole::evidence,
          .read = read_event,
          .listed_last = true,
          .lacks_bookmarks = true,
          .field_selector = "type=Warning",
          .saved_fields =
              "involvedObject type reason message count series lastObservedTime lastTimestamp eventTime"};
}

/// A field selector has no "or", so each reason has a watch. Karpenter's `Evicted`,
/// kube-scheduler's `Preempted` and `TaintManagerEviction` need none, since the pod is marked too.
std::vector<KindSpec> eviction_event_kinds() {
  std::vector kinds{event_kind(), event_kind()};
  kinds[0].id = "EvictEvent";
  kinds[0].field_selector = "type=Normal,reason=Evict";
  kinds[1].id = "DisruptedEvent";
  kinds[1].field_selector = "type=Normal,reason=Disrupted";
  for (auto& kind : kinds) kind.kind = "Event";
  return kinds;
}

}  // namespace metrics
