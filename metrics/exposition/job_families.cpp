#include <fmt/core.h>

#include "metrics/exposition/family.hpp"

namespace metrics {
namespace {

constexpr auto histogram = prometheus::MetricType::Histogram;

/// The other causes belong to a job as a whole.
constexpr std::array interruption_causes{Cause::oom,         Cause::evicted,   Cause::node,
                                         Cause::pod_deleted, Cause::exit_code, Cause::unknown};

void add_counters(std::vector<Family>& table, std::string_view prefix) {
  constexpr Per<Counter, std::string_view> help{{
      "Jobs seen for the first time.",
      "Restarts of a job, each counted once however long it lasts.",
      "Jobs that have succeeded.",
      "Jobs that have failed.",
      "Jobs that are gone.",
  }};
  for (const auto which : all<Counter>) {
    table.push_back({fmt::format("{}_{}_total", prefix, name(which)),
                     counter,
                     std::string(help[which]),
                     {},
                     [which](const Totals& totals, Samples& out) { out.add({}, totals.counts[which]); }});
  }
}

void sample_transitions(const Totals& totals, Samples& out) {
  for (const auto from : all<JobState>) {
    const auto found = totals.transitions.find(from);
    for (const auto to : all<JobState>) {
      const auto count = found == totals.transitions.end() ? 0 : found->second[to];
      const bool preemption = from == JobState::running && to == JobState::suspended;
      if (count > 0 || preemption) out.add({name(from), name(to)}, count);
    }
  }
}

void sample_runs(const Totals& totals, Samples& out) {
  out.add(std::array{name(Outcome::succeeded)}, run_bounds, totals.succeeded_runs);
  out.add(std::array{name(Outcome::failed)}, run_bounds, totals.failed_runs);
}

void sample_accelerator_seconds(const Totals& totals, Samples& out) {
  for (const auto& [resource, time] : totals.seconds_by_outcome) {
    for (const auto outcome : all<Outcome>) out.add({*resource, name(outcome)}, devices(time[outcome]));
  }
}

/// An empty label for each of the keys.
Labels blank_labels(const std::vector<std::string>& keys) {
  Labels labels;
  for (const auto& key : keys) labels[label_name(key)];
  return labels;
}

/// A total keeps the labels that it was stored with, whatever the flags say now, so that none seems to jump.
Labels with_blanks(Labels labels, const Labels& blanks) {
  labels.insert(blanks.begin(), blanks.end());
  return labels;
}

Family::OfTotals sample_held(const ExpositionOptions& options) {
  return [blanks = blank_labels(options.cost_labels)](const Totals& totals, Samples& out) {
    for (const auto& [account, resources] : totals.held) {
      const auto labels = with_blanks(account->labels, blanks);
      for (const auto& [resource, time] : resources) {
        for (const auto activity : all<Activity>) {
          out.add({*resource, name(activity), account->queue}, devices(time[activity]), labels);
        }
      }
    }
  };
}

Family::OfOtherPods sample_other(const ExpositionOptions& options) {
  return [blanks = blank_labels(options.cost_labels)](const Totals::HeldTime& held, Samples& out) {
    for (const auto& [account, resources] : held) {
      for (const auto& [resource, time] : resources)
        out.add({account->owner, *resource}, devices(time.sum()), with_blanks(account->labels, blanks));
    }
  };
}

Family::OfJob sample_info(const ExpositionOptions& options) {
  return [keys = options.job_labels](const JobReport& report, Samples& out) {
    const auto& job = *report.job;
    const auto& tags = *job.tags;
    Labels labels;
    for (const auto& key : keys) labels[label_name(key)] = value_of(tags.labels, key);
    out.add({job.uid.str(), *job.kind, tags.queue, *report.past.experiment, tags.runtime}, 1, labels);
  };
}

Family::OfIncident sample_incident(const ExpositionOptions& options) {
  return [blanks = with_blanks(blank_labels(options.cost_labels), blank_labels(options.job_labels))](
             const Incident& one, Samples& out) {
    out.add_if(one.at,
               {one.uid.str(), name(one.type), name(one.cause), one.pod, *one.node, one.exit_code_text()},
               with_blanks(one.labels, blanks));
  };
}

void add_accelerators(const Accelerators& accelerators, Samples& out) {
  for (const auto& [resource, amount] : accelerators) out.add({*resource}, devices(amount));
}

// clang-format off
std::vector<Family> series_families(const ExpositionOptions& options) {
  return {
    {"training_jobs_first_created_timestamp_seconds", gauge,
     "The earliest creation time among the jobs counted in this series.", {},
     [](const Totals& totals, Samples& out) { out.add_if(totals.first_created); }},
    {"training_jobs_consecutive_failures", gauge,
     "Jobs that have failed since the last one that succeeded.", {},
     [](const Totals& totals, Samples& out) { out.add({}, totals.consecutive_failures); }},
    {"training_jobs_current", gauge,
     "Jobs that exist now, by state.", {"state"},
     [](const Per<JobState, std::uint64_t>& states, Samples& out) { out.add_each(states); }},
    {"training_jobs_transitions_total", counter,
     "Changes of state that were seen. From running to suspended is a preemption.", {"from", "to"},
     sample_transitions},
    {"training_jobs_failure_causes_total", counter,
     "Failed jobs, by why they failed.", {"cause"},
     [](const Totals& totals, Samples& out) { out.add_each(totals.causes); }},
    {"training_jobs_wait_seconds", histogram,
     "Time from a job's creation until it first ran.", {},
     [](const Totals& totals, Samples& out) { out.add({}, wait_bounds, totals.wait); }},
    {"training_jobs_run_seconds", histogram,
     "Time from a job's start to its finish.", {"outcome"},
     sample_runs},
    {"training_jobs_accelerator_seconds_total", counter,
     "What the pods of a run held, added when the run ends.", {"resource", "outcome"},
     sample_accelerator_seconds},
    {"training_jobs_accelerator_held_seconds_total", counter,
     "Accelerators held by pods, times the seconds for which they were held.", {"resource", "activity", "queue"},
     sample_held(options)},
    {"training_other_accelerator_held_seconds_total", counter,
     "The same for pods of no counted job, by the kind of their controller.", {"owner", "resource"},
     sample_other(options)},
    {"training_jobs_interruptions_total", counter,
     "Times that a job whose required replicas all ran lost one.", {"cause"},
     [](const Totals& totals, Samples& out) {
       for (const auto cause : interruption_causes) out.add({name(cause)}, totals.interruptions[cause]);
     }},
    {"training_jobs_recovery_seconds", histogram,
     "Time from an interruption until the required replicas ran again.", {},
     [](const Totals& totals, Samples& out) { out.add({}, recovery_bounds, totals.recovery); }},
  };
}

std::vector<Family> node_families() {
  return {
    {"training_accelerators", gauge,
     "The nodes' accelerators, by what they are used for.", {"resource", "model", "capacity", "use"},
     [](const Surroundings& cluster, Samples& out) {
       for (const auto& [device, uses] : cluster.utilisation) {
         const auto& [resource, hardware] = device;
         for (const auto use : all<Use>) out.add({*resource, *hardware.model, name(hardware.capacity), name(use)}, devices(uses[use]));
       }
     }},
    {"training_node_suspect", gauge,
     "1 for a node that breaks more than its share of runs, turns pods away, or whose faults repeat.", {"failed_node"},
     [](const Surroundings& cluster, Samples& out) {
       for (const auto& suspect : cluster.suspects) out.add({*suspect.node}, 1);
     }},
    {"training_node_fault", gauge,
     "1 for a node that has a fault now.", {"failed_node", "reason"},
     [](const Surroundings& cluster, Samples& out) {
       for (const auto& [node, fault] : cluster.faults) out.add({*node, *fault->reason}, 1);
     }},
    {"training_nodes_free", gauge,
     "Sound nodes on which no accelerator is held.", {"resource", "model"},
     [](const Surroundings& cluster, Samples& out) {
       for (const auto& [device, count] : cluster.free_nodes) out.add({*device.first, *device.second}, count);
     }},
  };
}

std::vector<Family> per_job_families(const ExpositionOptions& options) {
  return {
    {"training_job_info", gauge,
     "Who a job is. Always 1.", {"uid", "kind", "queue", "experiment", "runtime"},
     sample_info(options)},
    {"training_job_state", gauge,
     "1 for the state that a job is in.", {"state"},
     [](const JobReport& report, Samples& out) { out.add({name(report.state)}, 1); }},
    {"training_job_desired_replicas", gauge,
     "Replicas that an unfinished job asks for.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.desired_replicas); }},
    {"training_job_required_replicas", gauge,
     "Replicas that an unfinished job cannot train without.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.required_replicas); }},
    {"training_job_running_replicas", gauge,
     "Replicas of an unfinished job that run.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.running_replicas); }},
    {"training_job_requested_accelerators", gauge,
     "Accelerators that an unfinished job asks for.", {"resource"},
     [](const JobReport& report, Samples& out) { add_accelerators(*report.requested, out); }},
    {"training_job_accelerators", gauge,
     "Accelerators held by a job's scheduled, unfinished pods.", {"resource"},
     [](const JobReport& report, Samples& out) {
       if (report.diagnosis) add_accelerators(report.diagnosis->accelerators, out);
     }},
    {"training_job_accelerator_held_seconds", gauge,
     "The accelerator time of a job so far.", {"resource"},
     add_accelerators},
    {"training_job_container_restarts", gauge,
     "Container restarts, summed over a job's present pods.", {},
     [](const JobReport& report, Samples& out) {
       if (report.diagnosis) out.add({}, report.diagnosis->container_restarts);
     }},
    {"training_job_created_timestamp_seconds", gauge,
     "When a job was created.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.job->created); }},
    {"training_job_start_timestamp_seconds", gauge,
     "When a job's latest run started.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.job->started); }},
    {"training_job_completion_timestamp_seconds", gauge,
     "When a job finished.", {},
     [](const JobReport& report, Samples& out) { out.add_if(report.job->completed); }},
    {"training_job_progress_ratio", gauge,
     "How far a TrainJob says it is, from 0 to 1.", {},
     [](const JobReport& report, Samples& out) {
       if (const auto percent = report.job->progress_percent) out.add({}, *percent / 100.0);
     }},
    {"training_job_problem", gauge,
     "1 while a job has a problem that its status does not show.", {"problem", "reason"},
     [](const JobReport& report, Samples& out) {
       for (const auto& problem : report.problems()) out.add({name(problem.kind), *problem.reason}, 1);
     }},
    {"training_job_waiting", gauge,
     "1 while a job is queued.", {"reason"},
     [](const JobReport& report, Samples& out) {
       if (const auto* waiting = report.waiting()) out.add({name(waiting->reason)}, 1);
     }},
    {"training_job_waiting_since_timestamp_seconds", gauge,
     "Since when a job has been queued.", {},
     [](const JobReport& report, Samples& out) {
       if (const auto* waiting = report.waiting()) out.add_if(waiting->since);
     }},
    {"training_job_pod_info", gauge,
     "The node of each pod that is on one, with --pod-metrics. Always 1.", {"job_pod", "job_node"},
     [](const JobReport& report, Samples& out) {
       for (const auto& [pod, node] : report.placements) out.add({pod, *node}, 1);
     }},
    {"training_job_failure_info", gauge,
     "Why a job failed in the last hour, and the first pod to fail. Always 1.",
     {"cause", "failed_pod", "failed_node", "exit_code"},
     [](const Incident& one, Samples& out) {
       if (one.type != IncidentType::failure || one.superseded) return;
       out.add({name(one.cause), one.pod, *one.node, one.exit_code_text()}, 1);
     }},
    {"training_job_incident_timestamp_seconds", gauge,
     "When a job was interrupted or failed in the last hour, and the replica that failed first.",
     {"uid", "type", "cause", "failed_pod", "failed_node", "exit_code"},
     sample_incident(options)},
  };
}
// clang-format on

}  // namespace

std::vector<Family> families(const ExpositionOptions& options) {
  std::vector<Family> table;
  const auto append = [&table](const std::vector<Family>& more) {
    table.insert(table.end(), more.begin(), more.end());
  };
  add_counters(table, "training_jobs");
  if (options.operator_names) add_counters(table, "training_operator_jobs");
  append(series_families(options));
  append(node_families());
  if (options.per_job != PerJob::none) append(per_job_families(options));
  append(exporter_families());
  return table;
}

}  // namespace metrics
