// A verdict is shown at once, corrected when a node explains it, and counted late.

#include <doctest/doctest.h>

#include "tests/unit/training.hpp"

using namespace examples;
using namespace metrics;

namespace {

/// With the default delay of causes, and a Node under each of the two workers.
struct OnNodes : Training {
  WatchId nodes = watch("Node");

  OnNodes() : Training({.history = true}) {
    for (const auto& pod : {a, b}) event(nodes, machine(pod));
    wait(1min);
  }

  static Node machine(const Pod& pod) { return {Uid::of(*pod.node), pod.node}; }

  void break_node(const Pod& pod) {
    auto node = machine(pod);
    node.fault = Fault{"XidCriticalError", now().wall};
    event(nodes, node);
  }

  /// As the node controller marks it.
  void silence(Pod& pod) {
    PodProblem problem;
    problem.reason = "NodeNotReady";
    problem.failure = {.cause = Cause::node, .at = now().wall, .started = pod.started, .node_lost = true};
    pod.problem = std::make_shared<PodProblem>(problem);
    pod.runs = false;
    event(pods, pod);
  }

  /// Such as "interruption:node:b ".
  std::string shown() {
    std::string all;
    for (const auto& one : state().incidents)
      all.append(name(one.type)).append(":").append(name(one.cause)).append(":" + one.pod + " ");
    return all;
  }

  std::string counted() { return "causes " + text(totals().causes) + "; interruptions " + interruptions(); }
};

}  // namespace

TEST_CASE_FIXTURE(OnNodes, "an exit is shown at once, and counted after 90 s") {
  lose(a, Cause::exit_code);
  become(JobState::failed);
  wait(10s);
  CHECK(counts() == "created=1 failed=1");
  CHECK(shown() == "interruption:exit_code:a failure:exit_code:a ");
  wait(79s);
  CHECK(counted() == "causes ; interruptions ");
  CHECK(state().nodes.nodes.empty());
  wait(2s);
  CHECK(counted() == "causes exit_code=1; interruptions exit_code=1");
  CHECK(state().nodes.nodes.contains(a.node));
}

TEST_CASE_FIXTURE(OnNodes,
                  "the survivor of a dead node is not blamed, and the verdict counts once across crashes") {
  lose(a, Cause::exit_code);
  become(JobState::failed);
  wait(20s);
  restart(1s, {job}, {a, b});
  wait(20s);
  silence(b);
  wait(2s);
  CHECK(shown() == "interruption:node:b failure:node:b ");
  restart(1s, {job}, {a, b});
  wait(2min);
  CHECK(counted() == "causes node=1; interruptions node=1");
  const auto& entry = state().outbox.entries.at(0);
  REQUIRE(entry.interruptions.size() == 1);
  CHECK(entry.interruptions[0].node == b.node);
  CHECK(entry.failure->node == b.node);
}

TEST_CASE_FIXTURE(OnNodes, "a fault that is reported late explains the exit of a job that is gone by then") {
  lose(a, Cause::exit_code);
  become(JobState::failed);
  wait(10s);
  remove(pytorch, job);
  for (const auto& pod : {a, b}) remove(pods, pod);
  wait(70s);
  break_node(a);
  wait(30s);
  CHECK(counted() == "causes node=1; interruptions node=1");
  CHECK(state().nodes.nodes.at(a.node).faults.size() == 1);
  CHECK(series().jobs.records.empty());
}

TEST_CASE_FIXTURE(OnNodes, "a bad node is still to blame when the operator has deleted the replica on it") {
  lose(a, Cause::exit_code);
  become(JobState::failed);
  wait(2s);
  lose(b, Cause::pod_deleted);
  wait(13s);
  SUBCASE("it reports a fault") {
    remove(pods, b);
    break_node(b);
  }
  SUBCASE("its Node is deleted") { remove(nodes, machine(b)); }
  SUBCASE("its device is unhealthy") {
    auto problem = *b.problem;
    problem.device_fault = "Xid 79";
    b.problem = std::make_shared<PodProblem>(problem);
    event(pods, b);
  }
  wait(100s);
  CHECK(shown() == "interruption:node:b failure:node:b ");
  CHECK_FALSE(state().nodes.nodes.contains(a.node));
}

TEST_CASE_FIXTURE(OnNodes, "a node that is scaled down once its replica has gone is not to blame") {
  lose(a, Cause::exit_code);
  become(JobState::failed);
  wait(2s);
  lose(b, Cause::pod_deleted);
  remove(pods, b);
  wait(30s);
  remove(nodes, machine(b));
  wait(100s);
  CHECK(shown() == "interruption:exit_code:a failure:exit_code:a ");
}

TEST_CASE_FIXTURE(
    OnNodes, "a replica that hangs on a faulty node stalls its job, and explains the time-out of its peer") {
  break_node(b);
  wait(100s);
  CHECK(held() == "running=240 stalled=400");
  lose(a, Cause::exit_code);
  wait(5s);
  CHECK(shown() == "interruption:node:b ");
}

TEST_CASE_FIXTURE(OnNodes,
                  "a node that comes back with its containers running has only interrupted if it took long") {
  for (const auto away : {80s, 100s}) {
    auto back = b;
    silence(b);
    wait(away);
    back.last_change = now().wall;
    event(pods, b = back);
    wait(3min);
    CHECK(interruptions() == (away == 80s ? "" : "node=1"));
  }
}

TEST_CASE_FIXTURE(OnNodes, "a Node that is deleted under a running pod is a loss from then on") {
  remove(nodes, machine(b));
  wait(1s);
  CHECK(problems() == "partial:NodeDeleted ");
  lose(a, Cause::exit_code);
  wait(5s);
  CHECK(counted() == "causes ; interruptions node=1");
  CHECK(shown() == "interruption:node:b ");
}

TEST_CASE_FIXTURE(OnNodes, "Nodes that may no longer be read are not deleted, and interrupt nothing") {
  engine.set_status(nodes, WatchStatus::forbidden, "403", now());
  wait(2min);
  CHECK(problems().empty());
  CHECK(interruptions().empty());
}

TEST_CASE_FIXTURE(OnNodes, "a pod that holds no accelerator says nothing of its node") {
  a.accelerators = {};
  lose(a, Cause::exit_code);
  wait(2min);
  CHECK(interruptions() == "exit_code=1");
  CHECK(state().nodes.nodes.empty());
}

TEST_CASE_FIXTURE(OnNodes, "a node that turns away pods that a scheduler has just sent is suspect") {
  const auto turn_away = [&](const std::string& node, std::chrono::seconds scheduled, bool named_it) {
    auto pod = worker(node + std::to_string(version), scheduled);
    pod.node = node;
    pod.owner_uid = {};
    if (named_it) pod.accelerators = {};
    event(pods, pod, Change::added);
    pod.turned_away = true;
    event(pods, lost(pod, Cause::node, second()));
  };
  for (int i = 0; i < 5; ++i, wait(1s)) {
    CHECK(suspects(state().nodes, now().wall).empty());
    turn_away(*a.node, second(), false);
    turn_away(*b.node, second(), true);
    turn_away("rebooted", second() - 1h, false);
    turn_away("one gang", 60s, false);
  }
  CHECK(suspects(state().nodes, now().wall) == std::vector{Suspect{.node = a.node, .turns_pods_away = true}});
}
