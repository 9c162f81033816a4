#pragma once

#include "exporter/web/visit.hpp"

/// What the pages say of the exporter itself.
namespace exporter::site {

/// The faults that make any page doubtful, as sentences.
[[nodiscard]] std::vector<std::string> blind_spots(const Visit& visit);
/// What is out of sight on purpose, or only makes answers less exact.
[[nodiscard]] html::Markup scope_note(const Visit& visit);
/// The ledger and the watches.
[[nodiscard]] html::Markup health(const Visit& visit);

}  // namespace exporter::site
