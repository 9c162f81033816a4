#include "exporter/base/watches.hpp"

namespace exporter {
namespace {

using namespace std::chrono_literals;

kubeapi::WatchTarget target_of(const metrics::Feed& feed) {
  const auto& kind = *feed.kind;
  kubeapi::WatchTarget target{{},
                              std::string(kind.plural),
                              *feed.scope.only_namespace,
                              {.field_selector = std::string(feed.field_selector),
                               .lacks_bookmarks = kind.lacks_bookmarks,
                               .namespaced = kind.namespaced}};
  for (const auto version : kind.versions) target.api_versions.push_back(kind.api_version(version));
  // Other namespaces use up the history, while only the bookmark at a watch's end moves a quiet one's cursor.
  if (feed.has_cursor() && !feed.scope.only_namespace.empty()) target.options.longest_watch = 20s;
  // Evidence may have been left out of the rights on purpose.
  if (feed.is_evidence) target.options.after_refusals = 30s;
  return target;
}

std::set<std::string> api_versions_of(const std::vector<metrics::Feed>& feeds) {
  std::set<std::string> versions;
  for (const auto& feed : feeds) {
    for (const auto version : feed.kind->versions) versions.insert(feed.kind->api_version(version));
  }
  return versions;
}

}  // namespace

Watches::Watches(kubeapi::Client& client, const std::vector<metrics::Feed>& feeds, const MakeSink& make_sink)
    : client_(client), discovery_(client, api_versions_of(feeds), [this] {
        for (const auto& watch : watches_) {
          if (watch.driver) watch.driver->wake();
        }
      }) {
  for (metrics::FeedId feed = 0; feed < feeds.size(); ++feed) {
    watches_.push_back({target_of(feeds[feed]), make_sink(feed), nullptr});
  }
}

void Watches::stop_all() {
  for (auto& watch : watches_) watch.driver.reset();
}

void Watches::start(metrics::FeedId feed) {
  auto& watch = watches_[feed];
  watch.driver =
      std::make_unique<kubeapi::WatchDriver>(client_, discovery_, decoder_, watch.target, *watch.sink);
}

}  // namespace exporter
