#include "exporter/gather/timeline_events.hpp"

#include <fmt/core.h>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/registry.hpp"

namespace exporter {
namespace {

using json::Node;
using metrics::Stamp;

TimelineEvent from_kubernetes_event(Node event) {
  const auto subject = event["involvedObject"];
  const auto evicted = metrics::evicted_pod(event);
  return {metrics::Uid::of(subject["uid"].text()),
          subject["kind"].string(),
          subject["name"].string(),
          metrics::event_time(event),
          event["reason"].string(),
          event["message"].string(),
          event["type"].text() == "Warning" || !evicted.empty(),
          std::max(event["count"].integer(1), event["series"]["count"].integer(1)),
          {event["metadata"]["namespace"].text(), evicted}};
}

class Collector {
 public:
  Collector(const metrics::KindSpec& kind, Node object)
      : object_(object),
        status_(object["status"]),
        about_{metrics::fields::uid_of(kind, object["metadata"]),
               std::string(kind.kind),
               object["metadata"]["name"].string(),
               json::timestamp(object["metadata"]["creationTimestamp"]),
               {}} {}

  std::vector<TimelineEvent> of_pod() && {
    for (const auto gate : object_["spec"]["schedulingGates"].items())
      add({}, "SchedulingGated", "waits at the gate " + gate["name"].string());
    for (const auto one : status_["conditions"].items()) {
      // The containers say it better.
      const auto reason = one["reason"].text();
      const bool derived = reason.starts_with("Containers") || reason == "PodCompleted" ||
                           reason == "PodFailed" || one["type"].text() == "PodReadyToStartContainers";
      if (!derived && metrics::fields::is_unwell(one)) add_condition(one);
    }
    for (const auto* list : {"initContainerStatuses", "containerStatuses"}) {
      for (const auto container : status_[list].items()) add_container(container);
    }
    if (!status_["reason"].text().empty())
      add(latest_, status_["reason"].string(), status_["message"].string());
    add_deletion();
    return std::move(events_);
  }

  std::vector<TimelineEvent> of_other(const metrics::KindSpec& kind) && {
    for (const auto one : status_["conditions"].items()) {
      if (one["type"] && (one["status"].scalar() == "True" || metrics::fields::is_unwell(one)))
        add_condition(one);
    }
    if (kind.read_remarks != nullptr) {
      for (auto& one : kind.read_remarks(status_))
        add(one.at, std::move(one.reason), std::move(one.message), one.bad);
    }
    add_deletion();
    return std::move(events_);
  }

 private:
  void add(Stamp at, std::string reason, std::string message, bool bad = true) {
    auto& event = events_.emplace_back(about_);
    event.at = at.or_else(about_.at);
    event.reason = std::move(reason);
    event.message = std::move(message);
    event.bad = bad;
    latest_ = std::max(latest_, event.at);
  }

  void add_condition(Node one) {
    const auto type = one["type"].string();
    const auto plain = metrics::fields::lower(one["status"].scalar()) == "true" ? type : "Not" + type;
    add(json::timestamp(one["lastTransitionTime"]),
        one["reason"].text().empty() ? plain : one["reason"].string(), one["message"].string(),
        metrics::fields::is_unwell(one));
  }

  void add_container(Node container) {
    const auto name = container["name"].text();
    const auto told = [](Node state) { return state["message"] ? ": " + state["message"].string() : ""; };
    for (const auto ended : {container["lastState"]["terminated"], container["state"]["terminated"]}) {
      const auto code = ended["exitCode"].integer();
      if (code != 0) {
        add(json::timestamp(ended["finishedAt"]), ended["reason"] ? ended["reason"].string() : "Error",
            fmt::format("container {} exited with {}{}", name, code, told(ended)));
      }
    }
    const auto waiting = container["state"]["waiting"];
    if (const auto reason = waiting["reason"].string(); !reason.empty() && reason != "PodInitializing")
      add(latest_, reason, fmt::format("container {} waits{}", name, told(waiting)),
          reason != "ContainerCreating");
  }

  void add_deletion() {
    const auto metadata = object_["metadata"];
    const Stamp deadline = json::timestamp(metadata["deletionTimestamp"]);
    if (!deadline) return;
    std::string waits;
    for (const auto one : metadata["finalizers"].items())
      waits += (waits.empty() ? "waits for " : ", ") + one.string();
    add(*deadline - std::chrono::seconds(metrics::fields::count(metadata["deletionGracePeriodSeconds"])),
        "Deleted", waits);
  }

  Node object_;
  Node status_;
  TimelineEvent about_;
  Stamp latest_;
  std::vector<TimelineEvent> events_;
};

}  // namespace

std::vector<TimelineEvent> events_in(const metrics::KindSpec& kind, Node object) {
  if (kind.kind == metrics::event_id) return {from_kubernetes_event(object)};
  Collector collector(kind, object);
  return kind.role == metrics::KindRole::pod ? std::move(collector).of_pod()
                                             : std::move(collector).of_other(kind);
}

}  // namespace exporter
