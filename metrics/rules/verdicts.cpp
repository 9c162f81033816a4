#include "metrics/rules/verdicts.hpp"

#include <algorithm>

#include "metrics/cluster/cause.hpp"

namespace metrics {
namespace {

/// A pod that takes another's place has the same name, but for the five letters that Kubernetes may add.
std::uint32_t rank_of(const Job& job, std::string_view pod) {
  constexpr std::size_t generated = 6;
  if (pod.size() > generated && pod.rfind('-') == pod.size() - generated) pod.remove_suffix(generated);
  return fingerprint(job.uid.str().append(pod));
}

/// Adds to `nodes` those of the pods with accelerators for which `took_part` holds, each once.
template <class Predicate>
std::vector<Symbol> nodes_of(const JobView& view, std::vector<Symbol> nodes, Predicate took_part) {
  for (const auto* pod : view.pods) {
    if (!pod->node.empty() && pod->has_accelerators() && took_part(*pod)) nodes.push_back(pod->node);
  }
  std::ranges::sort(nodes, {}, &Symbol::id);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

bool ran_at(const Pod& pod, Stamp time) {
  return pod.scheduled <= time && (pod.alive() || *pod.ended + std::chrono::seconds(1) >= *time);
}

/// Whether the pod of that name has accelerators. One that is gone is taken to have been like its role.
bool had_accelerators(const std::string& name, const JobView& view) {
  const auto pod = std::ranges::find(view.pods, name, &Pod::name);
  return pod != view.pods.end() ? (*pod)->has_accelerators() : !view.shape->accelerators().empty();
}

const Fault* fault_behind(const PodFailure& failure, const JobView& view, std::chrono::seconds window) {
  return view.node_index != nullptr ? view.node_index->fault_behind(failure.node, failure, window) : nullptr;
}

/// Whether the replica ran when a peer failed at `time`, on a node that turned out to be faulty. It has no
/// failure of its own, unless the operator has deleted it since.
bool hung_on_a_bad_node(const Pod& pod, Stamp time, const JobView& view, std::chrono::seconds window) {
  const auto* later = pod.problem && pod.problem->failure ? &*pod.problem->failure : nullptr;
  const bool cleaned_up = later != nullptr && later->cause == Cause::pod_deleted && later->at >= time;
  if (pod.started > time || (!pod.runs && !cleaned_up)) return false;
  if (pod.problem && pod.problem->device_fault) return true;
  // A kubelet that has reported an exit was alive, so a later silence or deletion of its node explains
  // nothing.
  const auto exit_code = cleaned_up ? later->exit_code : std::nullopt;
  const auto deleted =
      view.node_index != nullptr && pod.alive() && !exit_code ? view.node_index->deleted_under(pod) : Stamp();
  if (deleted && *deleted <= *time + window) return true;
  const auto* fault = fault_behind(
      {.cause = Cause::exit_code, .at = time, .exit_code = exit_code, .node = pod.node}, view, window);
  return fault != nullptr && fault->since >= pod.started;
}

/// The first failure of another replica that a node explains, and that came with `own`.
std::optional<PodFailure> peer_lost_to_its_node(const PodFailure& own, const JobView& view,
                                                std::chrono::seconds window) {
  std::optional<PodFailure> found;
  for (const auto* pod : view.pods) {
    if (!pod->started || pod->done) continue;
    const auto take = [&](const PodFailure& failure) {
      if (!found || std::tie(failure.at, pod->name) < std::tie(found->at, found->pod))
        found = failure_of({Cause::node, {pod, &failure}});
    };
    if (hung_on_a_bad_node(*pod, own.at, view, window)) take({.at = own.at, .started = pod->started});
    if (!pod->problem) continue;
    pod->problem->each_failure([&](const PodFailure& failure) {
      const bool was_lost_with_it = failure.started && failure.started <= own.at && failure.at >= own.at &&
                                    *failure.at <= *own.at + window;
      if (failure.cause == Cause::node && was_lost_with_it) take(failure);
    });
  }
  return found;
}

}  // namespace

std::optional<RunEnded> run_ended_by(const PodFailure& failure, const JobView& view) {
  // A pod that was turned away has not run, and is weighed by another rule.
  if (failure.node.empty() || !failure.started || !may_be_the_nodes(failure.cause)) return std::nullopt;
  if (std::ranges::none_of(view.pods, &Pod::has_accelerators) && !had_accelerators(failure.pod, view))
    return std::nullopt;
  auto nodes = nodes_of(view, {failure.node}, [&](const Pod& pod) { return ran_at(pod, failure.at); });
  return RunEnded{view.job.job_namespace, std::move(nodes), failure.node, failure.at};
}

Postings count_success(const JobView& view, Time now) {
  auto nodes = nodes_of(view, {}, [](const Pod& pod) { return !pod.gone || pod.done; });
  if (nodes.empty()) return {};
  return {RunEnded{view.job.job_namespace,
                   std::move(nodes),
                   {},
                   std::min<Stamp>(finished_at(view.job), now),
                   std::ranges::max(view.pods, {}, &Pod::started)->started}};
}

bool a_node_could_explain(const OpenVerdict& verdict, const JobView& view) {
  const auto cause = verdict.failure.cause;
  const bool was_placed = !verdict.failure.node.empty() || std::ranges::any_of(view.pods, [](const Pod* pod) {
    return static_cast<bool>(pod->started);
  });
  return was_placed &&
         (cause == Cause::exit_code || cause == Cause::backoff_limit || cause == Cause::unknown);
}

std::optional<PodFailure> explained_by_a_node(const OpenVerdict& verdict, const JobView& view,
                                              std::chrono::seconds window) {
  if (!a_node_could_explain(verdict, view)) return std::nullopt;
  auto own = verdict.failure;
  own.at = verdict.struck;
  own.cause = Cause::exit_code;
  auto found = fault_behind(own, view, window) != nullptr ? own : peer_lost_to_its_node(own, view, window);
  if (!found) return std::nullopt;
  found->cause = Cause::node;
  found->at = verdict.failure.at;
  return found;
}

Postings blame_node(const OpenVerdict& verdict, const JobView& view, std::chrono::seconds window) {
  auto failure = verdict.failure;
  if (verdict.nodes == 0 || !had_accelerators(failure.pod, view)) return {};
  const auto* known = view.node_index != nullptr ? view.node_index->find(failure.node) : nullptr;
  // A spot node that is taken back has no fault.
  if (known != nullptr && failure.node_lost && known->hardware->capacity == CapacityType::spot) return {};
  failure.at = verdict.struck;
  const auto* fault = failure.cause == Cause::node ? fault_behind(failure, view, window) : nullptr;
  Postings postings{NodeBlamed{known != nullptr ? *known : Node{{}, failure.node}, view.job,
                               rank_of(view.job, failure.pod), verdict.nodes, failure.started, failure.at,
                               fault != nullptr ? fault->since : Stamp()}};
  if (verdict.stalled > 0) postings.emplace_back(NodeStalled{failure.node, verdict.stalled});
  return postings;
}

}  // namespace metrics
