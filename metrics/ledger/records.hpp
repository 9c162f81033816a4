#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/ledger/book.hpp"
#include "metrics/ledger/history.hpp"
#include "metrics/ledger/job_record.hpp"
#include "metrics/ledger/node_book.hpp"
#include "metrics/ledger/register.hpp"

/// What the ledger holds besides totals.
namespace metrics {

/// The restarts that have been counted for one child. One that has finished without any needs no record.
struct ChildRecord {
  std::uint32_t restarts = 0;
  /// Its creation time, once it has finished.
  Stamp finished_and_created;

  bool operator==(const ChildRecord&) const = default;
};

/// Half a UID tells the children of one namespace apart, in half the room.
[[nodiscard]] inline std::uint64_t child_key(Uid uid) { return uid.high ^ uid.low; }

/// The kind of the series that has only held time: that of a namespace's pods of no job.
inline constexpr std::string_view pods_of_no_job = "Pod";

struct Series {
  Totals totals;
  Register<Uid, JobRecord> jobs;
  /// By `child_key`. Their deletions are not counted, so their number is not stored.
  Register<std::uint64_t, ChildRecord> children;
  /// Since when it has had no job, and has held nothing.
  Stamp empty_since;

  bool operator==(const Series&) const = default;
};

/// An interruption or a failure of a job, as the failure of the replica that failed first.
struct Incident : PodFailure {
  SeriesKey series;
  Uid uid;
  std::string job_name;
  IncidentType type = IncidentType::failure;
  /// By their Prometheus names.
  Labels labels{};
  /// A later job of the same name has failed in the same way.
  bool superseded = false;

  bool operator==(const Incident&) const = default;
};

/// The times that the history of one kind was lost.
struct Gaps {
  std::uint64_t count = 0;
  Stamp last;

  bool operator==(const Gaps&) const = default;
};

/// How far the meter has got with the pods of one watch. Each pod that held something at that watch's cursor
/// is paid for up to `until`, and each that had ended by then is paid for in full.
struct MeterPosition {
  /// When the meter began.
  Stamp since{};
  Stamp until{};
  /// The latest end of a pod that has been paid for.
  Stamp last_end{};

  bool operator==(const MeterPosition&) const = default;
};

/// What the object of a deleted job said, for as long as the job keeps its record.
struct DeletedJob {
  std::string name;
  std::string queue;
  Labels labels;
  Stamp created{};

  bool operator==(const DeletedJob&) const = default;
};

inline constexpr std::size_t max_open_workloads = 200;
inline constexpr std::size_t max_deleted_job_bytes = std::size_t{24} * 1024;

/// What a commit stores. Invariant: within a cursor's scope, the records and totals hold every event
/// up to that cursor and none after it.
struct LedgerState {
  Time created;
  std::map<SeriesKey, Series> series{};
  std::map<Scope, Cursor> cursors{};
  std::map<Kind, Gaps> gaps{};
  /// Oldest first.
  std::vector<Incident> incidents{};
  /// By the namespace of the pod watch; empty for all.
  std::map<Symbol, MeterPosition> meters{};
  /// No meter that has been given up has billed a second after this. A new meter begins here.
  Stamp metered_until{};
  /// How often held time has been billed to `other`.
  std::uint64_t folds = 0;
  NodeBook nodes{};
  Book book{};
  Outbox outbox{};
  /// The postings that broke an invariant.
  Tally<Subject> refused{};
  std::map<Uid, DeletedJob> deleted_jobs{};
  /// The UID of the Namespace kube-system, whose cluster the cursors and records are of. Zero if unknown.
  Uid cluster{};
  ShortNodes short_nodes{};
  /// The workloads whose entry in the history says that they go on: only the UID, kind, namespace and state.
  std::vector<JobSummary> open_workloads{};
  /// When histories were turned on, if that was after `created`. While they are off, it follows the clock.
  Stamp history_since{};

  /// The position of the meter of a namespace's pods.
  [[nodiscard]] Time position_in(const Symbol& job_namespace) const {
    const auto found = meters.find(meters.contains({}) ? Symbol() : job_namespace);
    return found == meters.end() ? Time() : *found->second.until;
  }
  /// Null if the job has none.
  [[nodiscard]] const JobRecord* record(const SeriesKey& key, Uid uid) const {
    const auto of_key = series.find(key);
    if (of_key == series.end()) return nullptr;
    const auto found = of_key->second.jobs.records.find(uid);
    return found == of_key->second.jobs.records.end() ? nullptr : &found->second;
  }

  bool operator==(const LedgerState&) const = default;
};

}  // namespace metrics
