#include "metrics/kinds/pod_status.hpp"

#include <algorithm>
#include <charconv>

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/needs.hpp"
#include "metrics/kinds/scheduling.hpp"

namespace metrics {
namespace {

using fields::condition;

Phase read_phase(std::string_view phase) {
  if (phase == "Running") return Phase::running;
  if (phase == "Succeeded") return Phase::succeeded;
  return phase == "Failed" ? Phase::failed : Phase::pending;
}

/// Steps that every pod goes through. Volcano says Schedulable of a pod that waits for the rest of its gang.
bool is_routine(std::string_view reason) {
  return reason == "ContainerCreating" || reason == "PodInitializing" || reason == "SchedulingGated" ||
         reason == "Schedulable" || reason == "Unscheduled" || reason == "Pending" || reason == "NotReady";
}

/// The reasons with which a kubelet refuses a pod, or ends it because the node goes down.
bool blames_the_node(std::string_view reason, std::string_view message) {
  return message.starts_with("Pod was rejected") || message.starts_with("Pod Predicate") ||
         reason == "UnexpectedAdmissionError" || reason.starts_with("OutOf") || reason == "NodeAffinity" ||
         reason == "TopologyAffinityError" || reason == "SMTAlignmentError" || reason == "NodeLost" ||
         reason == "NodeShutdown" || reason == "Shutdown" || reason == "Terminated";
}

/// The kubelet makes up an exit code for a container that it never started, has lost track of, or has stopped
/// to restart it with the others.
bool is_made_up(json::Node ended) {
  const auto reason = ended["reason"].text();
  return reason == "ContainerStatusUnknown" || reason == "RestartingAllContainers";
}

/// A container runtime says Unknown and 255 of the containers that it finds dead after a reboot.
Cause cause_of_exit(std::string_view reason, std::int32_t code) {
  if (reason == "OOMKilled") return Cause::oom;
  return reason == "Unknown" && code == 255 ? Cause::node : Cause::exit_code;
}

json::Node unhealthy_device(json::Node container) {
  for (const auto resource : container["allocatedResourcesStatus"].items()) {
    for (const auto device : resource["resources"].items()) {
      if (device["health"].text() == "Unhealthy") return device;
    }
  }
  return {};
}

Stamp changed_at(json::Node found) { return json::timestamp(found["lastTransitionTime"]); }

class StatusReader {
 public:
  StatusReader(Pod& pod, const Source& source, std::string_view main)
      : pod_(pod), source_(source), status_(source.status), main_(main) {}

  void read() {
    pod_.phase = read_phase(status_["phase"].text());
    for (const auto container : status_["initContainerStatuses"].items()) read_container(container, true);
    // The first reason is kept, and the main container's says more than a sidecar's.
    for (const bool main : {true, false}) {
      for (const auto container : status_["containerStatuses"].items()) {
        if ((container["name"].text() == main_) == main) read_container(container, false);
      }
    }
    if (pod_.finished() && !unended_) pod_.ended = released_at();
    pod_.last_change = std::max({last_end_, pod_.started, deletion_requested()});
    for (const auto one : status_["conditions"].items())
      pod_.last_change = std::max(pod_.last_change, changed_at(one));
    // A trainer that is told that its time is up may exit with 0, and a sidecar alone can fail a pod.
    const bool failed_anyway =
        !status_["reason"].text().empty() || (pod_.phase == Phase::failed && sidecar_exit_);
    pod_.done = (pod_.done && !failed_anyway) || pod_.phase == Phase::succeeded;
    if (pod_.done) {
      // Sidecars are ended with a signal, which is no failure. One that lives on is worth naming.
      problem_.reason = problem_.crash_reason = {};
      problem_.failure.reset();
      problem_.container = pod_.finished() ? Symbol() : Symbol(live_sidecar_);
    } else {
      read_outside_causes();
      explain_phase();
    }
    pod_.runs = pod_.phase == Phase::running && !pod_.done && !down_ && !pod_.terminating;
    if (pod_.runs) explain_unready();
    if (problem_.reason.empty() && problem_.container.empty() && !problem_.failure && !problem_.earlier &&
        !problem_.device_fault)
      return;

    const auto version = source_.metadata["resourceVersion"].scalar();
    for (auto* failure : {&problem_.failure, &problem_.earlier}) {
      if (*failure) std::from_chars(version.data(), version.data() + version.size(), (*failure)->order);
    }
    pod_.problem = std::make_shared<PodProblem>(std::move(problem_));
  }

 private:
  /// Keeps the first reason, unless that is routine and this one is not.
  void hold_back(std::string_view reason, std::string_view container, Stamp since, json::Node message) {
    const bool routine = is_routine(reason);
    if (reason.empty() || (!problem_.reason.empty() && (routine || !problem_.routine))) return;
    problem_.reason = fields::word(reason);
    problem_.routine = routine;
    problem_.container = fields::label(container);
    problem_.since = since.or_else(pod_.scheduled).or_else(pod_.created);
    problem_.message = fields::message(source_, message);
  }

  void overrule(std::string_view reason, Stamp since, json::Node message) {
    problem_.reason = {};
    hold_back(reason, {}, since, message);
  }

  [[nodiscard]] std::optional<PodFailure> exit_of(json::Node ended, std::string_view container) const {
    const auto code = static_cast<std::int32_t>(ended["exitCode"].integer());
    if (code == 0 || is_made_up(ended)) return std::nullopt;
    PodFailure failure{.cause = cause_of_exit(ended["reason"].text(), code),
                       .at = json::timestamp(ended["finishedAt"]),
                       .started = json::timestamp(ended["startedAt"]),
                       .exit_code = code,
                       .message = fields::termination_message(source_, ended["message"]),
                       .container = fields::label(container)};
    failure.gpu_memory_full = fields::says_gpu_is_full(ended["message"].text());
    if (source_.options.verbose) {
      auto spec = fields::entry_named(source_.spec["containers"], container);
      if (!spec) spec = fields::entry_named(source_.spec["initContainers"], container);
      const auto own = spec["resources"]["limits"]["memory"];
      failure.memory_limit =
          fields::label((own ? own : source_.spec["resources"]["limits"]["memory"]).scalar());
    }
    return failure;
  }

  /// A pod that runs and is not ready is a running replica, and may still be why its job does not start.
  void explain_unready() {
    const auto ready = condition(status_, "Ready", false);
    if (!ready) return;
    if (sidecar_exit_) hold_back("Error", *sidecar_exit_->container, sidecar_exit_->at, ready["message"]);
    hold_back("NotReady", {}, changed_at(ready), ready["message"]);
  }

  void read_container(json::Node container, bool init) {
    const auto name = container["name"].text();
    const auto restarts = fields::count(container["restartCount"]);
    pod_.container_restarts = fields::times(pod_.container_restarts + restarts, 1);
    const auto state = container["state"];
    const auto running = state["running"];
    const auto waiting = state["waiting"];
    const auto ended = state["terminated"];
    const auto last = container["lastState"]["terminated"];
    const bool main = !init && (name == main_ || main_.empty());
    const bool native_sidecar =
        init && fields::entry_named(source_.spec["initContainers"], name)["restartPolicy"].text() == "Always";
    const bool sidecar = native_sidecar || (!init && !main);

    const Stamp ended_at = json::timestamp(ended["finishedAt"]);
    last_end_ = std::max(last_end_, ended_at);
    unended_ |= !init && !ended_at;
    if (!init) unready_ |= !container["ready"].flag();
    if (sidecar && running) live_sidecar_ = name;
    if (main) pod_.started = json::timestamp((running ? running : ended)["startedAt"]);
    if (init && !sidecar && running)
      hold_back("PodInitializing", name, json::timestamp(running["startedAt"]), {});

    const auto policy = source_.spec["restartPolicy"].text();
    const bool failed = ended["exitCode"].integer() != 0;
    const bool comes_back = native_sidecar || (!init && policy == "Always") || (failed && policy != "Never");
    const bool between_crashes = ended && restarts > 0 && comes_back && !pod_.finished() && !pod_.terminating;
    if (between_crashes || waiting["reason"].text() == "CrashLoopBackOff") {
      const auto crash = ended ? ended : last;
      const auto why = crash["reason"].text();
      if (problem_.crash_reason.empty()) problem_.crash_reason = why.empty() ? "Unknown" : fields::word(why);
      hold_back("CrashLoopBackOff", name, json::timestamp(crash["finishedAt"]),
                (crash["message"] ? crash : waiting)["message"]);
    }
    hold_back(waiting["reason"].text(), name, {}, waiting["message"]);
    down_ |= waiting || between_crashes || (main && ended);
    pod_.done |= main && ended && !failed && !between_crashes && !pod_.terminating;

    const auto device = unhealthy_device(container);
    if (device) problem_.device_fault = fields::message(source_, device["message"]);

    // A sidecar's exit never hides the main container's, and counts only if it fails the pod.
    if (sidecar) {
      if (!native_sidecar && !sidecar_exit_) sidecar_exit_ = exit_of(ended, name);
      return;
    }
    if (auto failure = exit_of(waiting ? last : ended, name); failure && !problem_.failure) {
      hold_back(failure->cause == Cause::oom ? "OOMKilled" : "Error", name, failure->at, ended["message"]);
      problem_.failure = std::move(failure);
      if (device && problem_.failure->cause == Cause::exit_code) blame(Cause::node, {}, device["message"]);
    }
    if (main && !waiting) problem_.earlier = exit_of(last, name);
  }

  /// A cause from outside the container explains the exit that it led to.
  void blame(Cause cause, Stamp at, json::Node message) {
    auto& failure =
        problem_.failure ? *problem_.failure : problem_.failure.emplace(PodFailure{.started = pod_.started});
    failure.cause = cause;
    failure.at = at && failure.at ? std::min(at, failure.at) : at.or_else(failure.at);
    if (!message.text().empty()) failure.message = fields::termination_message(source_, message);
  }

  /// The node controller sets Ready to False, and leaves the rest of the status as the kubelet last wrote it.
  [[nodiscard]] json::Node node_lost() const {
    const auto ready = condition(status_, "Ready", false);
    if (!ready || pod_.phase != Phase::running || down_) return {};
    const auto reason = ready["reason"].text();
    const bool containers_ready =
        condition(status_, "ContainersReady") || (!unready_ && !condition(status_, "ContainersReady", false));
    return containers_ready && reason != "Evict" && reason != "ReadinessGatesNotReady" &&
                   reason != "ContainersNotReady"
               ? ready
               : json::Node();
  }

  /// The kubelet reports a pod as finished once it has taken down its sandbox, some seconds after its
  /// containers ended.
  [[nodiscard]] Stamp released_at() const {
    const auto taken_down = changed_at(condition(status_, "PodReadyToStartContainers", false));
    return *taken_down <= *last_end_ + std::chrono::minutes(5) ? std::max(last_end_, taken_down) : last_end_;
  }

  [[nodiscard]] Stamp deletion_requested() const {
    const Stamp deadline = json::timestamp(source_.metadata["deletionTimestamp"]);
    return *deadline - std::chrono::seconds(fields::count(source_.metadata["deletionGracePeriodSeconds"]));
  }

  void read_deletion() {
    const auto requested = deletion_requested();
    const auto& exit = problem_.failure;
    // The kubelet's last step resets the grace period to 0, so a death by signal counts as well.
    const bool died_of_it = exit ? exit->cause == Cause::exit_code &&
                                       (exit->exit_code == 128 + 9 || exit->exit_code == 128 + 15 ||
                                        exit->at.or_else(requested) >= requested)
                                 : pod_.phase != Phase::failed || !pod_.node.empty();
    if (died_of_it) blame(Cause::pod_deleted, requested, {});
    if (!pod_.finished() && !lost_) overrule("Terminating", requested, {});
  }

  void read_outside_causes() {
    if (!problem_.failure && pod_.phase == Phase::failed) problem_.failure = sidecar_exit_;
    if (const auto ready = node_lost()) {
      lost_ = down_ = true;
      blame(Cause::node, changed_at(ready), {});
      overrule("NodeNotReady", changed_at(ready), {});
    }
    const auto reason = status_["reason"].text();
    const auto disruption =
        pod_.terminating || pod_.finished() || down_ ? condition(status_, "DisruptionTarget") : json::Node();
    // The pod garbage collector also marks pods that had failed by themselves long before.
    const bool failed_before = problem_.failure && problem_.failure->exit_code && problem_.failure->at &&
                               *problem_.failure->at + std::chrono::minutes(1) < *changed_at(disruption);
    if ((disruption && !failed_before) || reason == "Evicted" || reason == "Preempting") {
      blame(Cause::evicted, changed_at(disruption), (status_["message"] ? status_ : disruption)["message"]);
      const auto by = disruption["reason"].text();
      lost_ |= by == "DeletionByPodGC" && unended_;
      problem_.failure->preempted = by == "PreemptionByScheduler" || reason == "Preempting";
    } else if (const auto ready = condition(status_, "Ready", false); ready["reason"].text() == "Evict") {
      // Up to 1.12, this is all that Volcano says of a pod that it preempts.
      blame(Cause::evicted, changed_at(ready), ready["message"]);
      problem_.failure->preempted = true;
    } else if (blames_the_node(reason, status_["message"].text())) {
      blame(Cause::node, {}, status_["message"]);
    } else if (reason == "DeadlineExceeded") {
      blame(Cause::deadline, {}, status_["message"]);
    }
    if (pod_.terminating) read_deletion();
    if (!problem_.failure && pod_.phase == Phase::failed) blame(Cause::unknown, {}, status_["message"]);
    if (problem_.failure) problem_.failure->node_lost = lost_;
  }

  void explain_phase() {
    if (pod_.phase == Phase::failed && problem_.failure) {
      problem_.crash_reason = {};
      const auto stated = status_["reason"].text();
      if (!stated.empty()) overrule(stated, problem_.failure->at, status_["message"]);
      hold_back("Error", {}, problem_.failure->at, {});
    } else if (pod_.phase == Phase::pending && pod_.node.empty()) {
      const auto unscheduled = condition(status_, "PodScheduled", false);
      const auto verdict = read_scheduler_verdict(unscheduled["message"].text());
      problem_.schedulability = verdict.schedulability;
      if (!unscheduled["message"].text().empty() && unscheduled["reason"].text() != "SchedulingGated")
        problem_.needs = read_needs(source_.spec, unscheduled["message"].text(), source_.options);
      hold_back(verdict.reason.empty() ? unscheduled["reason"].text() : verdict.reason, {},
                changed_at(unscheduled), unscheduled["message"]);
      if (!source_.spec["schedulingGates"].items().empty()) hold_back("SchedulingGated", {}, {}, {});
      hold_back("Unscheduled", {}, {}, {});
      problem_.routine |= verdict.schedulability == Schedulability::with_its_gang ||
                          verdict.schedulability == Schedulability::with_more_pods;
    } else if (pod_.phase == Phase::pending || down_) {
      hold_back(status_["initContainerStatuses"].items().empty() ? "Pending" : "PodInitializing", {}, {}, {});
    }
  }

  Pod& pod_;
  const Source& source_;
  json::Node status_;
  std::string_view main_;

  PodProblem problem_;
  std::optional<PodFailure> sidecar_exit_;
  std::string_view live_sidecar_;
  Stamp last_end_;
  /// Some container has not said when it ended.
  bool unended_ = false;
  bool unready_ = false;
  bool down_ = false;
  bool lost_ = false;
};

}  // namespace

void read_pod_status(Pod& pod, const Source& source, std::string_view main_container) {
  StatusReader(pod, source, main_container).read();
}

}  // namespace metrics
