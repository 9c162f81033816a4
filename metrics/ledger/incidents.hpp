#pragma once

#include <chrono>
#include <vector>

#include "metrics/ledger/records.hpp"

namespace metrics {

inline constexpr std::chrono::hours incident_lifetime{1};
inline constexpr std::size_t max_incidents = 1'000;
inline constexpr std::size_t max_incident_bytes = std::size_t{160} * 1024;

/// `incidents` and one more, oldest first. Past the limits, the namespace that has the most loses its oldest.
[[nodiscard]] std::vector<Incident> with_incident(std::vector<Incident> incidents, Incident incident);

/// What an incident adds to its job's history.
[[nodiscard]] JobSummary update_of(const Incident& incident);
/// `entry` with an incident, which says nothing of what became of the job afterwards.
[[nodiscard]] JobSummary with_incident(JobSummary entry, const Incident& incident);
[[nodiscard]] Incident incident_of(const Identity& job, IncidentType type, PodFailure failure);

}  // namespace metrics
