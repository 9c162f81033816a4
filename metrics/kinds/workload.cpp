// Kueue's Workload: where a job is in its queue, and whether waiting can help it.

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/readers.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

using fields::condition;
using fields::contains;

// Unless its detailed reasons are turned on, Kueue says Pending whatever the cause, and only its message
// tells.
// clang-format off
/// The objections that pass once other jobs have finished.
constexpr std::string_view unused_quota = "insufficient unused quota";
constexpr std::array<std::string_view, 4> passing{
  "allow to fit", "allows to fit only", "preemption", "no longer fits"};

/// Those that do not, each with its reason.
constexpr std::array<std::pair<std::string_view, std::string_view>, 16> lasting{{
  {"no topology domains",                  "NoMatchingTopology"},
  {"allow to fit any",                     "NoMatchingTopology"},
  {"insufficient quota for",               "ExceedsMaxQuota"},
  {"> maximum capacity",                   "ExceedsMaxQuota"},
  {"doesn't match node affinity",          "NoMatchingFlavor"},
  {"untolerated taint",                    "NoMatchingFlavor"},
  {"unavailable in ClusterQueue",          "NoMatchingFlavor"},
  {"does not provide resource",            "NoMatchingFlavor"},
  {"TopologyAwareScheduling",              "NoMatchingFlavor"},
  {"does not contain the requested level", "NoMatchingFlavor"},
  {"doesn't match ClusterQueue selector",  "Misconfigured"},
  {"resources validation failed",          "Misconfigured"},
  {"LimitRange constraints",               "Misconfigured"},
  {"not found",                            "Misconfigured"},
  {"doesn't exist",                        "Misconfigured"},
  {"is terminating or missing",            "Misconfigured"},
}};
// clang-format on

/// Whether Kueue has counted the nodes of a topology, and ruled all out by selectors, affinity and taints.
bool excludes_every_node(std::string_view objection) {
  return contains(objection, "allow to fit any") && contains(objection, "excluded:") &&
         !contains(objection, "resource \"") && !contains(objection, "NoFit") &&
         !contains(objection, "topologyDomain");
}

/// The flavor that the objection at the start of `text` is about.
std::string_view flavor_in(std::string_view text) {
  constexpr std::string_view lead = " in flavor ";
  text.remove_prefix(std::min(text.find(lead), text.size()));
  return text.substr(0, text.find_first_of(" ,", lead.size()));
}

/// Whether some flavor only lacks quota that is in use. One that is too small for another resource is no
/// help.
bool lacks_only_unused_quota(std::string_view text) {
  const auto flavors_with = [&](std::string_view objection) {
    std::set<std::string_view> flavors;
    for (auto at = text.find(objection); at != std::string_view::npos; at = text.find(objection, at + 1))
      flavors.insert(flavor_in(text.substr(at)));
    return flavors;
  };
  return !std::ranges::includes(flavors_with("insufficient quota for"), flavors_with(unused_quota));
}

bool can_pass(std::string_view text) {
  return lacks_only_unused_quota(text) || std::ranges::any_of(passing, [&](auto phrase) {
           return contains(text, phrase) && (phrase != "allow to fit" || !excludes_every_node(text));
         });
}

/// The message has a part for each pod set, with an objection for each flavor. One flavor is enough for a pod
/// set, and every pod set needs one.
std::string_view lasting_objection(std::string_view message) {
  constexpr std::string_view next_part = "couldn't assign flavors to pod set";
  while (!message.empty()) {
    const auto part = message.substr(0, message.find(next_part, 1));
    message.remove_prefix(part.size());
    for (const auto& [phrase, reason] : lasting) {
      if (contains(part, phrase) && !can_pass(part)) return reason;
    }
  }
  return {};
}

/// Why Kueue will never reserve quota for the Workload as it is; empty if it only has to wait.
std::string_view lasting_refusal(std::string_view reason, std::string_view message) {
  // A queue that is on hold opens again. A ClusterQueue is also inactive when it lacks a flavor or a check.
  if (contains(message, "is stopped") ||
      (message.starts_with("LocalQueue") && contains(message, "is inactive")))
    return {};
  for (const auto* final : {"Inadmissible", "Misconfigured", "ExceedsMaxQuota", "NoMatchingFlavor"}) {
    if (reason == final) return final;
  }
  return contains(message, "is inactive") ? "Inadmissible" : lasting_objection(message);
}

/// The admission check that is furthest from passing, if any has something to say.
json::Node open_check(json::Node status) {
  json::Node found;
  for (const auto check : status["admissionChecks"].items()) {
    const auto state = check["state"].text();
    if (state != "Ready" && !check["message"].text().empty() && (!found || state != "Pending")) found = check;
  }
  return found;
}

std::vector<Remark> read_check_remarks(json::Node status) {
  std::vector<Remark> remarks;
  for (const auto check : status["admissionChecks"].items()) {
    const auto message = check["message"].string();
    remarks.push_back({json::timestamp(check["lastTransitionTime"]), check["state"].string(),
                       "admission check " + check["name"].string() + (message.empty() ? "" : ": " + message),
                       check["state"].text() != "Ready"});
  }
  return remarks;
}

bool has_passed_checks(json::Node status) {
  bool any = false;
  for (const auto check : status["admissionChecks"].items()) {
    if (check["state"].text() != "Ready") return false;
    any = true;
  }
  return any;
}

Symbol queue_name(std::string_view job_namespace, std::string_view name) {
  return fields::label(job_namespace) + '/' + fields::label(name);
}

/// The quotas of a ClusterQueue's flavors together. In a cohort it may borrow, without end unless it has a
/// limit.
Amounts most_of(json::Node spec) {
  const bool borrows = !spec["cohortName"].text().empty() || !spec["cohort"].text().empty();
  Amounts most;
  for (const auto group : spec["resourceGroups"].items()) {
    for (const auto flavor : group["flavors"].items()) {
      for (const auto quota : flavor["resources"].items()) {
        auto& sum = entry_of(most, fields::label(quota["name"].text()));
        sum += read_quantity(quota["nominalQuota"]);
        const auto limit = quota["borrowingLimit"];
        sum += read_quantity(limit);
        if (borrows && !limit) sum = std::numeric_limits<double>::max();
      }
    }
  }
  return most;
}

Object read_kueue_queue(const Source& source) {
  Queue queue{fields::uid_of(source.kind, source.metadata),
              queue_name(source.kind.namespaced ? source.metadata["namespace"].text() : "",
                         source.metadata["name"].text()),
              {}};
  if (source.options.verbose) queue.capability = most_of(source.spec);
  queue.on_hold = source.spec["stopPolicy"].text().starts_with("Hold");
  queue.strict = source.spec["queueingStrategy"].text() == "StrictFIFO";
  if (const auto parent = source.spec["clusterQueue"]) queue.parent = queue_name({}, parent.text());
  queue.pending = fields::count(source.status["pendingWorkloads"]);
  queue.message = fields::message(source, condition(source.status, "Active", false)["message"]);
  return queue;
}

/// Kueue orders a queue by priority, and then by age. Two kinds of eviction put a Workload at the end.
Admission read_place(const Source& source, json::Node evicted) {
  Admission admission;
  admission.queue = queue_name(source.metadata["namespace"].text(), source.spec["queueName"].text());
  admission.priority = source.spec["priority"].integer();
  const bool requeued =
      evicted["reason"].text() == "PodsReadyTimeout" || evicted["reason"].text() == "AdmissionCheck";
  admission.queued_at =
      json::timestamp(requeued ? evicted["lastTransitionTime"] : source.metadata["creationTimestamp"]);
  // Kueue sets these aside, so they are ahead of nobody.
  const auto objection = condition(source.status, "QuotaReserved", false)["message"].text();
  if ((requeued && condition(source.status, "Requeued", false)) || objection.starts_with("LocalQueue") ||
      contains(objection, "doesn't match ClusterQueue selector"))
    admission.queued_at = {};
  for (const auto set : source.spec["podSets"].items())
    add(admission.needs, read_pod_accelerators(set["template"], source.options),
        fields::count(set["count"], 1));
  return admission;
}

std::vector<PodSet> read_pod_sets(const Source& source) {
  std::vector<PodSet> sets;
  for (const auto set : source.spec["podSets"].items()) {
    auto needs = read_template_needs(set["template"], source.options);
    needs.topology_level = fields::label(set["topologyRequest"]["required"].text());
    if (sets.size() < Shape::max_roles)
      sets.push_back({needs, fields::count(set["minCount"], fields::count(set["count"], 1))});
  }
  return sets;
}

Object read_unreserved(const Source& source) {
  const auto unreserved = condition(source.status, "QuotaReserved", false);
  const auto evicted = condition(source.status, "Evicted");
  const auto reason = unreserved["reason"].text();
  const auto message = unreserved["message"].text();
  auto admission = source.options.verbose && !condition(source.status, "QuotaReserved")
                       ? read_place(source, evicted)
                       : Admission();
  admission.refusal = lasting_refusal(reason, message);
  if (constexpr std::string_view lead = "ClusterQueue ";
      message.starts_with(lead) && message.ends_with(" is inactive"))
    admission.inactive_queue =
        queue_name({}, message.substr(lead.size(), message.find(' ', lead.size()) - lead.size()));
  if (!admission.refusal.empty()) return fields::admission_of_owner(source, std::move(admission), unreserved);
  if (evicted["reason"].text() == "PodsReadyTimeout") {
    admission.eviction_reason = "PodsReadyTimeout";
    return fields::admission_of_owner(source, std::move(admission), evicted);
  }
  if (!can_pass(message) &&
      (evicted["reason"].text() == "AdmissionCheck" || contains(message, "admission checks"))) {
    admission.waiting = WaitReason::admission_check;
    // An eviction resets the check, and then has its message.
    const auto check = open_check(source.status);
    return fields::admission_of_owner(source, std::move(admission),
                                      check     ? check
                                      : evicted ? evicted
                                                : unreserved);
  }
  admission.waiting = WaitReason::quota;
  admission.seeks_nodes = contains(message, "to fit") && !lacks_only_unused_quota(message);
  admission.on_hold = contains(message, "is stopped") || contains(message, "is inactive");
  if (!admission.on_hold) admission.pod_sets = read_pod_sets(source);
  admission.understood = admission.on_hold || can_pass(message) || reason == "WaitingForQuota";
  return fields::admission_of_owner(source, std::move(admission), unreserved ? unreserved : evicted);
}

Object read_workload(const Source& source) {
  const auto status = source.status;
  const auto evicted = condition(status, "Evicted");
  Admission admission;
  if (const auto active = source.spec["active"]; active && !active.flag()) {
    // Kueue gives up on a Workload by deactivating it. So does a user who wants it suspended.
    if (contains(evicted["reason"].text(), "DueTo") || contains(evicted["message"].text(), "due to"))
      admission.refusal = "Deactivated";
    return fields::admission_of_owner(source, std::move(admission), evicted);
  }
  const auto reserved = condition(status, "QuotaReserved");
  if (!reserved || evicted) return read_unreserved(source);
  auto explanation = condition(status, "Admitted");
  admission.admitted = static_cast<bool>(explanation);
  // Once its checks have passed, a Workload may still wait for Kueue to find it a place in the topology.
  admission.understood = !has_passed_checks(status);
  if (!admission.admitted)
    admission.waiting = admission.understood ? WaitReason::admission_check : WaitReason::quota;
  for (const auto next : {open_check(status), condition(status, "Admitted", false), reserved}) {
    if (!explanation) explanation = next;
  }
  return fields::admission_of_owner(source, std::move(admission), explanation);
}

}  // namespace

KindSpec workload_kind() {
  return {.id = "Workload",
          .group = "kueue.x-k8s.io",
          .plural = "workloads",
          .versions = {"v1beta2", "v1beta1"},
          .role = KindRole::evidence,
          .read = read_workload,
          .read_remarks = read_check_remarks,
          .saved_fields =
              "active queueName priority podSets count minCount topologyRequest required stopPolicy "
              "clusterQueue queueingStrategy cohort cohortName resourceGroups flavors nominalQuota "
              "borrowingLimit"};
}

KindSpec cluster_queue_kind() {
  auto kind = workload_kind();
  kind.id = kind.kind = "ClusterQueue";
  kind.plural = "clusterqueues";
  kind.read = read_kueue_queue;
  kind.namespaced = false;
  return kind;
}

KindSpec local_queue_kind() {
  auto kind = workload_kind();
  kind.id = kind.kind = "LocalQueue";
  kind.plural = "localqueues";
  kind.read = read_kueue_queue;
  kind.only_for_stories = true;
  return kind;
}

}  // namespace metrics
