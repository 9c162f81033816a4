// The labels and annotations with which tools name their users and group their pods.

#include "metrics/kinds/attribution.hpp"

#include <array>

#include "metrics/kinds/fields.hpp"

namespace metrics {
namespace {

constexpr std::array<std::string_view, 7> known_user_keys{"training-job-exporter/user",
                                                          "workflows.argoproj.io/creator",
                                                          "execution-identity",
                                                          "workload.codeflare.dev/user",
                                                          "skypilot-user",
                                                          "hub.jupyter.org/username",
                                                          "user"};

constexpr std::array<std::string_view, 7> pod_group_keys{"kueue.x-k8s.io/pod-group-name",
                                                         "execution-id",
                                                         "sparkoperator.k8s.io/app-name",
                                                         "leaderworkerset.sigs.k8s.io/name",
                                                         "workload.codeflare.dev/appwrapper",
                                                         "skypilot-cluster-name",
                                                         "skypilot-cluster"};

/// The first of `keys` that the object has as an annotation or a label, with its value.
template <class Keys>
std::pair<std::string_view, std::string> first_marked(const Source& source, const Keys& keys) {
  const std::array places{source.metadata["annotations"], source.metadata["labels"]};
  for (const std::string_view key : keys) {
    for (const auto place : places) {
      if (const auto value = place[key].scalar(); !value.empty()) return {key, fields::label(value)};
    }
  }
  return {};
}

constexpr std::string_view argo_step_key = "workflows.argoproj.io/node-name";

/// Argo numbers the attempts in brackets, as in `flow.train(1)`. The item of a loop has a colon there.
LabelCode step_of(json::Node name) {
  std::string step(name.scalar().substr(0, 1'024));
  for (auto open = step.find('('); open != std::string::npos; open = step.find('(', open)) {
    const auto close = step.find_first_not_of("0123456789", open + 1);
    if (close != std::string::npos && step[close] == ')') {
      step.erase(open, close + 1 - open);
    } else {
      ++open;
    }
  }
  return code_of(step);
}

}  // namespace

std::string read_user(const Source& source) {
  const auto own = first_marked(source, source.options.user_keys).second;
  return own.empty() ? first_marked(source, known_user_keys).second : own;
}

Workload read_pod_workload(const Source& pod, json::Node controller) {
  Workload workload;
  if (const auto [key, group] = first_marked(pod, pod_group_keys); !group.empty()) {
    workload = {uid_for_name(key, pod.metadata["namespace"].text(), group), "PodGroup", group};
  } else if (controller) {
    workload = {Uid::of(controller["uid"].text()), fields::word(controller["kind"].text()),
                fields::label(controller["name"].text())};
  } else {
    workload = {fields::uid_of(pod.kind, pod.metadata), "Pod", fields::label(pod.metadata["name"].text())};
  }
  workload.user = read_user(pod);
  workload.queue = first_marked(pod, std::array{"kueue.x-k8s.io/queue-name", "kai.scheduler/queue"}).second;
  return workload;
}

std::string stand_in_for_step(json::Node field) {
  return field.name() == argo_step_key ? "step-" + std::to_string(step_of(field)) : "";
}

void read_part_in_workload(Pod& pod, const Source& source) {
  const auto labels = source.metadata["labels"];
  const auto annotations = source.metadata["annotations"];
  // The workers of a LeaderWorkerSet may have accelerators while their leader has none.
  const bool leads = labels["leaderworkerset.sigs.k8s.io/worker-index"].scalar() == "0";
  auto size = annotations["kueue.x-k8s.io/pod-group-total-count"];
  if (leads && !size) size = annotations["leaderworkerset.sigs.k8s.io/size"];
  pod.group_size = fields::times(fields::number_in(size).value_or(0), 1);
  if (const auto index = labels["leaderworkerset.sigs.k8s.io/group-index"])
    pod.step = code_of(index.scalar());
  if (const auto step = annotations[argo_step_key]) pod.step = step_of(step);
  const auto group = first_marked(source, pod_group_keys).first;
  pod.independent = group.empty() ? *pod.owner == "Workflow" || *pod.owner == "ReplicaSet"
                                  : group == "execution-id" || group == "sparkoperator.k8s.io/app-name";
}

}  // namespace metrics
