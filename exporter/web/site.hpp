#pragma once

#include <array>

#include "exporter/client/task_queue.hpp"
#include "exporter/web/http_server.hpp"
#include "exporter/web/query.hpp"
#include "metrics/engine/engine.hpp"
#include "metrics/exposition/snapshot.hpp"

namespace exporter {

inline constexpr std::string_view html_type = "text/html; charset=utf-8";

/// Leads from the page at `path` to `/`.
[[nodiscard]] std::string root_from(std::string_view path);

/// The leader's pages for people. They are made by tasks, which take turns with the counting.
class Site {
 public:
  using TakeSnapshot = std::function<std::shared_ptr<const metrics::Snapshot>()>;

  Site(Cluster& cluster, const ServeOptions& options, metrics::Engine& engine, TakeSnapshot take_snapshot);

  /// The content type of the page at `path`. Empty if there is no such page.
  [[nodiscard]] static std::string_view type_of(std::string_view path);
  void answer(const HttpServer::Request& request, const HttpServer::Reply& reply);

 private:
  /// In each queue. One more is refused.
  static constexpr std::size_t max_waiting = 16;

  [[nodiscard]] Page make(std::string_view path, const Query& query, Reader& reader);

  const ServeOptions& options_;
  metrics::Engine& engine_;
  TakeSnapshot take_snapshot_;
  /// A page that fetches nothing never waits for one that does, and a job's page never for a bill.
  std::array<TaskQueue, 3> queues_;
};

}  // namespace exporter
