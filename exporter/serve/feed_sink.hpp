#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kubeapi/watch/watch_machine.hpp"
#include "metrics/engine/tracker.hpp"
#include "metrics/exposition/snapshot.hpp"

namespace exporter {

/// What all feeds share.
struct FeedContext {
  metrics::Tracker& tracker;
  metrics::ReadOptions reading;
  std::function<metrics::Now()> now;
  /// Runs whenever the tracker may have changed.
  std::function<void()> on_change;

  metrics::PerKind events{};
  metrics::PerKind invalid_objects{};
};

/// Joins one watch to the tracker: reads each object into its small struct, and reports what cannot be read.
class FeedSink final : public kubeapi::WatchSink {
 public:
  FeedSink(FeedContext& context, metrics::FeedId id)
      : context_(context), tracker_(context.tracker), id_(id) {}

  [[nodiscard]] std::string first_version() const override { return tracker_.first_version(id_); }
  [[nodiscard]] std::optional<std::chrono::seconds> proof_interval() const override {
    return tracker_.proof_interval(id_, context_.now());
  }
  void list_began() override { tracker_.begin_list(id_, context_.now()); }
  void listed(const kubeapi::Item& item) override;
  std::string list_ended(const std::string& version, bool complete) override;
  void changed(const kubeapi::Event& event) override;
  void progressed(std::string_view version) override;
  void proved(kubeapi::Instant until) override { tracker_.note_proof(id_, until, context_.now()); }
  void opened() override { tracker_.board().note_opened(id_, context_.now()); }
  void interrupted() override { tracker_.board().note_interrupted(id_, context_.now()); }
  void found_absent() override { tracker_.note_absent(id_, context_.now()); }
  void resuming(const std::string& version) override { tracker_.board().note_backlog(id_, version); }
  void cursor_expired(std::string_view why) override;
  void health_changed(kubeapi::Health health, const std::string& error) override;

 private:
  [[nodiscard]] const metrics::Feed& feed() const { return tracker_.feeds()[id_]; }
  std::optional<metrics::Object> read(const kubeapi::Item& item);

  FeedContext& context_;
  metrics::Tracker& tracker_;
  metrics::FeedId id_;
};

}  // namespace exporter
