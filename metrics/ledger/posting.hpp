#pragma once

#include <variant>

#include "metrics/ledger/records.hpp"
#include "metrics/model/workload.hpp"

/// A posting says what has happened. Rules return them, and only `Ledger::post` writes them.
namespace metrics {

/// A job's record, in its series.
struct JobKey {
  SeriesKey series;
  Uid uid{};

  auto operator<=>(const JobKey&) const = default;
};

[[nodiscard]] inline JobKey key_of(const Identity& job) { return {job.series(), job.uid}; }

// The five counters, and the cursors that keep them exact.

/// What one version of a job adds to its record and to the totals.
struct Step {
  Counted counted;
  Counts counts{};
  std::optional<std::pair<JobState, JobState>> transition{};
  std::optional<std::chrono::seconds> wait{};
  /// From start to finish, with the first success and with the first failure.
  std::optional<std::chrono::seconds> run{};
  std::optional<EndedRun> ended{};
};

struct JobAdvanced {
  /// The name is empty for a job that was only found missing from a list.
  Identity job;
  Step step;
  /// The job is older than the ledger.
  bool adopted = false;
  /// For the log: the accelerator time that the meter has not reached yet.
  Accelerators unbilled{};
  Interned<Tags> tags{};
};

struct RetiredJobsDeleted {
  /// Only the series is set for jobs that were found missing from a list.
  Identity job;
  std::uint64_t count = 1;
};

/// A finished job loses its record. Every job of its series that is as old must have been seen.
struct JobRetired {
  JobKey job;
  Stamp created;
};

/// A job that is counted as deleted loses its record.
struct JobForgotten {
  JobKey job;
};

struct ChildAdvanced {
  SeriesKey series;
  std::uint64_t key = 0;
  /// Nothing if the child needs no record any more.
  std::optional<ChildRecord> record{};
  std::uint32_t restarts = 0;
  /// For the log.
  std::string name{};
  Uid owner{};
};

struct ChildRetired {
  SeriesKey series;
  std::uint64_t key = 0;
};

struct CursorMoved {
  Scope scope;
  Cursor cursor;
};

struct CursorDropped {
  Scope scope;
  /// The watch has lost its history. An empty cursor says so until its next list, which then adopts no job.
  bool lost = false;
};

struct GapFound {
  Kind kind;
};

/// In another cluster than before, no cursor, horizon or node of the ledger means anything.
struct ClusterIdentified {
  Uid cluster;
};

/// Replaces everything with a stored or a new ledger.
struct LedgerLoaded {
  std::shared_ptr<LedgerState> state;

  explicit LedgerLoaded(LedgerState loaded) : state(std::make_shared<LedgerState>(std::move(loaded))) {}
};

/// Old incidents, node records and empty series expire.
struct TimePassed {};

// Interruptions and causes.

struct RecoveryChanged {
  JobKey job;
  Recovery recovery;
  std::optional<std::chrono::seconds> recovered_after{};
};

/// It replaces an incident of the same job, type and time, whose cause was a guess.
struct IncidentShown {
  Incident incident;
};

struct IncidentCounted {
  Incident incident;
};

// Accelerator time.

/// Who holds which accelerators, on which hardware, and doing what.
struct Usage {
  /// The UID is zero for a pod of no job, and for a job that has no record.
  JobKey job;
  Interned<Account> account{};
  Interned<Accelerators> accelerators{};
  Interned<Hardware> hardware{};
  Activity activity = Activity::unobserved;
  /// Its UID is zero for the pods of a job that is gone.
  Interned<Workload> workload{};

  [[nodiscard]] std::size_t hash() const {
    return workload.id() + 31 * account.id() + job.series.job_namespace.id();
  }
  auto operator<=>(const Usage&) const = default;
};

struct UsageBilled {
  Usage usage;
  Time from;
  Time until;
  std::int64_t pods = 1;
  /// Time from before the ledger belongs to the job's run, and to no counter of held time or statement.
  bool before_ledger = false;
};

/// From the meter's position on, so many more pods accrue `usage` by rate whenever the meter moves.
struct RateChanged {
  /// The namespace of the meter's pod watch; empty for all.
  Symbol meter;
  Usage usage;
  /// Negative for pods that stop.
  std::int64_t pods = 1;
};

/// The meters begin again, and nothing accrues until they have posted their rates.
struct RatesCleared {};

/// The job has begun to hold `resource`, which fixes its account.
struct AccountOpened {
  JobKey job;
  Interned<Account> account;
  Symbol resource;
};

struct BacklogBilled {
  JobKey job;
};

/// The meter has nothing more for the oldest of the job's runs that have ended.
struct RunClosed {
  JobKey job;
};

/// Everything that the meter has handed out up to `position` is posted with this, and no commit comes
/// between.
struct MeterMoved {
  /// The namespace of its pod watch; empty for all.
  Symbol meter;
  MeterPosition position;
  std::map<Scope, Cursor> cursors{};
};

/// A list of pods had to stand in for their events.
struct MeterGapFound {
  Time from;
  Time until;
};

/// The meter has thrown. The ledger refuses this, and so reports it.
struct MeterFailed {
  std::string what;
};

/// The amounts of a resource that the nodes had, and that were down.
struct CapacitySeen {
  Statement::Device device;
  NodeCapacity amounts;
  Time from;
  Time until;
};

struct ShortNodesSeen {
  ShortNodes nodes;
};

/// The open pages now reach up to `metered`. Those that are full or whose day is over are closed.
struct PagesTurned {
  Time metered;
  /// The namespaces whose pods may not be watched.
  std::set<Symbol> unwatched{};
  /// Namespaces may not be watched.
  bool lacks_namespaces = false;
};

/// The sums of their months hold the closed pages with these ids.
struct PagesArchived {
  std::set<std::uint64_t> pages{};
};

struct BookOpened {
  BookIdentity identity;
  std::uint32_t ring_size = 0;
  /// The time that the months' sums cover. Nothing if they have not been read.
  std::optional<Spans> covered{};
};

// The history.

/// The ledger adds the job's hours.
struct HistoryUpdated {
  JobSummary update;
  /// No earlier update has told of the job's end.
  bool is_first = false;
};

/// Each of the entries that `needs_pages`, and the same with what the pages say.
struct HistoryLookedUp {
  std::vector<std::pair<JobSummary, JobSummary>> entries;
};

struct HistoryWritten {
  std::vector<JobSummary> entries;
};

/// These entries will never reach their namespace.
struct HistoryDropped {
  std::vector<JobSummary> entries;
};

// Nodes.

struct NodeSeen {
  Node node;
};

struct NodesCounted {
  std::uint32_t count = 0;
};

/// Accelerator time for which a job stood still after a pod on `node` had failed.
struct NodeStalled {
  Symbol node;
  std::uint64_t amount = 0;
};

using CountPosting =
    std::variant<JobAdvanced, RetiredJobsDeleted, JobRetired, JobForgotten, ChildAdvanced, ChildRetired,
                 CursorMoved, CursorDropped, GapFound, ClusterIdentified, LedgerLoaded, TimePassed>;
using FailurePosting = std::variant<RecoveryChanged, IncidentShown, IncidentCounted>;
using UsagePosting = std::variant<UsageBilled, RateChanged, RatesCleared, AccountOpened, BacklogBilled,
                                  RunClosed, MeterMoved, MeterGapFound, MeterFailed, CapacitySeen,
                                  ShortNodesSeen, PagesTurned, PagesArchived, BookOpened>;
using HistoryPosting = std::variant<HistoryUpdated, HistoryLookedUp, HistoryWritten, HistoryDropped>;
using NodePosting = std::variant<RunEnded, NodeBlamed, PodTurnedAway, NodeSeen, NodesCounted, NodeStalled>;

/// The alternatives are in the order of `Subject`.
using Posting = std::variant<CountPosting, FailurePosting, UsagePosting, HistoryPosting, NodePosting>;
using Postings = std::vector<Posting>;

}  // namespace metrics
