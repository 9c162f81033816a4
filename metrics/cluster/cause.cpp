#include "metrics/cluster/cause.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

namespace metrics {
namespace {

using namespace std::chrono_literals;

/// Of two causes, the one that explains more.
Cause stronger(Cause a, Cause b) {
  constexpr std::array ranking{
      Cause::deadline,    Cause::scale_down,    Cause::oom,          Cause::evicted,   Cause::node,
      Cause::pod_deleted, Cause::backoff_limit, Cause::invalid_spec, Cause::exit_code, Cause::unknown};
  return std::ranges::find(ranking, a) <= std::ranges::find(ranking, b) ? a : b;
}

/// A role, and since when it has had as many lasting pods as it wants.
struct Staffing {
  const Role* role = nullptr;
  std::vector<Stamp> created{};

  /// Deleted as one of too many: as many older pods as its role wants are still there.
  [[nodiscard]] bool is_surplus(const Pod& pod, const PodFailure& failure) const {
    if (failure.cause != Cause::pod_deleted) return false;
    return role->autoscaled ||
           (!pod.index && std::ranges::lower_bound(created, failure.at) - created.begin() >= role->replicas);
  }
};

/// By the `id` of the role's name.
std::unordered_map<std::uintptr_t, Staffing> staffing_of(const JobView& view) {
  std::unordered_map<std::uintptr_t, Staffing> roles;
  for (const auto& role : view.shape->roles) roles.try_emplace(role.name.id(), Staffing{&role});
  for (const auto* pod : view.pods) {
    const auto found = roles.find(view.shape->role_name(pod->role).id());
    if (found != roles.end() && pod->alive() && !pod->terminating)
      found->second.created.push_back(pod->created);
  }
  for (auto& entry : roles) std::ranges::sort(entry.second.created);
  return roles;
}

bool has_failure(const Pod* pod) { return pod->problem && (pod->problem->failure || pod->problem->earlier); }

/// Operators delete the survivors of a failed job, so a deletion is only to blame if it came first.
bool was_deleted_first(const FailedPod& one, Stamp failed_at) {
  if (one.pod->disowned || one.pod->node.empty()) return false;
  return one.failure->at < failed_at || (one.failure->at == failed_at && one.failure->witnessed);
}

/// The failure that the job failed of: the first that lasts, else the last of those that it got over.
FailedPod fatal_failure(const std::vector<FailedPod>& failed_pods, Cause stated, Stamp failed_at) {
  FailedPod lasting;
  FailedPod past;
  for (const auto& one : failed_pods) {
    if (one.failure->cause == Cause::pod_deleted) continue;
    if (!one.is_past()) {
      if (!lasting || failed_first(one, lasting)) lasting = one;
    } else if (stated == Cause::backoff_limit ||
               (stated != Cause::deadline && *one.failure->at + 10min >= *failed_at)) {
      if (!past || failed_first(past, one)) past = one;
    }
  }
  // A batch Job keeps the pods that it has replaced, and those were not the end of it either.
  const auto replaced = [&](const FailedPod& one) {
    return one.pod->finished() && one.failure->at &&
           std::ranges::any_of(failed_pods, [&](const FailedPod& other) {
             return other.failure->cause != Cause::pod_deleted && other.pod->created >= one.failure->at &&
                    other.failure->at > one.failure->at;
           });
  };
  if (lasting && !replaced(lasting)) return lasting;
  for (const auto& one : failed_pods) {
    if (one.failure->cause != Cause::pod_deleted && !one.is_past() && (!past || failed_first(past, one)))
      past = one;
  }
  return past;
}

/// A failure that the job got over is not why it failed later, unless other replicas died of it as it came
/// back. An operator that counts restarts fails a job just as its container runs again, so a recent failure
/// also stands if there is no other.
void drop_recovered(std::vector<FailedPod>& failed_pods, const JobView& view, Stamp recovered_until,
                    Stamp failed_at) {
  const auto recovered = [&](const FailedPod& one) {
    return one.failure->at && one.failure->at <= recovered_until;
  };
  const PodFailure* next = nullptr;
  for (const auto& one : failed_pods) {
    if (!recovered(one) && one.failure->cause != Cause::pod_deleted &&
        (next == nullptr || one.failure->at < next->at))
      next = one.failure;
  }
  const bool came_back_lately = next != nullptr && std::ranges::any_of(view.pods, [&](const Pod* pod) {
                                  return pod->started <= next->at && *next->at <= *pod->started + 15s;
                                });
  std::erase_if(failed_pods, [&](const FailedPod& one) {
    return recovered(one) && (next != nullptr ? !came_back_lately || !follows_from(*next, one.failure->at)
                                              : *one.failure->at + 1min < *failed_at);
  });
}

/// How far back the loss of a replica can explain a failure. Peers that need it may wait half an hour, which
/// is Gloo's time-out, before they exit.
Time earliest_cause(const JobView& view, const std::vector<FailedPod>& failed_pods, Stamp failed_at) {
  const auto lately = *failed_at - 2min;
  const auto started = failed_pods.empty() ? Stamp() : failed_pods.front().failure->started;
  const bool needs_all =
      view.shape->required() == view.shape->sum(&Role::replicas) && !view.shape->works_in_turns();
  return started && needs_all ? std::clamp<Time>(*started, *failed_at - 35min, lately) : lately;
}

/// The eviction of a pod that no longer exists, if none of `failed_pods`, which are in order, failed before
/// it.
const Warning* eviction_of_a_gone_pod(const JobView& view, const std::vector<FailedPod>& failed_pods,
                                      Stamp failed_at) {
  if (view.evictions == nullptr) return nullptr;
  const auto* event = view.evictions->first_of(view.job, *view.shape,
                                               earliest_cause(view, failed_pods, failed_at), *failed_at);
  if (event == nullptr) return nullptr;
  const auto is_that_pod = [&](const Pod* pod) {
    return pod->name == event->evicted_pod && pod->created < event->at;
  };
  const auto is_earlier = [&](const FailedPod& one) { return one.failure->at < event->at; };
  return std::ranges::any_of(view.pods, is_that_pod) || std::ranges::any_of(failed_pods, is_earlier) ? nullptr
                                                                                                     : event;
}

FailedPod first_scaled_away(const JobView& view) {
  FailedPod first;
  for (const auto* pod : view.pods) {
    if (!pod->problem || !pod->problem->failure || !view.is_scaled_away(*pod)) continue;
    if (const FailedPod one{pod, &*pod->problem->failure}; !first || failed_first(one, first)) first = one;
  }
  return first;
}

}  // namespace

std::vector<FailedPod> failed_pods_of(const JobView& view, bool with_helpers) {
  std::vector<FailedPod> failed_pods;
  if (std::ranges::none_of(view.pods, has_failure)) return failed_pods;
  const auto roles = staffing_of(view);
  for (const auto* pod : view.pods) {
    if (!has_failure(pod) || view.is_scaled_away(*pod)) continue;
    const auto found = roles.find(view.shape->role_name(pod->role).id());
    const bool known = found != roles.end();
    if (known ? found->second.role->helper && !with_helpers : view.shape_is_whole && !roles.empty()) continue;
    pod->problem->each_failure([&](const PodFailure& failure) {
      if (!known || !found->second.is_surplus(*pod, failure)) failed_pods.push_back({pod, &failure});
    });
  }
  return failed_pods;
}

bool ran_whole_at(const JobView& view, Stamp time) {
  const auto ran = [&](const Pod* pod) {
    bool spans = false;
    if (pod->problem)
      pod->problem->each_failure([&](const PodFailure& one) {
        spans |= one.started && time <= one.at && (one.started < time || (one.was_running && one.at == time));
      });
    // An init container is no replica that ran.
    if (pod->started && spans) return true;
    return pod->started && pod->started < time && !(pod->problem && pod->problem->failure);
  };
  const auto required = view.shape->required();
  return required > 0 && std::ranges::count_if(view.pods, ran) >= required;
}

bool failed_first(const FailedPod& a, const FailedPod& b) {
  const auto rank = [](const FailedPod& one) {
    const auto& failure = *one.failure;
    const bool from_outside =
        failure.cause == Cause::oom || failure.cause == Cause::evicted || failure.cause == Cause::node;
    // An exit without a time is no reason to come first. A pod that was refused has none, and never ran.
    const auto at = failure.at     ? *failure.at - (failure.node_lost ? 60s : 0s)
                    : from_outside ? Time::min()
                                   : Time::max();
    return std::tuple(at, !from_outside, failure.order, std::string_view(one.pod->name));
  };
  return rank(a) < rank(b);
}

bool follows_from(const PodFailure& later, Stamp began) {
  return later.started < began && *later.at <= *began + 60s;
}

PodFailure failure_of(const Verdict& verdict) {
  const auto& [pod, failure] = verdict.culprit;
  if (const auto* event = verdict.eviction)
    return {.cause = verdict.cause, .at = event->at, .message = event->message, .pod = event->evicted_pod};
  if (pod == nullptr) return {verdict.cause};
  return {.cause = verdict.cause,
          .at = failure->at,
          .started = failure->started,
          .exit_code = failure->exit_code,
          .node_lost = failure->node_lost,
          .pod = pod->name,
          .node = pod->node};
}

Verdict judge_failure(const JobView& view, Cause stated, Stamp failed_at, const RunMemory& memory) {
  auto failed_pods = failed_pods_of(view, true);
  if (memory.first && std::ranges::count(failed_pods, memory.first.failure, &FailedPod::failure) == 0)
    failed_pods.push_back(memory.first);
  std::erase_if(failed_pods, [&](const FailedPod& one) {
    if (one.failure->cause == Cause::pod_deleted) return !was_deleted_first(one, failed_at);
    // What came well after the failure is no cause. A plain exit that is found afterwards must fit closely,
    // since survivors exit too.
    const bool plain = one.failure->cause == Cause::exit_code && !one.failure->witnessed;
    return failed_at && !one.failure->node_lost && *one.failure->at > *failed_at + (plain ? 2s : 60s);
  });
  drop_recovered(failed_pods, view, memory.recovered_until, failed_at);
  std::ranges::sort(failed_pods, failed_first);

  if (const auto* event = eviction_of_a_gone_pod(view, failed_pods, failed_at);
      event != nullptr && !memory.first && stronger(stated, Cause::evicted) == Cause::evicted)
    return {Cause::evicted, {}, event};
  if (memory.interrupted && std::ranges::count(failed_pods, memory.first.failure, &FailedPod::failure) > 0) {
    // A deletion that the operator made in answer to a crash comes after that crash, and so is never first.
    const auto culprit = *std::ranges::find_if(failed_pods, [&](const FailedPod& one) {
      return one.failure == memory.first.failure ||
             (one.failure->at && *one.failure->at + 1min >= *memory.first.failure->at);
    });
    return {stronger(stated, culprit.failure->cause), culprit};
  }
  if (auto culprit = fatal_failure(failed_pods, stated, failed_at)) {
    const auto fatal = culprit;
    for (const auto& one : failed_pods) {
      const bool led_to_it = one.failure->node_lost || !one.failure->at || !fatal.failure->at ||
                             one.failure->at == fatal.failure->at ||
                             follows_from(*fatal.failure, one.failure->at);
      // A deletion that the operator made in answer to a crash comes after that crash, and so is never first.
      if (led_to_it && failed_first(one, culprit)) culprit = one;
    }
    return {stronger(stated, culprit.failure->cause), culprit};
  }
  if (stated == Cause::deadline) return {stated};
  if (const auto scaled_away = first_scaled_away(view)) return {Cause::scale_down, scaled_away};
  // Only deletions are left. Those of an earlier suspension are long over.
  const auto deleted = std::ranges::find_if(failed_pods, [&](const FailedPod& one) {
    return one.failure->cause == Cause::pod_deleted &&
           (!one.pod->gone || *one.pod->ended + 30s >= *failed_at);
  });
  if (deleted != failed_pods.end() && (stated == Cause::unknown || stated == Cause::backoff_limit)) {
    return {Cause::pod_deleted, *deleted};
  }
  return {stated};
}

}  // namespace metrics
