#include "exporter/web/visit.hpp"

#include <fmt/core.h>

#include "exporter/render/text.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter::site {

using html::element;
using html::link;
using html::Markup;
using html::tag;

std::string Visit::url_with(Query::Changes changes) const {
  return root + joined(path, "/") + query.with(changes);
}

Markup Visit::job_link(const metrics::Identity& job) const {
  return link(fmt::format("{}jobs/{}/{}", root, kubeapi::url_encode(*job.job_namespace), job.uid.str()),
              job.name.empty() ? job.uid.str() : job.name);
}

std::string Visit::node_url(const metrics::Symbol& node) const {
  return root + "nodes/" + kubeapi::url_encode(*node);
}

Markup Visit::node_link(const metrics::Symbol& node) const {
  return node.empty() ? Markup() : link(node_url(node), *node);
}

Markup Visit::command(std::string_view arguments) const {
  auto text = std::string("kubectl training ").append(arguments);
  const auto& cluster = reader.cluster();
  if (!options.read_only && cluster.state_namespace() != program_name)
    text += " --state-namespace=" + shell_word(cluster.state_namespace());
  if (!options.read_only && cluster.state_name() != program_name)
    text += " --state-name=" + shell_word(cluster.state_name());
  for (const auto& [flag, value] : options.reading_flags)
    text += fmt::format(" {}={}", flag, shell_word(value));
  return element("code", text);
}

Markup Visit::none() const {
  return element("p", warnings.empty() ? "None." : "Not known: none is among what can be seen.", "dim");
}

html::Column Visit::sortable(std::string title, const std::string& key, bool is_figure) const {
  if (!query.takes("sort")) return {.title = std::move(title), .is_figure = is_figure};
  const auto sort = query["sort"];
  const auto reverse = '-' + key;
  // Figures are first shown from the largest.
  const bool goes_down = sort == key || (is_figure && sort != reverse);
  return {std::move(title), url_with({{"sort", goes_down ? reverse : key}, {"page", ""}}),
          sort == key       ? "ascending"
          : sort == reverse ? "descending"
                            : "",
          is_figure};
}

Markup Visit::pager(std::size_t total, std::size_t page_size) const {
  const auto page = query.number("page", max_pages);
  const auto pages = std::max<std::size_t>((total + page_size - 1) / page_size, 1);
  if (pages == 1 && page == 1) return {};
  const auto step = [&](std::size_t to, const char* relation, const char* words) {
    return tag("a", {{"href", url_with({{"page", to == 1 ? "" : std::to_string(to)}})}, {"rel", relation}},
               html::text(words));
  };
  auto links = page > 1 ? step(std::min(page - 1, pages), "prev", "Previous") : Markup();
  links += element("span", fmt::format("Page {} of {}", page, pages), "dim");
  if (page < std::min(pages, max_pages)) links += step(page + 1, "next", "Next");
  return tag("nav", {{"class", "choices"}, {"aria-label", "Pages"}}, links);
}

std::string framed(const Content& content, const std::string& root, std::string_view section,
                   const Markup& status, std::string_view reload_seconds) {
  Markup places;
  for (const auto& [page, title] :
       {std::pair{"", "Overview"}, {"jobs", "Jobs"}, {"nodes", "Nodes"}, {"usage", "Usage"}})
    places +=
        tag("a", {{"href", root + page}, {"aria-current", section == page ? "page" : ""}}, html::text(title));
  const auto header =
      element("div", element("b", "Training jobs") + element("nav", places) + element("small", status));
  const auto footer = html::text(fmt::format("{} {} · ", program_name, program_version())) +
                      link(root + "metrics", "metrics");
  return html::document(fmt::format("{} · {}", content.title, program_name),
                        link("#main", "Skip to the content", "skip") + element("header", header) +
                            tag("main", {{"id", "main"}}, element("h1", content.title) + content.body) +
                            element("footer", footer),
                        reload_seconds);
}

}  // namespace exporter::site
