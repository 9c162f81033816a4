#include "metrics/engine/billing.hpp"

#include <algorithm>

namespace metrics {
namespace {

using namespace std::chrono_literals;

/// The pod with accelerators that was scheduled first. Null if there is none.
const Pod* first_to_hold(Pods pods) {
  const Pod* first = nullptr;
  for (const auto* pod : pods) {
    if (pod->scheduled && pod->has_accelerators() && (first == nullptr || pod->scheduled < first->scheduled))
      first = pod;
  }
  return first;
}

Accelerators accelerators_of(const Pod& pod) {
  Accelerators all;
  pod.add_accelerators_to(all);
  return all;
}

Workload workload_of(const Job& job, const Workload& of_pod) {
  return {job.uid, job.kind, job.name, job.tags->user.empty() ? of_pod.user : Symbol(job.tags->user)};
}

bool is_folded(const Account& account) {
  return (!account.queue.empty() || !account.labels.empty()) && account == fold(account);
}

}  // namespace

Billing::Billing(const Ledger& ledger, const Inventory& inventory, const WatchStates& states,
                 const std::vector<std::string>& cost_labels)
    : ledger_(ledger), inventory_(inventory), states_(states) {
  for (const auto& key : cost_labels) cost_labels_.emplace_back(key, label_name(key));
}

void Billing::Payer::bill(Postings& postings, Time from, Time until, std::int64_t pods,
                          bool before_ledger) const {
  if (usage.accelerators.empty()) return;
  (log != nullptr ? *log : ActivityLog(usage.activity))
      .split(from, until, [&](Activity activity, Time start, Time end) {
        UsageBilled billed{usage, start, end, pods, before_ledger};
        billed.usage.activity = activity;
        postings.emplace_back(std::move(billed));
      });
}

Interned<Usage> Billing::Payer::rate_from(Time position) const {
  const auto activity = log != nullptr ? log->steady_from(position) : usage.activity;
  return activity
             ? Usage{usage.job, usage.account, usage.accelerators, usage.hardware, *activity, usage.workload}
             : Usage();
}

bool Billing::has_lost_its_job(Uid pod, const MeteredPod& metered_pod) const {
  return states_.visible_watch_of({metered_pod.job_kind, metered_pod.job_namespace}) &&
         !inventory_.has_known_parent(pod);
}

Billing::Payer Billing::payer_of(Uid pod, const MeteredPod& metered_pod,
                                 const Interned<Accelerators>& accelerators) const {
  const auto& where = metered_pod.job_namespace;
  Payer payer{{{}, {}, accelerators, metered_pod.hardware}};
  auto& usage = payer.usage;
  if (const auto* entry = inventory_.job_of(pod)) {
    const auto& job = *entry->job;
    const auto* record = ledger_.record(key_of(job));
    // A record keeps no account that the counters had no room for, and the job's rows still need it.
    const bool fixed = record != nullptr && !record->cost.usage.empty() && !is_folded(*record->cost.account);
    usage.workload = workload_of(job, *metered_pod.workload);
    usage.job = {job.series(), record != nullptr ? job.uid : Uid()};
    usage.account = fixed ? complete(record->cost.account, job.tags->labels, *metered_pod.labels, where)
                          : complete(Account{job.tags->queue}, job.tags->labels, *metered_pod.labels, where);
    if (const auto log = activities_.find(job.uid); log != activities_.end()) payer.log = &log->second;
  } else if (has_lost_its_job(pod, metered_pod)) {
    usage.job = {{metered_pod.job_kind, where}};
    usage.account = complete({}, {}, *metered_pod.labels, where);
    const auto& own = *metered_pod.workload;
    usage.workload = own.kind == metered_pod.job_kind ? own : Workload{.user = own.user};
    // During an outage, the job may exist and not have been seen yet.
    if (!states_[*states_.visible_watch_of(usage.job.series)].in_outage) usage.activity = Activity::lingering;
  } else {
    usage.job = {{pods_of_no_job, where}};
    usage.account = complete(Account{.owner = metered_pod.owner.empty() ? "none" : *metered_pod.owner}, {},
                             *metered_pod.labels, where);
    usage.activity = Activity::running;
    usage.workload = metered_pod.workload;
  }
  return payer;
}

/// Adds the cost labels that `account` lacks. A label that no object has is added empty, until one has it.
/// The Namespace's comes first, since only an administrator can set it.
Interned<Account> Billing::complete(const Interned<Account>& account, const Labels& of_job,
                                    const Labels& of_pod, const Symbol& job_namespace) const {
  const auto has = [&](const auto& label) { return !value_of(account->labels, label.second).empty(); };
  if (std::ranges::all_of(cost_labels_, has)) return account;
  auto completed = *account;
  const auto* where = inventory_.find_namespace(job_namespace);
  for (const auto& [key, name] : cost_labels_) {
    auto& value = completed.labels[name];
    if (value.empty() && where != nullptr) value = value_of(where->labels, key);
    if (value.empty()) value = value_of(of_job, key);
    if (value.empty()) value = value_of(of_pod, key);
  }
  return completed;
}

Interned<Account> Billing::account_of(const JobView& view, const Cost& cost) const {
  const bool fixed = !cost.usage.empty();
  if (fixed && cost_labels_.empty()) return cost.account;
  const auto* pod = first_to_hold(view.pods);
  if (pod == nullptr && !view.pods.empty()) pod = view.pods.front();
  return complete(fixed ? cost.account : Interned(Account{view.job.tags->queue}), view.job.tags->labels,
                  pod != nullptr ? *pod->labels : Labels(), view.job.job_namespace);
}

void Billing::note_activity(const JobView& view, const JobRecord* record, Activity activity,
                            const Outage& last_outage, Time metered_until, Time now) {
  if (std::ranges::none_of(view.pods, &Pod::has_accelerators)) return;
  // The activity that the last process saw lasts until the outage.
  const auto gang = record != nullptr ? record->recovery.gang_state : GangState::starting;
  const auto stored = gang == GangState::starting ? activity
                      : gang == GangState::whole  ? Activity::running
                                                  : Activity::stalled;
  const auto [found, fresh] = activities_.try_emplace(view.job.uid, stored);
  auto& log = found->second;
  if (fresh) log.note(Activity::unobserved, last_outage.from);
  log.note(activity, fresh ? last_outage.until : now);
  // A pod that is reported late is billed for time that the meter has passed.
  log.forget_before(metered_until - 2min);
}

Postings Billing::update(const JobView& view, const JobRecord& record, const Meter* meter, Time now) {
  const auto job = key_of(view.job);
  const auto& cost = record.cost;
  Postings postings;
  if (const auto* pod = first_to_hold(view.pods);
      pod != nullptr && !view.job.name.empty() && (view.job.readable || view.gone)) {
    if (const auto account = account_of(view, cost); cost.usage.empty() || account != cost.account)
      postings.emplace_back(AccountOpened{job, account, accelerators_of(*pod).front().resource});
  }
  if (cost.backlog != Backlog::none) {
    if (meter != nullptr) pay_backlog(postings, view, cost, *meter->position().since, now);
    postings.emplace_back(BacklogBilled{job});
  }
  for (const auto& run : cost.ended) {
    if (meter != nullptr && run.at > meter->position().until &&
        (*run.at > meter->watermark() || owes_time(*meter, view.pods)))
      break;
    postings.emplace_back(RunClosed{job});
  }
  return postings;
}

void Billing::pay_backlog(Postings& postings, const JobView& view, const Cost& cost, Time until, Time now) {
  const auto log = activities_.find(view.job.uid);
  Payer payer{{key_of(view.job), account_of(view, cost)}, log != activities_.end() ? &log->second : nullptr};
  for (const auto* pod : view.pods) {
    // An end in the future comes from a wrong clock, and does not say how long the pod held its accelerators.
    if (!pod->scheduled || *pod->ended > now || !pod->has_accelerators()) continue;
    payer.usage.hardware =
        inventory_.node_index().hardware_of(pod->node, std::max(pod->scheduled, pod->created));
    payer.usage.accelerators = accelerators_of(*pod);
    payer.usage.workload = workload_of(view.job, *pod->workload);
    const auto end = pod->alive() ? until : std::min(until, *pod->ended);
    payer.bill(postings, *std::max(pod->scheduled, cost.backlog_from), end, 1,
               cost.backlog == Backlog::before_ledger);
  }
}

bool owes_time(const Meter& meter, Pods pods) {
  return std::ranges::any_of(
      pods, [&](const Pod* pod) { return pod->has_accelerators() && meter.pods().contains(pod->uid); });
}

Accelerators unpaid_time(const Meter& meter, Pods pods, Time now) {
  Accelerators unpaid;
  for (const auto* pod : pods) {
    const auto metered_pod = meter.pods().find(pod->uid);
    if (metered_pod == meter.pods().end()) continue;
    const auto& found = metered_pod->second;
    const auto time =
        between(*(found.rate.empty() ? found.paid_until : meter.position().until), found.ended.value_or(now));
    for (const auto& [resource, amount] : accelerators_of(*pod))
      amount_of(unpaid, resource) += amount * time.count();
  }
  return unpaid;
}

}  // namespace metrics
