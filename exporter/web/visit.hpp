#pragma once

#include "exporter/client/reader.hpp"
#include "exporter/render/html.hpp"
#include "exporter/web/query.hpp"
#include "metrics/engine/engine.hpp"
#include "metrics/exposition/snapshot.hpp"

/// What the pages have in common.
namespace exporter::site {

/// The URL names nothing that is known.
class NotFound : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One request for a page. Whatever points into `engine` is void after `reader` has fetched or paused.
struct Visit {
  const ServeOptions& options;
  metrics::Engine& engine;
  Reader& reader;
  std::shared_ptr<const metrics::Snapshot> snapshot;
  /// The parts of the path.
  std::vector<std::string> path;
  /// Leads from this page to `/`. Links are relative, so that they hold behind a proxy that adds a prefix.
  std::string root;
  Query query{};
  /// Why the page may be incomplete, as sentences.
  std::vector<std::string> warnings{};

  [[nodiscard]] metrics::Time now() const { return snapshot->taken; }
  [[nodiscard]] std::string url(std::string_view page, Query::Changes values = {}) const {
    return root + std::string(page) + Query().with(values);
  }
  [[nodiscard]] bool watches(const std::string& job_namespace) const {
    const auto& watched = options.selection.namespaces;
    return watched.empty() || std::ranges::count(watched, job_namespace) > 0;
  }
  /// This page with other values.
  [[nodiscard]] std::string url_with(Query::Changes changes) const;
  [[nodiscard]] html::Markup job_link(const metrics::Identity& job) const;
  [[nodiscard]] std::string node_url(const metrics::Symbol& node) const;
  /// Nothing for an empty name.
  [[nodiscard]] html::Markup node_link(const metrics::Symbol& node) const;
  /// `kubectl training` with `arguments`, and with the flags by which it finds this ledger, and reads objects
  /// as the server does.
  [[nodiscard]] html::Markup command(std::string_view arguments) const;
  /// For an empty list, which is only certain if everything can be seen.
  [[nodiscard]] html::Markup none() const;
  /// A column that the query's `sort` can name by `key`, on a page that takes one.
  [[nodiscard]] html::Column sortable(std::string title, const std::string& key,
                                      bool is_figure = false) const;
  /// The links to the pages before and after the query's.
  [[nodiscard]] html::Markup pager(std::size_t total, std::size_t page_size) const;
};

inline constexpr std::size_t max_pages = 500;

struct Content {
  std::string title;
  html::Markup body;
};

[[nodiscard]] Content overview_page(Visit& visit);
[[nodiscard]] Content jobs_page(Visit& visit);
[[nodiscard]] Content job_page(Visit& visit);
[[nodiscard]] Content nodes_page(Visit& visit);
[[nodiscard]] Content node_page(Visit& visit);
[[nodiscard]] Content usage_page(Visit& visit);
/// The body is CSV.
[[nodiscard]] Content usage_csv(Visit& visit);

/// The document around a page. `section` is the first part of its path, and `status` stands beside the
/// navigation.
[[nodiscard]] std::string framed(const Content& content, const std::string& root, std::string_view section,
                                 const html::Markup& status, std::string_view reload_seconds = {});

}  // namespace exporter::site
