// Gathers all jobs from the cluster.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "exporter/gather/gather.hpp"
#include "exporter/gather/lists.hpp"

namespace exporter {

Findings conclude_live(ClusterSnapshot snapshot, Reader& reader, const Options& options) {
  const auto& namespaces = options.selection.namespaces;
  for (const auto& name : snapshot.has_jobs() ? std::vector<std::string>() : namespaces) {
    if (reader.get("/api/v1/namespaces/" + name).status == 404)
      snapshot.add_note(About::input, fmt::format("namespace {} does not exist", name));
  }
  auto findings = std::move(snapshot).conclude(reader.cluster().now().wall);
  findings.source =
      namespaces.empty() ? "the cluster" : fmt::format("namespace {}", fmt::join(namespaces, ", "));
  return findings;
}

Findings gather_from_cluster(Options options, const Request& request) {
  const auto reader = Reader::connect(options);
  auto& namespaces = options.selection.namespaces;
  const bool unscoped = namespaces.empty() && !request.all_namespaces;
  const auto own = reader->cluster().default_namespace();
  if (unscoped && request.own_namespace) namespaces = {own};
  std::optional<ClusterSnapshot> snapshot;
  const auto list = [&] {
    return add_lists(snapshot.emplace(options, request.sources), *reader, plan_watches(options.selection));
  };
  auto listed = list();
  if (!listed.any && !listed.refusal.empty() && unscoped && namespaces.empty()) {
    namespaces = {own};
    listed = list();
    snapshot->note_refused("other namespaces than " + own, true);
  }
  if (!listed.any && !listed.refusal.empty()) {
    throw std::runtime_error(fmt::format(
        "no job kind may be listed; if your rights are per namespace, set --namespaces. {}", listed.refusal));
  }

  add_stored_ledger(*snapshot, *reader, options);
  if (request.histories == Request::Histories::of_live_jobs) {
    // A job that was restored from a backup has another UID than its entry.
    std::set<std::string> names;
    for (const auto* job : snapshot->all_of_type<metrics::Job>()) names.insert(job->name);
    snapshot->keep_only_entries([names = std::move(names)](const auto& entry) {
      return entry.failure && names.contains(entry.job.name);
    });
    add_histories(*snapshot, *reader, snapshot->namespaces_with_jobs(true));
  } else if (request.histories == Request::Histories::all) {
    snapshot->keep_only_entries(request.wants_entry);
    namespaces.empty() ? add_all_histories(*snapshot, *reader)
                       : add_histories(*snapshot, *reader, {namespaces.begin(), namespaces.end()});
  }
  return conclude_live(std::move(*snapshot), *reader, options);
}

}  // namespace exporter
