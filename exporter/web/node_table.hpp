#pragma once

#include "exporter/story/node_lines.hpp"
#include "exporter/web/visit.hpp"

namespace exporter::site {

/// The lines of `nodes`, by the server's own ledger and Nodes.
[[nodiscard]] NodeLines node_lines(const Visit& visit);
/// The first `most` of `lines`, in the query's order, or else those with most jobs first.
[[nodiscard]] html::Markup node_table(const Visit& visit, const NodeLines& lines, std::size_t most);

}  // namespace exporter::site
