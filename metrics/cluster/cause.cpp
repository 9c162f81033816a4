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
  [[nodiscard]] bool is_surplus(const Pod& pod, const Loss& loss) const {
    if (loss.cause != Cause::pod_deleted) return false;
    return role->autoscaled ||
           (!pod.index && std::ranges::lower_bound(created, loss.at) - created.begin() >= role->replicas);
  }
};

/// By the `id` of the role's name.
std::unordered_map<std::uintptr_t, Staffing> staffing_of(const JobView& view) {
  std::unordered_map<std::uintptr_t, Staffing> roles;
  for (const auto& role : view.shape->roles) roles.try_emplace(role.name.id(), Staffing{&role});
  for (const auto* pod : view.pods) {
    const auto found = roles.find(pod->role.id());
    if (found != roles.end() && pod->alive() && !pod->terminating)
      found->second.created.push_back(pod->created);
  }
  for (auto& entry : roles) std::ranges::sort(entry.second.created);
  return roles;
}

bool has_loss(const Pod* pod) { return pod->trouble && (pod->trouble->loss || pod->trouble->earlier); }

/// Operators delete the survivors of a failed job, so a deletion is only to blame if it came first.
bool was_deleted_first(const Casualty& one, Stamp failed_at) {
  if (one.pod->disowned || one.pod->node.empty()) return false;
  return one.loss->at < failed_at || (one.loss->at == failed_at && one.loss->witnessed);
}

/// The loss that the job failed of: the first that lasts, else the last of those that it got over.
Casualty last_straw(const std::vector<Casualty>& casualties, Cause stated, Stamp failed_at) {
  Casualty lasting;
  Casualty past;
  for (const auto& one : casualties) {
    if (one.loss->cause == Cause::pod_deleted) continue;
    if (!one.is_past()) {
      if (!lasting || went_first(one, lasting)) lasting = one;
    } else if (stated == Cause::backoff_limit ||
               (stated != Cause::deadline && *one.loss->at + 10min >= *failed_at)) {
      if (!past || went_first(past, one)) past = one;
    }
  }
  // A batch Job keeps the pods that it has replaced, and those were not the end of it either.
  const auto replaced = [&](const Casualty& one) {
    return one.pod->finished() && one.loss->at && std::ranges::any_of(casualties, [&](const Casualty& other) {
             return other.loss->cause != Cause::pod_deleted && other.pod->created >= one.loss->at &&
                    other.loss->at > one.loss->at;
           });
  };
  if (lasting && !replaced(lasting)) return lasting;
  for (const auto& one : casualties) {
    if (one.loss->cause != Cause::pod_deleted && !one.is_past() && (!past || went_first(past, one)))
      past = one;
  }
  return past;
}

/// A loss that the job got over is not why it failed later, unless other replicas died of it as it came back.
/// An operator that counts restarts fails a job just as its container runs again, so a recent loss also
/// stands if there is no other.
void drop_recovered(std::vector<Casualty>& casualties, const JobView& view, Stamp recovered_until,
                    Stamp failed_at) {
  const auto recovered = [&](const Casualty& one) { return one.loss->at && one.loss->at <= recovered_until; };
  const Loss* next = nullptr;
  for (const auto& one : casualties) {
    if (!recovered(one) && one.loss->cause != Cause::pod_deleted &&
        (next == nullptr || one.loss->at < next->at))
      next = one.loss;
  }
  const bool came_back_lately = next != nullptr && std::ranges::any_of(view.pods, [&](const Pod* pod) {
                                  return pod->started <= next->at && *next->at <= *pod->started + 15s;
                                });
  std::erase_if(casualties, [&](const Casualty& one) {
    return recovered(one) && (next != nullptr ? !came_back_lately || !follows_from(*next, one.loss->at)
                                              : *one.loss->at + 1min < *failed_at);
  });
}

Casualty first_scaled_away(const JobView& view) {
  Casualty first;
  for (const auto* pod : view.pods) {
    if (!pod->trouble || !pod->trouble->loss || !view.is_scaled_away(*pod)) continue;
    if (const Casualty one{pod, &*pod->trouble->loss}; !first || went_first(one, first)) first = one;
  }
  return first;
}

}  // namespace

std::vector<Casualty> casualties_of(const JobView& view, bool with_helpers) {
  std::vector<Casualty> casualties;
  if (std::ranges::none_of(view.pods, has_loss)) return casualties;
  const auto roles = staffing_of(view);
  for (const auto* pod : view.pods) {
    if (!has_loss(pod) || view.is_scaled_away(*pod)) continue;
    const auto found = roles.find(pod->role.id());
    const bool known = found != roles.end();
    if (known ? found->second.role->helper && !with_helpers : view.shape_is_whole && !roles.empty()) continue;
    for (const auto* loss : {&pod->trouble->earlier, &pod->trouble->loss}) {
      if (*loss && (!known || !found->second.is_surplus(*pod, **loss))) casualties.push_back({pod, &**loss});
    }
  }
  return casualties;
}

bool ran_whole_at(const JobView& view, Stamp time) {
  const auto ran = [&](const Pod* pod) {
    const auto spans = [&](const std::optional<Loss>& loss) {
      return loss && loss->started && loss->started < time && time <= loss->at;
    };
    // An init container is no replica that ran.
    if (pod->started && pod->trouble && (spans(pod->trouble->loss) || spans(pod->trouble->earlier)))
      return true;
    return pod->started && pod->started < time && !(pod->trouble && pod->trouble->loss);
  };
  const auto required = view.shape->required();
  return required > 0 && std::ranges::count_if(view.pods, ran) >= required;
}

bool went_first(const Casualty& a, const Casualty& b) {
  const auto rank = [](const Casualty& one) {
    const auto& loss = *one.loss;
    const bool from_outside =
        loss.cause == Cause::oom || loss.cause == Cause::evicted || loss.cause == Cause::node;
    // An exit without a time is no reason to come first. A pod that was refused has none, and never ran.
    const auto at = loss.at        ? *loss.at - (loss.node_lost ? 60s : 0s)
                    : from_outside ? Time::min()
                                   : Time::max();
    return std::tuple(at, !from_outside, loss.order, std::string_view(one.pod->name));
  };
  return rank(a) < rank(b);
}

bool follows_from(const Loss& later, Stamp began) {
  return later.started < began && *later.at <= *began + 60s;
}

Verdict judge_failure(const JobView& view, Cause stated, Stamp failed_at, const RunMemory& memory) {
  auto casualties = casualties_of(view, true);
  if (memory.first && std::ranges::count(casualties, memory.first.loss, &Casualty::loss) == 0)
    casualties.push_back(memory.first);
  std::erase_if(casualties, [&](const Casualty& one) {
    if (one.loss->cause == Cause::pod_deleted) return !was_deleted_first(one, failed_at);
    // What came well after the failure is no cause. A plain exit that is found afterwards must fit closely,
    // since survivors exit too.
    const bool plain = one.loss->cause == Cause::exit_code && !one.loss->witnessed;
    return failed_at && !one.loss->node_lost && *one.loss->at > *failed_at + (plain ? 2s : 60s);
  });
  drop_recovered(casualties, view, memory.recovered_until, failed_at);
  std::ranges::sort(casualties, went_first);

  if (memory.interrupted && std::ranges::count(casualties, memory.first.loss, &Casualty::loss) > 0) {
    // A deletion that the operator made in answer to a crash comes after that crash, and so is never first.
    const auto culprit = *std::ranges::find_if(casualties, [&](const Casualty& one) {
      return one.loss == memory.first.loss ||
             (one.loss->at && *one.loss->at + 1min >= *memory.first.loss->at);
    });
    return {stronger(stated, culprit.loss->cause), culprit};
  }
  if (auto culprit = last_straw(casualties, stated, failed_at)) {
    const auto straw = culprit;
    for (const auto& one : casualties) {
      const bool led_to_it = one.loss->node_lost || !one.loss->at || !straw.loss->at ||
                             one.loss->at == straw.loss->at || follows_from(*straw.loss, one.loss->at);
      // A deletion that the operator made in answer to a crash comes after that crash, and so is never first.
      if (led_to_it && went_first(one, culprit)) culprit = one;
    }
    return {stronger(stated, culprit.loss->cause), culprit};
  }
  if (stated == Cause::deadline) return {stated};
  if (const auto scaled_away = first_scaled_away(view)) return {Cause::scale_down, scaled_away};
  // Only deletions are left. Those of an earlier suspension are long over.
  const auto deleted = std::ranges::find_if(casualties, [&](const Casualty& one) {
    return one.loss->cause == Cause::pod_deleted && (!one.pod->gone || *one.pod->ended + 30s >= *failed_at);
  });
  if (deleted != casualties.end() && (stated == Cause::unknown || stated == Cause::backoff_limit)) {
    return {Cause::pod_deleted, *deleted};
  }
  return {stated};
}

}  // namespace metrics
