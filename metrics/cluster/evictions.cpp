#include "metrics/cluster/evictions.hpp"

#include <charconv>

namespace metrics {
namespace {

/// Kubernetes picks them from an alphabet without vowels.
bool is_random(std::string_view text) {
  return text.size() == 5 && text.find_first_not_of("bcdfghjklmnpqrstvwxz2456789") == std::string_view::npos;
}

/// Another job's name may begin with this one's, as `train-2` does with `train`.
bool is_pod_suffix(std::string_view suffix, const Job& job, const Shape& shape) {
  if (job.pod_names == PodNames::random) return is_random(suffix);
  if (job.pod_names == PodNames::index) {
    std::int64_t index = 0;
    const auto [end, error] = std::from_chars(suffix.data(), suffix.data() + suffix.size(), index);
    suffix.remove_prefix(static_cast<std::size_t>(end - suffix.data()));
    return error == std::errc() && index < shape.sum(&Role::successes_needed) && suffix.starts_with('-') &&
           is_random(suffix.substr(1));
  }
  return std::ranges::any_of(shape.roles,
                             [&](const Role& role) { return suffix.starts_with(*role.name + '-'); });
}

const std::string& stem_of_pods(const Job& job) {
  return job.tags->pods_named_after.empty() ? job.name : job.tags->pods_named_after;
}

}  // namespace

std::pair<Evictions::Place, Evictions::Place> Evictions::named_after(const Job& job) const {
  // A dot is the next character after a dash.
  const auto& stem = stem_of_pods(job);
  return {by_pod_.lower_bound({job.job_namespace, stem + '-'}),
          by_pod_.lower_bound({job.job_namespace, stem + '.'})};
}

bool Evictions::may_concern(const Job& job) const {
  const auto [begin, end] = named_after(job);
  return begin != end;
}

const Warning* Evictions::first_of(const Job& job, const Shape& shape, Time from, Time until) const {
  const Warning* first = nullptr;
  for (auto [one, end] = named_after(job); one != end; ++one) {
    const auto& event = one->second;
    const auto suffix = std::string_view(event.evicted_pod).substr(stem_of_pods(job).size() + 1);
    const bool in_time = event.at >= job.created && from <= *event.at && *event.at <= until;
    if (in_time && is_pod_suffix(suffix, job, shape) && (first == nullptr || event.at < first->at))
      first = &event;
  }
  return first;
}

bool Evictions::replaces_one_evicted(const Pod& pod, Stamp time) const {
  const auto found = by_pod_.find({pod.job_namespace, pod.name});
  return found != by_pod_.end() && time < found->second.at && found->second.at <= pod.created;
}

void Evictions::put(Warning event) {
  const auto [found, fresh] = by_pod_.try_emplace({event.job_namespace, event.evicted_pod});
  if (fresh || found->second.at <= event.at) found->second = std::move(event);
  changed_ = true;
  if (fresh) oldest_first_.push_back(found->first);
  if (oldest_first_.size() <= capacity) return;
  by_pod_.erase(oldest_first_.front());
  oldest_first_.pop_front();
}

bool Evictions::explain(Pod& pod) const {
  if (!pod.problem) return false;
  const auto& failure = pod.problem->failure;
  if (!failure || failure->cause != Cause::pod_deleted) return false;
  const auto found = by_pod_.find({pod.job_namespace, pod.name});
  // A later pod may have the same name.
  if (found == by_pod_.end() || found->second.at < pod.created ||
      abs(*found->second.at - *failure->at) > std::chrono::seconds(30))
    return false;
  auto problem = *pod.problem;
  problem.failure = failure;
  problem.failure->cause = Cause::evicted;
  problem.failure->preempted = true;
  problem.failure->message = problem.message = found->second.message;
  pod.problem = std::make_shared<PodProblem>(std::move(problem));
  return true;
}

}  // namespace metrics
