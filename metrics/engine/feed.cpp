#include "metrics/engine/feed.hpp"

#include <algorithm>
#include <set>

namespace metrics {
namespace {

bool is_counted(const KindSpec* kind, const Selection& selection) {
  return kind != nullptr && kind->role == KindRole::job &&
         std::ranges::count(selection.families, kind->family) > 0;
}

/// The feed of one kind, for all namespaces.
std::optional<Feed> feed_of(const KindSpec& kind, const Selection& selection) {
  Feed feed{&kind, {kind.id}};
  if (selection.all_events) feed.field_selector = {};
  const bool needed_as_child = is_counted(find_kind(kind.child_of), selection);
  feed.counts_jobs = is_counted(&kind, selection);
  feed.counts_children = needed_as_child && kind.counts_restarts;
  if (feed.counts_jobs && kind.counts_restarts) feed.scope.purpose = feed.counts_children ? "both" : "jobs";
  if (feed.counts()) return feed;
  if (!selection.pods || (*kind.id == namespace_id && !selection.namespace_labels)) return std::nullopt;
  if (needed_as_child || feed.watches_pods()) return feed;
  feed.is_evidence = kind.role == KindRole::evidence || kind.always_evidence;
  return feed.is_evidence ? std::optional(feed) : std::nullopt;
}

}  // namespace

Object Feed::admit(Object object) const {
  if (!counts_jobs && std::holds_alternative<Job>(object)) return Unrelated{uid_of(object)};
  return object;
}

std::vector<Feed> plan_feeds(const Selection& selection) {
  std::set<std::string> namespaces(selection.namespaces.begin(), selection.namespaces.end());
  if (namespaces.empty()) namespaces.emplace();
  std::vector<Feed> feeds;
  for (const auto& kind : kind_specs()) {
    const auto feed = feed_of(kind, selection);
    if (!feed) continue;
    for (const auto& one : kind.namespaced ? namespaces : std::set<std::string>{""})
      feeds.emplace_back(*feed).scope.only_namespace = one;
  }
  return feeds;
}

std::string describe(const Feed& feed) {
  auto text = *feed.scope.kind;
  if (!feed.scope.only_namespace.empty()) text += " in " + *feed.scope.only_namespace;
  return text;
}

}  // namespace metrics
