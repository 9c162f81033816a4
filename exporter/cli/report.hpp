#pragma once

#include "exporter/base/options.hpp"

namespace exporter {

/// Runs the `report` command, and returns its exit status.
int report(const Options& options);

}  // namespace exporter
