#include "metrics/ledger/incidents.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "metrics/ledger/history.hpp"

namespace metrics {
namespace {

/// At least what it takes in the ledger.
std::size_t incident_bytes(const Incident& one) {
  constexpr std::size_t numbers_and_tags = 64;
  return numbers_and_tags + one.series.job_namespace->size() + one.job_name.size() + one.pod.size() +
         one.node->size() + label_bytes(one.labels);
}

}  // namespace

JobSummary update_of(const Incident& incident) {
  JobSummary update{
      {incident.uid, incident.series.kind, incident.series.job_namespace, incident.job_name, {}}};
  update.updated = incident.at;
  if (incident.type == IncidentType::interruption) {
    update.state = JobState::running;
    update.interruptions.push_back(incident);
  } else {
    update.state = JobState::failed;
    update.failure = incident;
  }
  return update;
}

JobSummary with_incident(JobSummary entry, const Incident& incident) {
  auto update = update_of(incident);
  // An update without a name changes no state.
  if (!entry.job.name.empty() && incident.type == IncidentType::interruption) update.job.name.clear();
  return updated(std::move(entry), update);
}

Incident incident_of(const Identity& job, IncidentType type, PodFailure failure) {
  // Only a job's record needs these two, to find the failure's pod again.
  failure.started = {};
  failure.node_lost = false;
  return {std::move(failure), job.series(), job.uid, job.name, type};
}

std::vector<Incident> with_incident(std::vector<Incident> incidents, Incident incident) {
  // Two incidents with the same labels would be the same series twice.
  const auto labels = [](const Incident& one) {
    return std::tie(one.series, one.job_name, one.type, one.cause, one.pod, one.node, one.exit_code);
  };
  std::erase_if(incidents, [&](const auto& other) {
    return other.uid == incident.uid && other.type == incident.type &&
           (other.at == incident.at || labels(other) == labels(incident));
  });
  for (auto& other : incidents) other.superseded |= labels(other) == labels(incident);
  const auto place = std::ranges::upper_bound(incidents, incident.at, {}, &Incident::at);
  incidents.insert(place, std::move(incident));

  auto bytes =
      std::transform_reduce(incidents.begin(), incidents.end(), std::size_t{0}, std::plus(), incident_bytes);
  while (incidents.size() > max_incidents || bytes > max_incident_bytes) {
    std::unordered_map<std::uintptr_t, std::size_t> shares;
    for (const auto& one : incidents) shares[one.series.job_namespace.id()] += incident_bytes(one);
    const auto victim = std::ranges::max_element(
        incidents, {}, [&](const Incident& one) { return shares[one.series.job_namespace.id()]; });
    bytes -= incident_bytes(*victim);
    incidents.erase(victim);
  }
  return incidents;
}

}  // namespace metrics
