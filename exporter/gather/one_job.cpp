#include "exporter/gather/one_job.hpp"

#include <algorithm>
#include <deque>

#include "exporter/gather/lists.hpp"
#include "metrics/summary/restored.hpp"

namespace exporter {
namespace {

using namespace metrics;

/// Up to this many objects of a kind are fetched by their names, and more with one list.
constexpr std::size_t most_by_name = 16;

/// Watches, with the text of their field selectors.
class Plan {
 public:
  void add(const Watch& watch) { watches_.push_back(watch); }
  void add(Watch watch, std::string_view field, std::string_view value) {
    auto& selector = selectors_.emplace_back(field).append("=");
    for (const char c : value) selector.append(c == ',' || c == '=' || c == '\\' ? "\\" : "").push_back(c);
    watch.field_selector = selector;
    add(watch);
  }
  /// One list for each of `names`, unless they are many or not known.
  void add(const Watch& watch, std::string_view field, const std::optional<std::vector<std::string>>& names) {
    if (!names || names->size() > most_by_name) return add(watch);
    for (const auto& name : *names) add(watch, field, std::string_view(name));
  }
  [[nodiscard]] const std::vector<Watch>& watches() const { return watches_; }

 private:
  std::deque<std::string> selectors_;
  std::vector<Watch> watches_;
};

bool is_of_events(const Watch& watch) { return watch.kind->kind == event_id; }
bool is_of_nodes(const Watch& watch) {
  return *watch.scope.kind == node_id || *watch.scope.kind == resource_slice_id;
}

/// The job, whatever it may own, and the queues with all that is in them.
void add_owners(ClusterSnapshot& snapshot, Reader& reader, const Options& options, const Focus& focus) {
  Plan plan;
  for (auto watch : plan_watches(options.selection)) {
    const auto& kind = *watch.kind;
    if (kind.metered || is_of_events(watch) || is_of_nodes(watch)) continue;
    if (kind.role == KindRole::evidence) {
      plan.add(watch);
    } else if (watch.scope.covers(focus.job.job_namespace)) {
      watch.scope.only_namespace = focus.job.job_namespace;
      const bool is_own = kind.id == focus.job.kind;
      const bool has_children =
          !focus.is_workload && std::ranges::count(kind_specs(), focus.job.kind, &KindSpec::child_of) > 0;
      // A kind that may only have a child of the job hides no job.
      watch.is_evidence |= !is_own && kind.child_of != focus.job.kind;
      if (is_own) plan.add(watch, "metadata.name", std::string_view(focus.job.name));
      if (!is_own &&
          (kind.always_evidence || kind.role == KindRole::child || (kind.not_always_a_job && has_children)))
        plan.add(watch);
    }
  }
  snapshot.keep_only([&](const Object& object, json::Node /*text*/) {
    return uid_of(object) == focus.job.uid ||
           (!std::holds_alternative<Job>(object) && !std::holds_alternative<Unrelated>(object));
  });
  add_lists(snapshot, reader, plan.watches());
}

/// The UIDs by which the job's pods and Events may know it or its children.
std::set<Uid> owners_among(const std::vector<const Child*>& children, const Identity& job) {
  const auto by_name = [](const Identity& one) {
    return uid_for_name(*one.kind, *one.job_namespace, one.name);
  };
  std::set owners{job.uid, by_name(job)};
  for (std::size_t before = 0; std::exchange(before, owners.size()) != owners.size();) {
    for (const auto* child : children) {
      if (owners.contains(child->owner)) owners.insert({child->uid, by_name(*child)});
    }
  }
  return owners;
}

/// Nothing if the job's fate may depend on any node.
std::optional<std::vector<std::string>> nodes_of(const std::vector<const Pod*>& pods) {
  std::set<std::string> nodes;
  for (const auto* pod : pods) nodes.insert(*pod->node);
  if (nodes.empty() || nodes.contains("")) return std::nullopt;
  return std::vector(nodes.begin(), nodes.end());
}

}  // namespace

Findings find_jobs_called(Reader& reader, const Options& options, const std::string& name) {
  Plan plan;
  for (const auto& watch : plan_watches(options.selection)) {
    if (watch.counts_jobs) plan.add(watch, "metadata.name", std::string_view(name));
  }
  ClusterSnapshot snapshot(options, false);
  add_lists(snapshot, reader, plan.watches());
  return std::move(snapshot).conclude(reader.cluster().now().wall);
}

Findings find_anything_called(Reader& reader, const Options& options, const std::string& name) {
  const auto uid = Uid::of(name);
  auto watches = plan_watches(options.selection);
  std::erase_if(watches, [](const Watch& watch) { return watch.kind->role == KindRole::evidence; });
  ClusterSnapshot snapshot(options, false);
  snapshot.keep_only([&](const Object& object, json::Node /*text*/) {
    const auto* pod = std::get_if<Pod>(&object);
    return pod == nullptr ? !std::holds_alternative<Unrelated>(object)
                          : pod->name == name || pod->workload->name == name || pod->workload->uid == uid;
  });
  snapshot.keep_only_entries([&](const JobSummary& entry) {
    return entry.job.name == name || entry.job.uid == uid || entry.any_failure_has(&PodFailure::pod, name);
  });
  add_lists(snapshot, reader, watches);
  add_stored_ledger(snapshot, reader, options);
  const auto& namespaces = options.selection.namespaces;
  namespaces.empty() ? add_all_histories(snapshot, reader)
                     : add_histories(snapshot, reader, {namespaces.begin(), namespaces.end()});
  return conclude_live(std::move(snapshot), reader, options);
}

Findings gather_one(Reader& reader, const Options& options, Focus focus) {
  const auto& job = focus.job;
  ClusterSnapshot snapshot(options, focus.sources);
  add_owners(snapshot, reader, options, focus);

  auto selection = options.selection;
  selection.namespaces = {*job.job_namespace};
  const auto watches = plan_watches(selection);
  auto family = owners_among(snapshot.all_of_type<Child>(), job);
  Plan of_pods;
  for (const auto& watch : watches) {
    if (watch.kind->metered)
      of_pods.add(watch, "metadata.name", watch.watches_pods() ? focus.pods : std::nullopt);
  }
  snapshot.note_listed({pod_kind().id}, WatchStatus::ok);
  snapshot.keep_only([&](const Object& object, json::Node /*text*/) {
    const auto* pod = std::get_if<Pod>(&object);
    return pod == nullptr || family.contains(pod->owner_uid) || family.contains(pod->parent) ||
           pod->workload->uid == job.uid;
  });
  add_lists(snapshot, reader, of_pods.watches());

  const auto pods = snapshot.all_of_type<Pod>();
  for (const auto* pod : pods) family.insert(pod->uid);
  for (const auto* child : snapshot.all_of_type<Child>()) {
    if (family.contains(child->owner)) family.insert(child->uid);
  }
  Plan of_evidence;
  for (const auto& watch : watches) {
    if (is_of_events(watch)) of_evidence.add(watch);
    if (is_of_nodes(watch) && !focus.nodes)
      of_evidence.add(watch, *watch.scope.kind == node_id ? "metadata.name" : "spec.nodeName",
                      nodes_of(pods));
  }
  // Events outlive the pods that they are about, whose names begin with the job's.
  snapshot.keep_only([&](const Object& object, json::Node text) {
    const auto subject = text["involvedObject"];
    const auto* warning = std::get_if<Warning>(&object);
    return !subject || family.contains(Uid::of(subject["uid"].text())) ||
           subject["name"].text().starts_with(job.name) ||
           (warning != nullptr && !warning->evicted_pod.empty());
  });
  add_lists(snapshot, reader, of_evidence.watches());

  if (focus.nodes) snapshot.add_nodes(std::move(*focus.nodes));
  focus.ledger ? snapshot.add_ledger(std::move(*focus.ledger)) : add_stored_ledger(snapshot, reader, options);
  snapshot.keep_only_entries(
      [&](const JobSummary& entry) { return entry.job.name == job.name || entry.job.uid == job.uid; });
  if (focus.reads_history) add_histories(snapshot, reader, {*job.job_namespace});
  auto findings = std::move(snapshot).conclude(reader.cluster().now().wall);
  narrow_to(findings, job);
  return findings;
}

void narrow_to(Findings& findings, const Identity& job) {
  auto& jobs = findings.jobs;
  recall_originals(jobs);
  std::erase_if(findings.orphans, [&](const Orphan& one) {
    return one.owner != job.uid || one.job_namespace != job.job_namespace;
  });
  std::erase_if(jobs, [&](const JobSummary& one) { return one.job.job_namespace != job.job_namespace; });
  const auto own = std::ranges::find(jobs, job.uid, [](const JobSummary& one) { return one.job.uid; });
  if (own == jobs.end()) return jobs.clear();
  const JobSummary* namesake = nullptr;
  for (const auto& one : jobs) {
    const bool is_earlier = &one != &*own && one.job.created.or_else(one.last_event()) <=
                                                 own->job.created.or_else(own->last_event());
    if (is_earlier && one.job.name == own->job.name && one.failure && !was_restored(*own) &&
        (namesake == nullptr || namesake->last_event() < one.last_event()))
      namesake = &one;
  }
  if (namesake != nullptr) findings.failed_namesake = *namesake;
  jobs = {*own};
}

}  // namespace exporter
