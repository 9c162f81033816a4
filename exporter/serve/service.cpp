#include "exporter/serve/service.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "exporter/log/logging.hpp"
#include "exporter/serve/process_stats.hpp"
#include "kubeapi/http/coalescer.hpp"

namespace exporter {
namespace {

using namespace std::chrono_literals;
using Order = metrics::ServiceMachine::Command;
using Mode = metrics::ServiceMachine::Mode;

/// From this many jobs on, the requests between two ticks share one snapshot, which bounds what
/// eager or slow clients can cost in time and memory.
constexpr std::size_t many_jobs = 1'000;

/// Marks the identities of this pod's containers. Empty without POD_UID: two pods may share a host name.
std::string pod_mark() {
  const auto uid = environment("POD_UID");
  return uid.empty() ? "" : fmt::format("_{}.", uid);
}

/// The random part keeps two processes from both leading, even in one pod.
std::string unique_identity() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return fmt::format("{}{}{:08x}{:08x}", host.data(), pod_mark().empty() ? "_" : pod_mark(), random(),
                     random());
}

void log_lag(const std::optional<metrics::MeterLag>& lag) {
  if (!lag || abs(lag->behind) < 2min) return;
  spdlog::warn("held time is {} s behind: {}", lag->behind.count(),
               lag->behind < 0s ? "a clock was ahead, and nothing is billed until the time has caught up"
               : lag->reason    ? name(*lag->reason)
                                : "the watch of pods does not reach the API server's current version");
}

}  // namespace

Service::Service(Cluster& cluster, const ServeOptions& options, std::function<void(int)> on_exit)
    : cluster_(cluster),
      options_(options),
      on_exit_(std::move(on_exit)),
      machine_(options.read_only      ? Mode::read_only
               : options.leader_elect ? Mode::elected
                                      : Mode::sole_writer),
      engine_(plan_watches(options.selection),
              {options.commit_interval, options.exposition.cost_labels, options.exposition.job_labels,
               options.exposition.pod_metrics, options.history, metrics::EngineOptions().jobs_at_once,
               options.cause_delay}),
      watches_{engine_, options.reading, [&cluster] { return cluster.now(); }, [this] { on_change(); }},
      archiver_(cluster, engine_.ledger(), options),
      history_lookup_(cluster, engine_.ledger(), options),
      history_writer_(cluster, engine_.ledger()),
      ticker_(cluster.client().loop()),
      starter_(cluster.client().loop()),
      stop_deadline_(cluster.client().loop()) {
  if (options.read_only) {
    engine_.ledger().post(metrics::LedgerLoaded({cluster.now().wall}), cluster.now().wall);
  } else {
    commits_.emplace(cluster, engine_.ledger(), options.commit_interval,
                     [this](const metrics::CommitEvent& event) { on_commit_event(event); });
  }
  if (options.leader_elect) {
    lease_.emplace(cluster.client(), cluster.state_namespace(), cluster.state_name(), unique_identity(),
                   pod_mark(), [this] { on_lease_change(); });
  }
  run(machine_.start());
  tick();
}

void Service::run(const metrics::ServiceMachine::Commands& commands) {
  for (const auto command : commands) {
    switch (command) {
      case Order::lead:
        commits_->lead();
        break;
      case Order::stand_by:
        commits_->stand_by();
        break;
      case Order::start_watching:
        start_watching();
        break;
      case Order::stop_watching:
        connections_.reset();
        engine_.reset(cluster_.now());
        break;
      case Order::flush:
        flush();
        break;
      case Order::release:
        stop_deadline_.after(3s, [this] { on_exit_(0); });
        lease_->release([this] { on_exit_(0); });
        break;
      case Order::exit_cleanly:
      case Order::exit_with_failure:
        on_exit_(command == Order::exit_cleanly ? 0 : 1);
        break;
    }
  }
}

void Service::start_watching() {
  const auto now = cluster_.now();
  if (commits_) {
    // A list that misses the first commit keeps the exporter unready for a whole interval.
    holding_first_commit_ = true;
    commits_->committer().hold_until(now.steady +
                                     std::clamp<metrics::Duration>(options_.commit_interval, 3s, 60s));
  }
  commits_ ? engine_.resume(commits_->committer(), now) : engine_.reset(now);
  if (commits_) archiver_.open();
  connections_.emplace(cluster_.client(), engine_.watches(), [this](metrics::WatchId watch) {
    return std::make_unique<EngineSink>(watches_, watch);
  });
  start_watches();
}

void Service::flush() {
  connections_.reset();
  const auto now = cluster_.now();
  engine_.pass(now);
  auto& committer = commits_->committer();
  committer.flush(now.steady);
  if (!committer.due(now.steady) && !committer.pending_since()) return run(machine_.on_flushed());
  commits_->schedule();
  stop_deadline_.after(4s, [this] {
    spdlog::warn("stopping without a last commit: the next start replays what it would have held");
    run(machine_.on_flushed());
  });
}

void Service::on_lease_change() {
  const auto& lease = lease_->lease();
  if (const auto& status = lease.error().empty() ? lease.holder() : lease.error();
      std::exchange(lease_logged_, status) != status) {
    if (!lease.error().empty()) {
      spdlog::warn("cannot use Lease {}, will retry: {}", cluster_.state_path(), status);
    } else if (!status.empty()) {
      spdlog::info("Lease {} is held by {}", cluster_.state_path(), status);
    }
  }
  const bool leads = leading();
  if (std::exchange(was_leading_, leads) != leads) {
    leads ? spdlog::info("leading") : spdlog::warn("no longer leading: serving no job series");
  }
  run(machine_.on_lease(leads, lease.held_by_another()));
}

void Service::on_commit_event(const metrics::CommitEvent& event) {
  auto& committer = commits_->committer();
  const auto now = cluster_.now();
  if (machine_.watching()) {
    if (engine_.on_commit_event(event, committer, now)) {
      connections_->stop_all();
      archiver_.open();
    }
    start_watches();
  }
  run(machine_.on_ledger(event.type, committer.trusted()));
  if (machine_.flushing() && !committer.due(now.steady)) run(machine_.on_flushed());
}

void Service::on_change() {
  // A watch must not be replaced from within its own call.
  if (engine_.states().has_watches_to_start()) starter_.after({}, [this] { start_watches(); });
  if (!commits_) return log_journal(engine_.ledger().take_journal());
  if (holding_first_commit_ && !engine_.starting()) {
    holding_first_commit_ = false;
    commits_->committer().hold_until({});
  }
  commits_->schedule();
}

void Service::start_watches() {
  if (!connections_) return;
  for (const auto watch : engine_.take_starts(cluster_.now())) connections_->start(watch);
}

void Service::tick() {
  // Just after the beat, so that the events which have gathered until then are read first.
  ticker_.at(kubeapi::next_beat(kubeapi::Clock::now()) + 1us, [this] { tick(); });
  shared_snapshot_.reset();
  // glibc keeps freed memory that lies below a live allocation unless it is asked for it.
  if (++ticks_ % (30s / kubeapi::beat_interval) == 0) ::malloc_trim(0);
  if (!connections_) return;
  engine_.await_book(archiver_.opening_since());
  engine_.tick(cluster_.now());
  if (ticks_ % (5min / kubeapi::beat_interval) == 0) log_lag(engine_.meter_lag(cluster_.now()));
  if (const auto stored = commits_ ? committed() : nullptr) {
    archiver_.schedule(*stored);
    history_lookup_.schedule();
    history_writer_.schedule();
  }
  on_change();
}

void Service::stop() {
  spdlog::info("stopping");
  run(machine_.stop());
}

bool Service::ready() {
  if (ready_) return true;
  // Until another is seen to hold the Lease, this process may be about to lead, and is no standby yet.
  if (!leading()) return ready_ = commits_->usable() && lease_->lease().held_by_another();
  const auto stored = committed();
  return ready_ = stored && engine_.caught_up(stored->cursors);
}

std::shared_ptr<const metrics::Committed> Service::committed() {
  if (commits_) return leading() ? commits_->committer().shown() : nullptr;
  return metrics::Committed::of({0, 0, cluster_.now().wall}, engine_.ledger().settled_state(), 0);
}

metrics::SelfReport Service::self_report() {
  metrics::SelfReport self;
  self.version = program_version();
  self.leader = leading();
  self.watches = engine_.watch_reports();
  if (self.leader && connections_) self.meter_lag = engine_.meter_lag(cluster_.now());
  self.events = watches_.events;
  self.invalid_objects = watches_.invalid_objects;
  self.api_requests = cluster_.client().requests();
  if (options_.history) self.history_writes = history_writer_.writes();
  self.history_dropped = engine_.ledger().state().outbox.dropped;
  self.process = read_process_stats();
  if (commits_) self.commits = commits_->commits();
  if (commits_ && self.leader) {
    self.ledger_bytes = commits_->committer().bytes();
    const auto at = cluster_.now().steady;
    self.pending_seconds =
        std::chrono::duration<double>(at - commits_->committer().pending_since().value_or(at)).count();
  }
  return self;
}

std::shared_ptr<const metrics::Snapshot> Service::snapshot() {
  auto stored = committed();
  if (shared_snapshot_ && stored && (!commits_ || shared_snapshot_->committed == stored))
    return shared_snapshot_;
  auto fresh = std::make_shared<metrics::Snapshot>();
  fresh->taken = cluster_.now().wall;
  fresh->options = options_.exposition;
  fresh->self = self_report();
  fresh->committed = std::move(stored);
  fresh->recent_sums = archiver_.recent_sums();
  if (leading() && connections_)
    fresh->live_jobs = engine_.live_jobs(options_.exposition.per_job == metrics::PerJob::all);
  if (connections_ && fresh->committed)
    fresh->surroundings = engine_.surroundings(fresh->committed->suspects);
  shared_snapshot_ = fresh->live_jobs.jobs.size() >= many_jobs ? fresh : nullptr;
  return fresh;
}

}  // namespace exporter
