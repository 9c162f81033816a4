#include <algorithm>

#include "metrics/exposition/family.hpp"

namespace metrics {
namespace {

/// What the watches of one kind have in common.
struct KindSummary {
  /// The worst. A leader that has had no answer yet is not watching, which is `failing`.
  WatchStatus status = WatchStatus::ok;
  /// The oldest, leaving out the watches that `status` already reports as out of reach.
  Stamp synced{};
};

std::map<Kind, KindSummary> summarise(const SelfReport& self, bool evidence) {
  std::map<Kind, KindSummary> kinds;
  for (const auto& watch : self.watches) {
    if (watch.is_evidence != evidence) continue;
    auto& summary = kinds[watch.scope.kind];
    summary.status = std::max(summary.status, watch.status.value_or(WatchStatus::failing));
    if (watch.visible) summary.synced = std::min(summary.synced.or_else(watch.synced), watch.synced);
  }
  if (!evidence) kinds.try_emplace(pod_kind().id, KindSummary{WatchStatus::absent});
  return kinds;
}

Family::OfExporter statuses(bool evidence) {
  return [evidence](const SelfReport& self, const Committed*, Samples& out) {
    for (const auto& [kind, summary] : summarise(self, evidence)) {
      for (const auto status : all<WatchStatus>)
        out.add({*kind, name(status)}, self.leader && status == summary.status);
    }
  };
}

void sample_last_sync(const SelfReport& self, const Committed* /*ledger*/, Samples& out) {
  for (const auto& [kind, summary] : summarise(self, false)) out.add_if(summary.synced, {*kind});
}

/// A leader that has not read the ledger does not know, and a standby has nothing to report.
void sample_gaps(const SelfReport& self, const Committed* ledger, Samples& out) {
  if (self.leader && ledger == nullptr) return;
  for (const auto& [kind, summary] : summarise(self, false)) {
    out.add({*kind}, ledger != nullptr && ledger->gaps.contains(kind) ? ledger->gaps.at(kind).count : 0);
  }
}

Family::OfExporter per_kind(PerKind SelfReport::*field, bool with_evidence) {
  return [=](const SelfReport& self, const Committed*, Samples& out) {
    auto kinds = summarise(self, false);
    if (with_evidence) kinds.merge(summarise(self, true));
    const auto& counts = self.*field;
    for (const auto& [kind, summary] : kinds) out.add({*kind}, counts.contains(kind) ? counts.at(kind) : 0);
  };
}

void sample_requests(const SelfReport& self, const Committed* /*ledger*/, Samples& out) {
  for (const auto& [code, count] : self.api_requests) {
    out.add({code == 0 ? "none" : std::to_string(code)}, count);
  }
}

Family::OfExporter process(double ProcessStats::*field) {
  return
      [field](const SelfReport& self, const Committed*, Samples& out) { out.add({}, self.process.*field); };
}

}  // namespace

// clang-format off
std::vector<Family> exporter_families() {
  return {
    {"training_exporter_build_info", gauge,
     "The exporter's version. Always 1.", {"version"},
     [](const SelfReport& self, const Committed*, Samples& out) { out.add({self.version}, 1); }},
    {"training_exporter_leader", gauge,
     "1 on the replica that serves the job series, 0 on a standby.", {},
     [](const SelfReport& self, const Committed*, Samples& out) { out.add({}, self.leader); }},
    {"training_exporter_watch_status", gauge,
     "1 for the status of each kind's watch, the worst across namespaces. All 0 on a standby.", {"kind", "status"},
     statuses(false)},
    {"training_exporter_source_status", gauge,
     "The same for the watches that only make reasons and bills more exact.", {"source", "status"},
     statuses(true)},
    {"training_exporter_last_sync_timestamp_seconds", gauge,
     "When each kind was last known to be up to date.", {"kind"},
     sample_last_sync},
    {"training_exporter_history_gaps_total", counter,
     "Times that a cursor could not be resumed, so that short-lived jobs may have been missed.", {"kind"},
     sample_gaps},
    {"training_exporter_events_total", counter,
     "Watch events received.", {"kind"},
     per_kind(&SelfReport::events, true)},
    {"training_exporter_invalid_objects_total", counter,
     "Events and list items that could not be read.", {"kind"},
     per_kind(&SelfReport::invalid_objects, false)},
    {"training_exporter_api_requests_total", counter,
     "Requests to the API server, by HTTP status, or none where there was no answer.", {"code"},
     sample_requests},
    {"training_exporter_ledger_bytes", gauge,
     "The size of the ledger. A ConfigMap holds 1048576 bytes.", {},
     [](const SelfReport& self, const Committed*, Samples& out) {
       if (self.ledger_bytes > 0) out.add({}, self.ledger_bytes);
     }},
    {"training_exporter_ledger_created_timestamp_seconds", gauge,
     "When the ledger was started from nothing.", {},
     [](const SelfReport&, const Committed* ledger, Samples& out) {
       if (ledger != nullptr) out.add_if(ledger->ledger_created, {});
     }},
    {"training_exporter_ledger_folds_total", counter,
     "Times that held time was billed to other, for lack of room for its labels or its resource.", {},
     [](const SelfReport&, const Committed* ledger, Samples& out) {
       if (ledger != nullptr) out.add({}, ledger->folds);
     }},
    {"training_exporter_ledger_refused_postings_total", counter,
     "Updates that the ledger refused because they broke an invariant, which is a bug in the exporter.", {"subject"},
     [](const SelfReport&, const Committed* ledger, Samples& out) {
       for (const auto subject : all<Subject>) {
         if (ledger != nullptr && subject != Subject::counts) out.add({name(subject)}, ledger->refused[subject]);
       }
     }},
    {"training_exporter_ledger_commits_total", counter,
     "Attempts to write the ledger, by result.", {"result"},
     [](const SelfReport& self, const Committed*, Samples& out) { out.add_each(self.commits); }},
    {"training_exporter_ledger_pending_seconds", gauge,
     "The age of the oldest change that is not committed, and so not shown.", {},
     [](const SelfReport& self, const Committed*, Samples& out) { out.add({}, self.pending_seconds); }},
    {"training_exporter_meter_lag_seconds", gauge,
     "How far held time is behind the API server's clock. Negative after a clock that was ahead.", {},
     [](const SelfReport& self, const Committed*, Samples& out) {
       if (self.meter_lag) out.add({}, self.meter_lag->behind.count());
     }},
    {"training_exporter_job_history_writes_total", counter,
     "Attempts to write a namespace's job history, by result.", {"result"},
     [](const SelfReport& self, const Committed*, Samples& out) {
       for (const auto& [ok, count] : self.history_writes) out.add({ok ? "ok" : "error"}, count);
     }},
    {"training_exporter_job_history_dropped_total", counter,
     "Entries that never reached their namespace's job history.", {},
     [](const SelfReport& self, const Committed*, Samples& out) {
       if (!self.history_writes.empty()) out.add({}, self.history_dropped);
     }},
    {"process_cpu_seconds_total", counter, "User and system CPU time used.", {}, process(&ProcessStats::cpu_seconds)},
    {"process_resident_memory_bytes", gauge, "Resident memory.", {}, process(&ProcessStats::resident_bytes)},
    {"process_virtual_memory_bytes", gauge, "Virtual memory.", {}, process(&ProcessStats::virtual_bytes)},
    {"process_open_fds", gauge, "Open file descriptors.", {}, process(&ProcessStats::open_fds)},
    {"process_max_fds", gauge, "The limit on open file descriptors.", {}, process(&ProcessStats::max_fds)},
    {"process_start_time_seconds", gauge, "When the process started.", {}, process(&ProcessStats::start_time_seconds)},
  };
}
// clang-format on

}  // namespace metrics
