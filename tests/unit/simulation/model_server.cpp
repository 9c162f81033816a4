#include "tests/unit/simulation/model_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "json/timestamp.hpp"

namespace simulation {

using metrics::Counter;
using metrics::Time;
using namespace std::chrono_literals;

namespace {

/// Of each pod and of each claim.
constexpr std::uint64_t gpus = 2;

std::string stamp(Time time) { return json::date_and_time(time) + 'Z'; }

std::uint64_t held_between(Time from, Time to) {
  return gpus * static_cast<std::uint64_t>((to - from).count());
}

}  // namespace

void ModelServer::operate(Dice& dice, Time now) {
  if (objects_.empty() || dice.percent(15)) {
    const bool old = habits_.undead_jobs && dice.percent(10);
    const metrics::SeriesKey series{!old && dice.percent(35) ? "TrainJob" : "PyTorchJob",
                                    dice.percent(50) ? "a" : "b"};
    if (habits_.restored_jobs && dice.percent(15)) {
      ++truth_[series].counts[Counter::created];
      const auto number = ++objects_made_;
      auto& job = add({series.kind, series, number, number, now});
      job.condition = "Succeeded";
      job.changed = now - 1h;
      ++truth_[series].changes_of_state;
      return publish(job, "MODIFIED");
    }
    truth_[series].in_doubt += old ? 1 : 0;
    return void(add_job(series, old ? now - 24h : now, !old));
  }
  auto& object =
      std::next(objects_.begin(), static_cast<std::ptrdiff_t>(dice.below(objects_.size())))->second;
  if (*object.kind == "ResourceClaim") {
    if (users_of(object.number).empty()) remove(object.number, now);
  } else if (object.is_job() && !object.finished() && dice.percent(40)) {
    add_any_pod(object, dice, now);
  } else if (dice.percent(20) && (habits_.unruly_pods || !object.holds())) {
    remove(object.number, now);
  } else if (object.is_job()) {
    change_job(object, dice, now);
  } else if (object.is_pod()) {
    change_pod(object, dice, now);
  } else if (!object.finished()) {
    const auto rise = dice.below(3);
    object.restarts += rise;
    truth_[object.series].counts[Counter::restarted] += rise;
    if (rise == 0) object.condition = "Failed";
    publish(object, "MODIFIED");
  }
}

ModelServer::Object& ModelServer::add(Object object, std::string_view type) {
  auto& added = objects_.emplace(object.number, std::move(object)).first->second;
  publish(added, type);
  return added;
}

std::size_t ModelServer::add_job(const metrics::SeriesKey& series, Time created, bool announced) {
  const auto number = ++objects_made_;
  ++truth_[series].counts[Counter::created];
  add({series.kind, series, number, number, created}, announced ? "ADDED" : "MODIFIED");
  if (*series.kind == "TrainJob") add({"JobSet", series, ++objects_made_, number, created});
  return number;
}

void ModelServer::describe_job(std::size_t job, std::size_t replicas, const std::string& team) {
  auto& object = objects_.at(job);
  object.replicas = replicas;
  object.team = team;
  publish(object, "MODIFIED");
}

std::size_t ModelServer::add_pod(std::size_t job, Time now, const std::string& node) {
  Object pod{"Pod", objects_.at(job).series, ++objects_made_, job, now, now, "Running"};
  pod.node = node;
  return add(pod).number;
}

void ModelServer::add_node(const std::string& name) {
  write(
      {next_version(),
       "Node",
       {},
       ++objects_made_,
       "ADDED",
       fmt::format(
           R"({{"metadata":{{"name":"{0}","uid":"{0}","resourceVersion":"{1}",)"
           R"("labels":{{"nvidia.com/gpu.product":"{0}"}}}},"status":{{"capacity":{{"nvidia.com/gpu":64}}}}}})",
           name, next_version())});
}

/// Pods of no job are billed to the series beside which they were made.
void ModelServer::add_any_pod(Object owner, Dice& dice, Time now) {
  Object pod{"Pod", owner.series, ++objects_made_, dice.percent(15) ? 0 : owner.job, now, now, "Running"};
  constexpr std::array clocks{24h + 0s, -10min + 0s, 3s, -3s};
  if (habits_.unruly_pods && dice.percent(25)) pod.clock = clocks.at(dice.below(clocks.size()));
  if (!dice.percent(25)) return void(add(pod));
  const auto shared = std::ranges::find_if(objects_, [&](const auto& entry) {
    return entry.second.holds() && entry.second.claim != 0 && entry.second.series == owner.series;
  });
  const bool shares = habits_.unruly_pods && shared != objects_.end();
  pod.claim = shares ? shared->second.claim : ++objects_made_;
  objects_.emplace(pod.number, pod);
  const auto& claim =
      objects_.try_emplace(pod.claim, Object{"ResourceClaim", owner.series, pod.claim, 0, now}).first->second;
  publish(claim, shares ? "MODIFIED" : "ADDED");
  publish(pod, "ADDED");
}

void ModelServer::change_job(Object& job, Dice& dice, Time now) {
  constexpr std::array conditions{"Running",   "Running", "Restarting", "Restarting",
                                  "Suspended", "Failed",  "Succeeded"};
  const std::string next = conditions.at(dice.below(conditions.size()));
  const bool resumes = job.condition == "Suspended";
  // A TrainJob that is retried within a day is ordinary.
  const bool revives = job.condition == "Failed" && (*job.kind != "TrainJob" || now - job.changed >= 24h);
  if (job.condition == "Succeeded" || job.condition == next || (revives && !habits_.undead_jobs) ||
      (next == "Restarting" && (*job.kind == "TrainJob" || (resumes && !habits_.quick_resumes)))) {
    return publish(job, "MODIFIED");
  }
  set(job.number, next, now);
}

void ModelServer::change_pod(Object& pod, Dice& dice, Time now) {
  if (!pod.holds()) return publish(pod, "MODIFIED");
  if (*pod.series.kind == "PyTorchJob" && dice.percent(30)) {
    const auto heir = std::ranges::find_if(objects_, [&](const auto& entry) {
      return entry.second.is_job() && entry.second.series == pod.series && entry.first != pod.job;
    });
    pod.job = heir != objects_.end() && dice.percent(50) ? heir->first : 0;
    ++truth_[pod.series].lost_pods;
    return publish(pod, "MODIFIED");
  }
  constexpr std::array ends{"Succeeded", "Succeeded", "Error", "OOMKilled", "Refused"};
  set(pod.number, ends.at(dice.below(ends.size() - (habits_.unruly_pods ? 0 : 1))), now);
}

void ModelServer::set(std::size_t number, const std::string& condition, Time now) {
  auto& object = objects_.at(number);
  auto& truth = truth_[object.series];
  const auto before = std::exchange(object.condition, condition);
  object.changed = now;
  publish(object, "MODIFIED");
  if (object.is_pod()) return release(object, condition == "Refused" || object.clock != 0s, now);
  ++truth.changes_of_state;
  if (condition == "Restarting" && before != "Suspended") ++truth.counts[Counter::restarted];
  if (condition == "Succeeded") ++truth.counts[Counter::successful];
  if (condition == "Failed" && !std::exchange(object.has_failed, true)) ++truth.counts[Counter::failed];
}

void ModelServer::remove(std::size_t number, Time now) {
  auto object = std::move(objects_.extract(number).mapped());
  if (object.holds()) object.changed = now;
  publish(object, "DELETED");
  if (object.holds()) release(object, true, now);
  truth_[object.series].held_visibly -= object.held_visibly;
  if (object.is_job()) ++truth_[object.series].counts[Counter::deleted];
}

/// A claim is held from its first pod's start to its last pod's end.
void ModelServer::release(Object& pod, bool vaguely, Time now) {
  auto& truth = truth_[pod.series];
  if (pod.condition != "Succeeded") ++truth.lost_pods;
  if (vaguely) truth.ended_vaguely += gpus;
  if (pod.claim == 0 && !vaguely) {
    pod.held_visibly = held_between(pod.created, now);
    truth.held_visibly += pod.held_visibly;
    truth.held_surely += pod.held_visibly;
  }
  if (pod.claim == 0) return void(truth.held += held_between(pod.created, now));
  const auto& claim = objects_.at(pod.claim);
  if (users_of(pod.claim).empty()) truth.held += held_between(claim.created, now);
  publish(claim, "MODIFIED");
}

std::vector<std::size_t> ModelServer::users_of(std::size_t claim) const {
  std::vector<std::size_t> users;
  for (const auto& [number, object] : objects_) {
    if (object.holds() && object.claim == claim) users.push_back(number);
  }
  return users;
}

void ModelServer::remove_everything(Time now) {
  finish_all_pods(now);
  while (!objects_.empty()) remove(objects_.begin()->first, now);
}

void ModelServer::terminate_namespace(const std::string& name) {
  write(
      {next_version(),
       "Namespace",
       {},
       ++objects_made_,
       "MODIFIED",
       fmt::format(
           R"({{"metadata":{{"name":"{0}","uid":"{0}","resourceVersion":"{1}","deletionTimestamp":"2026-01-01T00:00:00Z"}}}})",
           name, next_version())});
}

void ModelServer::finish_all_pods(Time now) {
  for (const auto& [number, object] : objects_) {
    if (object.holds()) set(number, "Succeeded", now);
  }
}

/// From within the metadata on.
std::string ModelServer::pod_json(const Object& pod, bool deleted) const {
  // Without an owner, half of them are orphans and half are pods of no job.
  auto more = fmt::format(
      R"(,"labels":{{"replica-type":"worker","training.kubeflow.org/operator-name":"pytorchjob"{}}})",
      pod.number % 2 == 0 ? R"(,"training.kubeflow.org/job-name":"j")" : "");
  if (pod.job != 0 && *pod.series.kind == "TrainJob") {
    more = fmt::format(
        R"(,"labels":{{"jobset.sigs.k8s.io/jobset-name":"j","jobset.sigs.k8s.io/jobset-uid":"uid-{}",)"
        R"("jobset.sigs.k8s.io/replicatedjob-name":"node"}})",
        pod.job + 1);
  } else if (pod.job != 0) {
    more += fmt::format(R"(,"ownerReferences":[{{"kind":"PyTorchJob","uid":"uid-{}"}}])", pod.job);
  }
  if (deleted && pod.holds()) more += fmt::format(R"(,"deletionTimestamp":"{}")", stamp(pod.changed));
  const bool succeeded = pod.condition == "Succeeded";
  auto state = fmt::format(R"("running":{{"startedAt":"{}"}})", stamp(pod.created + pod.clock));
  if (!pod.holds() && pod.condition != "Refused") {
    state = fmt::format(R"("terminated":{{"exitCode":{},"reason":"{}","startedAt":"{}","finishedAt":"{}"}})",
                        succeeded ? 0 : 1, pod.condition, stamp(pod.created + pod.clock),
                        stamp(pod.changed + pod.clock));
  }
  return fmt::format(
      R"({}}},"spec":{{"nodeName":"{}","resourceClaims":[{}],"containers":[{{"resources":{{"limits":{{"nvidia.com/gpu":{}}}}}}}]}},)"
      R"("status":{{"phase":"{}","reason":"{}","containerStatuses":[{{"state":{{{}}}}}]}})",
      more, pod.node, pod.claim != 0 ? "{}" : "", pod.claim != 0 ? 0 : gpus,
      pod.holds() || succeeded ? pod.condition : "Failed", pod.condition == "Evicted" ? "Evicted" : "",
      state);
}

void ModelServer::publish(const Object& object, std::string_view type) {
  const bool trainer = *object.series.kind == "TrainJob";
  std::string rest;
  if (object.is_pod()) {
    rest = pod_json(object, type == "DELETED");
  } else if (*object.kind == "ResourceClaim") {
    std::string users;
    for (const auto pod : users_of(object.number))
      users += fmt::format(R"({}{{"resource":"pods","uid":"uid-{}"}})", users.empty() ? "" : ",", pod);
    // Unless pods are unruly, a claim is made for the pod before it.
    const auto owner =
        habits_.unruly_pods ? "" : fmt::format(R"({{"kind":"Pod","uid":"uid-{}"}})", object.number - 1);
    rest = fmt::format(
        R"(,"ownerReferences":[{}]}},"status":{{"reservedFor":[{}],"allocation":{{"devices":{{"results":)"
        R"([{{"driver":"gpu.example.com"}},{{"driver":"gpu.example.com"}}]}}}}}})",
        owner, users);
  } else {
    rest = fmt::format(
        R"({}}},"spec":{{"pytorchReplicaSpecs":{{"Worker":{{"replicas":{}}}}},"replicatedJobs":[{{"name":"node"}}]}},)"
        R"("status":{{"conditions":[{{"status":"True","type":"{}","lastTransitionTime":"{}"}}],)"
        R"("jobsStatus":[{{"ready":{}}}],"restarts":{},"startTime":"{}"}})",
        object.is_job()
            ? fmt::format(R"(,"labels":{{"team":"{}"}})", object.team)
            : fmt::format(R"(,"ownerReferences":[{{"kind":"TrainJob","uid":"uid-{}"}}])", object.job),
        object.replicas, trainer && object.condition == "Succeeded" ? "Complete" : object.condition,
        stamp(object.changed), object.condition == "Running" ? 1 : 0, object.restarts, stamp(object.created));
  }
  // Few names, so that they are reused.
  write(
      {next_version(), object.kind, object.series.job_namespace, object.number, type,
       fmt::format(
           R"({{"metadata":{{"name":"job-{}","namespace":"{}","creationTimestamp":"{}","resourceVersion":"{}","uid":"uid-{}"{}}})",
           object.is_pod() ? object.number : object.number % 3, *object.series.job_namespace,
           stamp(object.created), next_version(), object.number, rest)});
}

std::map<metrics::SeriesKey, Truth> ModelServer::truth(Time now) const {
  auto all = truth_;
  for (const auto& [number, object] : objects_) {
    if ((object.holds() && object.claim == 0) ||
        (*object.kind == "ResourceClaim" && !users_of(number).empty()))
      all[object.series].held += held_between(object.created, now);
  }
  return all;
}

void ModelServer::restore(ModelServer backup) {
  backup.objects_made_ = objects_made_;
  *this = std::move(backup);
  compact();
}

}  // namespace simulation
