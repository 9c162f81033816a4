#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kubeapi/watch/watch_driver.hpp"
#include "metrics/engine/feed.hpp"

namespace exporter {

/// Runs discovery, and a watch for each feed that has been started, for as long as it lives.
class Watches {
 public:
  using MakeSink = std::function<std::unique_ptr<kubeapi::WatchSink>(metrics::FeedId)>;

  Watches(kubeapi::Client& client, const std::vector<metrics::Feed>& feeds, const MakeSink& make_sink);

  /// Cancels any request of the feed, discards what it has buffered, and starts with a list.
  void start(metrics::FeedId feed);
  void stop_all();

 private:
  struct Watch {
    kubeapi::WatchTarget target;
    std::unique_ptr<kubeapi::WatchSink> sink;
    std::unique_ptr<kubeapi::WatchDriver> driver;
  };

  kubeapi::Client& client_;
  kubeapi::Decoder decoder_;
  kubeapi::Discovery discovery_;
  std::vector<Watch> watches_;
};

}  // namespace exporter
