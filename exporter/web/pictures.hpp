#pragma once

#include <array>

#include "exporter/render/svg.hpp"
#include "exporter/web/visit.hpp"

/// The pictures of the whole cluster.
namespace exporter::site {

/// The uses of accelerators, in devices, with the colours that they have on every page.
[[nodiscard]] std::array<html::Segment, 4> use_segments(const metrics::Per<metrics::Use, double>& devices);
/// A bar for each model.
[[nodiscard]] html::Markup accelerators_now(const Visit& visit);
/// A bar for each of the namespaces that have held most.
[[nodiscard]] html::Markup hours_this_month(const Visit& visit);

}  // namespace exporter::site
