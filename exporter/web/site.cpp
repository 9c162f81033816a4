#include "exporter/web/site.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <sstream>

#include "exporter/gather/bill_query.hpp"
#include "exporter/options/checks.hpp"
#include "exporter/web/health.hpp"
#include "json/timestamp.hpp"

namespace exporter {
namespace {

using namespace site;

/// An index into the site's queues.
enum class Work : std::uint8_t { in_memory, of_a_namespace, bill };

struct Route {
  std::string_view section;
  /// With the section, and the names that follow it.
  std::size_t parts = 1;
  Work work = Work::in_memory;
  Content (*make)(Visit&) = nullptr;
  std::vector<std::string_view> keys{"refresh"};
  std::string_view type = html_type;
};

std::vector<std::string> parts_of(std::string_view path) {
  std::vector<std::string> parts;
  std::istringstream input(std::string(path.substr(std::min<std::size_t>(path.size(), 1))));
  for (std::string part; std::getline(input, part, '/');) parts.push_back(std::move(part));
  return parts;
}

/// Null if there is none. A name has nothing in it that could lead elsewhere as part of another path.
const Route* route_of(std::string_view path) {
  static const std::vector<Route> routes{
      {"", 0, Work::in_memory, overview_page},
      {"jobs",
       1,
       Work::in_memory,
       jobs_page,
       {"q", "namespace", "user", "state", "node", "sort", "page", "refresh"}},
      {"jobs", 3, Work::of_a_namespace, job_page},
      {"nodes", 1, Work::in_memory, nodes_page, {"q", "sort", "page", "refresh"}},
      {"nodes", 2, Work::in_memory, node_page},
      {"usage",
       1,
       Work::bill,
       usage_page,
       {"from", "to", "by", "namespace", "user", "selector", "sort", "page", "refresh"}},
      {"usage.csv",
       1,
       Work::bill,
       usage_csv,
       {"from", "to", "by", "namespace", "user", "selector"},
       "text/csv; charset=utf-8"}};
  const auto parts = parts_of(path);
  if (!path.starts_with('/') ||
      !std::ranges::all_of(parts, [](const auto& part) { return flags::is_made_of(part, "-_.", 253); }))
    return nullptr;
  const auto found = std::ranges::find_if(routes, [&](const Route& route) {
    return route.parts == parts.size() && (parts.empty() || parts.front() == route.section);
  });
  return found == routes.end() ? nullptr : &*found;
}

Page error_page(unsigned status, const char* title, std::string_view cause, std::string_view path) {
  const auto root = root_from(path);
  const auto parts = parts_of(path);
  const auto* section =
      parts.empty() ? nullptr : route_of('/' + parts.front().substr(0, parts.front().find('.')));
  auto back = html::link(root, "Overview");
  if (section != nullptr)
    back += html::link(root + std::string(section->section), fmt::format("All {}", section->section));
  const Content content{title, html::element("p", cause, "warning") + html::element("nav", back, "choices")};
  return {status, html_type,
          whole(framed(content, root, section != nullptr ? section->section : "none", {}))};
}

Page bad_query(const UsageError& error, std::string_view path) {
  return error_page(400, "This query makes no sense", error.what(), path);
}

html::Markup status_line(const Visit& visit) {
  const bool reloads = !visit.query["refresh"].empty();
  return html::element("span", "Leader", "good") +
         html::text(fmt::format(" · as of {} · ", json::time_text(visit.now()))) +
         html::link(visit.url_with({{"refresh", reloads ? "" : "30"}}),
                    reloads ? "stop reloading" : "keep reloading");
}

}  // namespace

std::string root_from(std::string_view path) {
  std::string root;
  for (auto slashes = std::ranges::count(path, '/'); slashes > 1; --slashes) root += "../";
  return root.empty() ? "./" : root;
}

Site::Site(Cluster& cluster, const ServeOptions& options, metrics::Engine& engine, TakeSnapshot take_snapshot)
    : options_(options),
      engine_(engine),
      take_snapshot_(std::move(take_snapshot)),
      queues_{TaskQueue(cluster), TaskQueue(cluster), TaskQueue(cluster)} {
  try {
    if (!options.prices.empty()) static_cast<void>(prices_in(options.prices));
  } catch (const UsageError& error) {
    spdlog::error("--prices: {}. Counting goes on, and /usage has no costs until the file is mended",
                  error.what());
  }
}

std::string_view Site::type_of(std::string_view path) {
  const auto* route = route_of(path);
  return route != nullptr ? route->type : "";
}

void Site::answer(const HttpServer::Request& request, const HttpServer::Reply& reply) {
  const auto path = request.path();
  const auto* route = route_of(path);
  if (route == nullptr)
    return reply(error_page(
        404, "Not found", "The routes are /, /jobs, /nodes, /usage, /metrics, /healthz and /readyz.", path));
  try {
    Query query(std::string_view(request.target).substr(std::min(path.size() + 1, request.target.size())),
                route->keys);
    // A list of one namespace's jobs has to fetch that history.
    const bool fetches = route->work == Work::in_memory && !query["namespace"].empty();
    auto& queue = queues_.at(static_cast<std::size_t>(fetches ? Work::of_a_namespace : route->work));
    if (queue.size() >= max_waiting)
      return reply(error_page(503, "Too busy", "Too many pages are being made. Load this one again.", path));
    queue.push([this, own = std::string(path), query = std::move(query), reply](Reader& reader) {
      reply(make(own, query, reader));
    });
  } catch (const UsageError& error) {
    reply(bad_query(error, path));
  }
}

Page Site::make(std::string_view path, const Query& query, Reader& reader) {
  const auto& route = *route_of(path);
  try {
    Visit visit{options_, engine_, reader, take_snapshot_(), parts_of(path), root_from(path), query};
    const auto reload = visit.query["refresh"];
    if (!reload.empty() && visit.query.number("refresh", 86'400) < 5)
      flags::reject("refresh", reload, "five seconds or more");
    visit.warnings = blind_spots(visit);
    reader.pause();
    auto content = route.make(visit);
    if (route.type != html_type)
      return {.content_type = route.type, .body = whole(std::move(content.body.html))};
    html::Markup warnings;
    for (const auto& warning : visit.warnings) warnings += html::element("p", warning);
    content.body = (visit.warnings.empty() ? html::Markup() : html::element("div", warnings, "warning")) +
                   content.body + scope_note(visit);
    return {.content_type = html_type,
            .body = whole(framed(content, visit.root, route.section, status_line(visit), reload))};
  } catch (const UsageError& error) {
    return bad_query(error, path);
  } catch (const NotFound& error) {
    return error_page(404, "Not found", error.what(), path);
  } catch (const std::exception& error) {
    return error_page(503, "This page cannot be made now", error.what(), path);
  }
}

}  // namespace exporter
