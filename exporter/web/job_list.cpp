#include "exporter/web/job_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/history_file.hpp"
#include "metrics/ledger/cost.hpp"
#include "metrics/ledger/incidents.hpp"

namespace exporter::site {
namespace {

using namespace metrics;

class JobLister {
 public:
  JobLister(Visit& visit, const JobSearch& search, const std::function<void(JobSummary)>& take)
      : visit_(visit), search_(search), take_(take), inventory_(visit.engine.inventory()) {}

  void list() {
    if (!search_.history_of.empty()) recall_history();
    for (const auto& entry : visit_.engine.ledger().state().outbox.entries) recall(entry);
    for (const auto& incident : visit_.engine.ledger().state().incidents) {
      const auto job = update_of(incident).job;
      if (search_.is_wanted(job)) past_[key_in_past(job)] = with_incident(past_[key_in_past(job)], incident);
    }
    recall_orphans();
    for (const auto& report : visit_.engine.live_jobs().jobs) list_job(report->job, report);
    if (search_.with_archived) list_archived();
    for (const auto& key : visit_.engine.workloads().keys()) list_workload(key);
    for (auto& [key, entry] : past_) {
      const auto* known = inventory_.find(key.first);
      entry.deleted |= visit_.warnings.empty() && (known == nullptr || known->gone);
      if (!entry.job.name.empty() && is_on_node(entry, {})) hand_over(std::move(entry));
    }
  }

 private:
  static WorkloadKey key_in_past(const Identity& job) { return {job.uid, job.job_namespace}; }

  void recall(const JobSummary& update) {
    if (!search_.is_wanted(update.job)) return;
    auto& entry = past_[key_in_past(update.job)];
    entry = updated(std::move(entry), update);
  }

  void recall_history() {
    const auto& where = search_.history_of;
    const auto reply = visit_.reader.read_value(*where, std::string(history_name), history_key);
    if (!reply.response.ok() && reply.response.status != 404 &&
        (visit_.options.history || reply.response.status != 403))
      visit_.warnings.push_back(
          fmt::format("The history of {} cannot be read: {}.", *where, reply.response.error));
    const auto history = read_history(reply.value.value_or(""), where);
    if (const auto note = damage_note(history, where); !note.empty())
      visit_.warnings.push_back(fmt::format("T{}.", note.substr(1)));
    visit_.reader.pause();
    for (const auto& entry : history.entries) {
      if (*entry.updated + history_lifetime >= visit_.now()) recall(entry);
    }
  }

  void recall_orphans() {
    std::map<WorkloadKey, JobReport> reports;
    for (const auto& pod : visit_.engine.orphans()) {
      const auto* known = inventory_.job_of(pod.uid);
      const auto job =
          known != nullptr && !known->job->name.empty()
              ? Identity(*known->job)
              : Identity{pod.workload->uid, pod.workload->kind, pod.job_namespace, pod.workload->name, {}};
      if (!search_.is_wanted(job)) continue;
      auto& entry = past_
                        .try_emplace(key_in_past(job),
                                     JobSummary{job, known != nullptr ? known->state : JobState::running})
                        .first->second;
      entry.deleted = true;
      const auto& ledger = visit_.engine.ledger().state();
      if (const auto* record = ledger.record(job.series(), job.uid))
        entry.time_held = time_held(record->cost).at(ledger.position_in(job.job_namespace));
      if (entry.user.empty()) entry.user = *pod.workload->user;
      auto& diagnosis = reports[key_in_past(job)].diagnosis;
      if (!diagnosis)
        diagnosis = Diagnosis{.accelerators = {},
                              .problems = {{ProblemKind::leftover_pods, orphaned_reason, pod.name, pod.node}},
                              .waiting = {}};
      add(diagnosis->accelerators, pod.accelerators);
      diagnosis->whole_devices += pod.whole_devices;
      if (pod.node == search_.node) on_node_.insert(key_in_past(job));
    }
    for (auto& [key, report] : reports) past_.at(key).report = with_job(std::move(report), past_.at(key));
  }

  static ReportPtr with_job(JobReport report, const JobSummary& summary) {
    auto job = std::make_shared<Job>();
    static_cast<Identity&>(*job) = summary.job;
    report.job = std::move(job);
    report.state = summary.state;
    return std::make_shared<JobReport>(std::move(report));
  }

  [[nodiscard]] bool is_on_node(const JobSummary& summary, Pods pods) const {
    const auto& node = search_.node;
    return node.empty() || on_node_.contains(key_in_past(summary.job)) ||
           summary.any_failure_has(&PodFailure::node, node) ||
           std::ranges::any_of(pods, [&](const Pod* pod) { return pod->node == node && !pod->gone; });
  }

  void hand_over(JobSummary summary) {
    drop_past_failure(summary);
    if (!summary.report) summary.report = with_job({}, summary);
    take_(std::move(summary));
  }

  /// Adds what is known of the job's past.
  void hand_over_live(JobSummary summary, Pods pods) {
    if (auto earlier = past_.extract(key_in_past(summary.job))) {
      auto report = std::move(summary.report);
      const bool deleted = summary.deleted;
      summary.updated = std::max(summary.updated, earlier.mapped().updated);
      summary = updated(std::move(earlier.mapped()), summary);
      summary.report = std::move(report);
      summary.deleted = deleted;
    }
    if (is_on_node(summary, pods)) hand_over(std::move(summary));
    visit_.reader.pause();
  }

  void list_job(const JobPtr& job, const ReportPtr& report) {
    const auto* entry = search_.is_wanted(*job) ? inventory_.find(job->uid) : nullptr;
    if (entry == nullptr) return;
    const auto view = inventory_.view(*entry);
    auto summary = entry_of(*job, {entry->state}, {});
    summary.report = report;
    if (report)
      summary.time_held =
          report->past.time_held.at(visit_.engine.ledger().state().position_in(job->job_namespace));
    if (summary.user.empty()) summary.user = *view.user_of_pods();
    hand_over_live(std::move(summary), view.pods);
  }

  void list_archived() {
    std::vector<JobPtr> jobs;
    for (const auto& [uid, entry] : inventory_.jobs()) {
      if (entry.archived && search_.is_wanted(*entry.job)) jobs.push_back(entry.job);
    }
    for (const auto& job : jobs) list_job(job, nullptr);
  }

  void list_workload(const WorkloadKey& key) {
    const auto pods = inventory_.pods().jobless_of(key);
    const auto* named = pods.empty() ? nullptr : &*pods.front()->workload;
    if (named != nullptr && !search_.is_wanted({key.first, named->kind, key.second, named->name, {}})) return;
    auto summary = visit_.engine.workloads().summary(key, visit_.now());
    // A workload that has only been deleted is no incident.
    if (summary && (summary->report || summary->updated) && search_.is_wanted(summary->job))
      hand_over_live(std::move(*summary), pods);
  }

  Visit& visit_;
  const JobSearch& search_;
  const std::function<void(JobSummary)>& take_;
  const Inventory& inventory_;
  /// What the history, the ledger and the orphans say, until the live job takes it.
  std::map<WorkloadKey, JobSummary> past_;
  /// The jobs that have an orphan on the node that is asked for.
  std::set<WorkloadKey> on_node_;
};

}  // namespace

void each_job(Visit& visit, const JobSearch& search, const std::function<void(JobSummary)>& take) {
  JobLister(visit, search, take).list();
}

}  // namespace exporter::site
