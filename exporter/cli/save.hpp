#pragma once

#include <string>

#include "exporter/gather/cluster_snapshot.hpp"

namespace exporter {

/// Writes the objects that the verdicts on the jobs and orphans rest on, as a file that gives the same
/// verdicts.
void save(const std::string& path, const Findings& findings);

/// The JSON of one job's objects, with only the fields that a verdict can rest on. No message quotes an
/// environment variable, argument or annotation of any of the objects, or a program's log.
[[nodiscard]] std::vector<std::string> redacted(const std::vector<const SourceText*>& objects);

}  // namespace exporter
