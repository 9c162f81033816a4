// The pages of all nodes, and of one.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "exporter/render/text.hpp"
#include "exporter/web/job_list.hpp"
#include "exporter/web/node_table.hpp"
#include "exporter/web/pictures.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::text;
using metrics::NodeUses;
using metrics::Use;

constexpr std::size_t nodes_on_a_map = 1'000;
/// A larger map has no room for the names, which are then the tiles' titles.
constexpr std::size_t nodes_with_names = 120;
constexpr std::size_t rows_of_nodes = 200;
constexpr std::size_t jobs_in_a_row = 3;
constexpr std::size_t jobs_of_a_node = 50;

double devices_of(const NodeUses& node) {
  return std::reduce(node.devices.values.begin(), node.devices.values.end());
}

std::string uses_text(const NodeUses& node) {
  const auto& devices = node.devices;
  return fmt::format("Of {:.3g}: {:.3g} in jobs, {:.3g} other, {:.3g} down, {:.3g} idle", devices_of(node),
                     devices[Use::jobs], devices[Use::other], devices[Use::down], devices[Use::idle]);
}

Markup tile(const Visit& visit, const NodeUses& node, const NodeLines& lines) {
  auto segments = use_segments(node.devices);
  for (auto& segment : segments) segment.title.clear();
  const auto line = lines.find(node.node);
  const bool unwell = line != lines.end() && line->second.is_unwell();
  const auto title =
      fmt::format("{}{}. {}", *node.node, unwell ? " is " + line->second.status() : "", uses_text(node));
  return html::tag("a",
                   {{"href", visit.node_url(node.node)}, {"title", title}, {"class", unwell ? "bad" : ""}},
                   html::strip(segments, devices_of(node)) + element("span", *node.node));
}

/// By model, and within that those with devices down first, and then the fullest.
Markup node_map(Visit& visit, const NodeLines& lines) {
  auto nodes = visit.engine.node_uses();
  visit.reader.pause();
  std::erase_if(nodes, [part = visit.query["q"]](const NodeUses& node) {
    return node.node->find(part) == std::string::npos;
  });
  std::ranges::sort(nodes, {}, [](const NodeUses& node) {
    return std::tuple(std::string_view(*node.model), -node.devices[Use::down], node.devices[Use::idle],
                      std::string_view(*node.node));
  });
  const auto first = std::min(nodes.size(), (visit.query.number("page", max_pages) - 1) * nodes_on_a_map);
  const auto shown = std::span(nodes).subspan(first, std::min(nodes.size() - first, nodes_on_a_map));
  Markup map;
  for (auto begin = shown.begin(); begin != shown.end();) {
    const auto model = begin->model;
    Markup tiles;
    for (; begin != shown.end() && begin->model == model; ++begin) tiles += tile(visit, *begin, lines);
    const auto count = std::ranges::count(nodes, model, &NodeUses::model);
    map += element("h2", text(model.empty() ? "Unknown model" : *model) +
                             element("span", fmt::format(" · {} node{}", count, count == 1 ? "" : "s"))) +
           element("div", tiles, nodes.size() > nodes_with_names ? "map dense" : "map");
  }
  return map + visit.pager(nodes.size(), nodes_on_a_map);
}

bool sees_nodes(const Visit& visit) {
  const auto& self = visit.snapshot->self;
  return self && std::ranges::any_of(self->watches, [](const auto& watch) {
           return *watch.scope.kind == metrics::node_id && watch.status == metrics::WatchStatus::ok;
         });
}

Markup blind_note(const Visit& visit) {
  return sees_nodes(visit) ? Markup()
                           : element("p", "Faults are not known, since Nodes cannot be watched.", "bad");
}

Markup status_of(const NodeLine& line) {
  return element("b", line.status(), line.is_unwell() ? "bad" : "pending");
}

}  // namespace

NodeLines node_lines(const Visit& visit) {
  return exporter::node_lines(visit.engine.inventory(), &visit.engine.ledger().state().nodes, visit.now());
}

Markup node_table(const Visit& visit, const NodeLines& lines, std::size_t most) {
  const auto sort = visit.query.sort({"node", "stalled", "jobs"}, {.key = "jobs", .reverse = true});
  const auto& key = sort.key;
  if (lines.empty()) return sees_nodes(visit) ? visit.none() : blind_note(visit);
  std::vector<const NodeLines::value_type*> sorted;
  for (const auto& line : lines) sorted.push_back(&line);
  const auto rank = [&](const NodeLines::value_type* line) {
    return std::pair(key == "jobs"      ? line->second.jobs.size()
                     : key == "stalled" ? line->second.stalled
                                        : 0,
                     std::string_view(key == "node" ? line->first->c_str() : ""));
  };
  std::ranges::stable_sort(sorted, [&](const auto* a, const auto* b) {
    return sort.reverse ? rank(b) < rank(a) : rank(a) < rank(b);
  });
  std::vector<html::Cells> rows;
  for (const auto* entry : std::span(sorted).first(std::min(sorted.size(), most))) {
    const auto& [node, line] = *entry;
    rows.push_back({element("b", visit.node_link(node)), status_of(line), text(joined(line.evidence, "; ")),
                    text(metrics::hours_text(line.stalled, 1)), text(first_few(line.jobs, jobs_in_a_row))});
  }
  return html::table({visit.sortable("Node", "node"),
                      {"Status"},
                      {"Evidence"},
                      visit.sortable("Hours lost", "stalled", true),
                      {"Latest jobs"}},
                     rows) +
         blind_note(visit);
}

Content nodes_page(Visit& visit) {
  auto lines = node_lines(visit);
  std::erase_if(lines, [part = visit.query["q"]](const auto& line) {
    return line.first->find(part) == std::string::npos;
  });
  auto body = html::form(visit.url("nodes"), {{"q", "Name contains", visit.query["q"]}}) +
              element("h2", "Nodes to take out") + node_table(visit, lines, rows_of_nodes);
  if (lines.size() > rows_of_nodes)
    body +=
        element("p", fmt::format("Search by name for the other {}.", lines.size() - rows_of_nodes), "dim");
  body += visit.command("nodes") + accelerators_now(visit);
  visit.reader.pause();
  return {"Nodes", body + node_map(visit, lines)};
}

Content node_page(Visit& visit) {
  const metrics::Symbol name = visit.path.at(1);
  FirstJobs jobs(jobs_of_a_node, {}, visit.now());
  each_job(visit, {.node = name}, [&](metrics::JobSummary job) { jobs.add(std::move(job)); });
  const auto lines = node_lines(visit);
  const auto line = lines.find(name);
  const auto* node = visit.engine.inventory().node_index().find(name);
  if (node == nullptr && line == lines.end() && jobs.total() == 0)
    throw NotFound(
        fmt::format(fmt::runtime(sees_nodes(visit) ? "There is no node {}."
                                                   : "Nothing is known of {}, and Nodes cannot be watched."),
                    *name));

  auto body = blind_note(visit);
  if (sees_nodes(visit) && (node == nullptr || node->gone))
    body += element("p", "This Node no longer exists.");
  if (node != nullptr && node->cordoned) body += element("p", "It is cordoned, so it gets no new pods.");
  for (const auto& uses : visit.engine.node_uses()) {
    if (uses.node != name) continue;
    body += html::bar(element("b", uses.model.empty() ? "Unknown model" : *uses.model),
                      use_segments(uses.devices), devices_of(uses), text(uses_text(uses))) +
            html::legend(use_segments({}));
  }
  body += element("h2", "Evidence against it");
  if (line == lines.end()) {
    body += element("p", "It is no suspect" + std::string(node != nullptr ? ", and reports no fault." : "."),
                    "dim");
  } else {
    Markup items;
    for (const auto& one : line->second.evidence) items += element("li", one);
    if (line->second.stalled > 0)
      items += element("li", metrics::hours_text(line->second.stalled, 1) +
                                 " accelerator-hours stood still after failures on it");
    if (!line->second.jobs.empty())
      items += element("li", "the latest jobs that it has hit: " + joined(line->second.jobs, ", "));
    body += element("p", status_of(line->second)) + element("ul", items);
    if (node != nullptr && !node->fault->message.empty()) body += html::quotation(node->fault->message);
    if (line->second.is_unwell() && node != nullptr && !node->cordoned)
      body +=
          element("p", "To keep new pods off it:") + element("code", "kubectl cordon " + shell_word(*name));
  }
  body += element("h2", "Its jobs") + job_table(visit, jobs.sorted());
  if (jobs.total() > jobs_of_a_node)
    body +=
        element("p", html::link(visit.url("jobs", {{"node", *name}}), fmt::format("All {}", jobs.total())));
  return {"Node " + *name, body + element("p", "For those that failed there earlier:") +
                               visit.command("inspect --history -A --node=" + shell_word(*name))};
}

}  // namespace exporter::site
