#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "exporter/gather/note.hpp"
#include "exporter/gather/timeline_events.hpp"
#include "exporter/options/options.hpp"
#include "json/node.hpp"
#include "metrics/cluster/jobless.hpp"
#include "metrics/cluster/queue_order.hpp"
#include "metrics/engine/watch_state.hpp"
#include "metrics/store/format.hpp"

namespace exporter {

/// An object as it came, secrets included.
struct SourceText {
  const metrics::KindSpec* kind;
  std::string json;
};

/// The verdicts on a snapshot.
struct Findings {
  metrics::Time now;
  /// On the heap, since it points into itself.
  std::unique_ptr<metrics::Inventory> inventory;
  /// The live jobs and workloads, worst first, and then those that are only in a history or the ledger.
  std::vector<metrics::JobSummary> jobs{};
  std::vector<metrics::Orphan> orphans{};
  std::vector<Note> notes{};
  /// Nothing without a ledger.
  std::optional<metrics::NodeBook> node_book{};
  /// Only for `explain` and --save.
  std::vector<TimelineEvent> events{};
  /// Only for --save: each object, under its own UID or that of the object that it is about.
  std::multimap<metrics::Uid, SourceText> sources{};
  /// Only for --save: the objects that give a place in each queue.
  std::map<metrics::Symbol, std::set<metrics::Uid>> queue_members{};
  /// The kinds of which no object was overlooked.
  std::vector<const metrics::KindSpec*> known_kinds{};
  /// Where the objects came from, for people.
  std::string source = "the input";
  /// When the objects were as they are shown. For files, that is their latest timestamp.
  metrics::Time as_of = now;
  /// Jobs or entries of a history may exist that the reader was not shown.
  bool is_partial = false;
  /// The histories that were read have nothing from before this.
  metrics::Stamp history_since{};
  /// The namespaces whose histories have dropped entries for lack of room, with the time of the latest.
  std::map<metrics::Symbol, metrics::Stamp> full_histories{};
  std::map<metrics::WorkloadKey, metrics::WorkloadView> workloads{};
  /// Only for a story: the latest earlier job of the same name that failed.
  std::optional<metrics::JobSummary> failed_namesake{};

  /// An empty view for a job that is gone.
  [[nodiscard]] metrics::JobView view_of(const metrics::JobSummary& summary) const {
    static const metrics::Job none;
    if (summary.report && summary.is_workload)
      return workloads.at({summary.job.uid, summary.job.job_namespace}).view;
    return summary.report ? inventory->view(*inventory->find(summary.job.uid)) : metrics::JobView{none};
  }
};

/// The objects that the command line has been shown.
class ClusterSnapshot {
 public:
  using ObjectFilter = std::function<bool(const metrics::Object&, json::Node)>;
  using EntryFilter = std::function<bool(const metrics::JobSummary&)>;

  ClusterSnapshot(const Options& options, bool keeps_sources);

  /// From now on, other objects are dropped as they come.
  void keep_only(ObjectFilter filter) { keeps_object_ = std::move(filter); }
  /// The same for the entries of histories, but for those of jobs that the snapshot has already.
  void keep_only_entries(EntryFilter filter) { keeps_entry_ = std::move(filter); }

  /// Takes one object, a list, or a watch event from a file. Throws `json::Error`.
  void add_document(json::Node document);
  /// A later object of the same name replaces an earlier one. Throws `json::Error`.
  void add(const metrics::KindSpec& kind, json::Node object, bool deleted = false);
  /// From the live cluster, an empty list is evidence too, and a missing one is known as such.
  void note_listed(const metrics::Scope& scope, metrics::WatchStatus status);
  /// A ledger remembers what pods that are gone had shown. One that cannot be read is left out.
  void add_ledger(std::string_view bytes);
  void add_ledger(metrics::LedgerState ledger);
  void add_history(std::string_view file, const metrics::Symbol& job_namespace);
  /// The server's own, in place of a list.
  void add_nodes(metrics::NodeIndex nodes) { nodes_ = std::move(nodes); }
  /// `what` is what kubectl calls it. `hides_jobs` is false for evidence.
  void note_refused(const std::string& what, bool hides_jobs);
  void add_note(About about, std::string text) { notes_.push_back({about, std::move(text)}); }

  [[nodiscard]] bool has_jobs() const;
  /// With `with_a_past`, only of the jobs and workloads of which a history may know more than the cluster
  /// does.
  [[nodiscard]] std::set<std::string> namespaces_with_jobs(bool with_a_past) const;
  template <class Type>
  [[nodiscard]] std::vector<const Type*> all_of_type() const {
    std::vector<const Type*> found;
    for (const auto& entry : objects_) {
      if (const auto* one = std::get_if<Type>(&entry.second.object)) found.push_back(one);
    }
    return found;
  }
  [[nodiscard]] Findings conclude(metrics::Time now) &&;

 private:
  using Key = std::tuple<metrics::Kind, metrics::Symbol, std::string>;
  struct Entry {
    metrics::Object object;
    std::vector<TimelineEvent> events{};
    std::string source{};
  };

  void add_any(json::Node object, std::string_view implied_kind, bool deleted);
  [[nodiscard]] bool is_counted(const metrics::Kind& kind) const;
  [[nodiscard]] bool knows(const metrics::Kind& kind, const metrics::Symbol& job_namespace) const;
  [[nodiscard]] bool would_show_job_of(const metrics::Pod& pod, bool has_jobs) const;
  [[nodiscard]] bool knows_pods_of(const metrics::SeriesKey& job) const;
  [[nodiscard]] metrics::JobSummary judge(const metrics::Inventory::JobEntry& entry,
                                          metrics::Inventory& inventory, const metrics::QueueOrder& order,
                                          metrics::Time now) const;
  void judge_workloads(Findings& findings, const metrics::QueueOrder& order) const;
  void add_past_jobs(Findings& findings);
  void add_entry(const metrics::JobSummary& entry);
  void write_notes(Findings& findings);
  void hand_over_evidence(Findings& findings);

  const Options& options_;
  bool keeps_sources_;
  metrics::ReadOptions reading_;
  ObjectFilter keeps_object_;
  EntryFilter keeps_entry_;
  std::map<Key, Entry> objects_;
  /// Of the jobs and workloads among them.
  std::set<metrics::Uid> live_uids_;
  metrics::NodeIndex nodes_;
  /// The first `hiding_jobs_` are no mere evidence.
  std::vector<std::string> refused_;
  std::ptrdiff_t hiding_jobs_ = 0;
  metrics::Stamp history_since_;
  std::map<metrics::Symbol, metrics::Stamp> full_histories_;
  std::set<metrics::Kind> seen_kinds_;
  std::set<metrics::Scope> unlisted_;
  std::set<metrics::Kind> absent_;
  std::optional<metrics::LedgerState> ledger_;
  std::map<std::pair<metrics::Symbol, metrics::Uid>, metrics::JobSummary> history_;
  bool live_ = false;
  /// The latest timestamp in the files, which is about when they were saved.
  metrics::Stamp saved_at_;
  std::map<std::string, std::size_t> skipped_;
  /// How often each name has come without a UID.
  std::map<Key, std::size_t> manifests_;
  std::vector<Note> notes_;
};

}  // namespace exporter
