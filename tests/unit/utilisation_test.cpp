// Held, idle and down add up to what the nodes have: in the gauge, and in `report --capacity`.

#include <doctest/doctest.h>

#include "tests/unit/books.hpp"
#include "tests/unit/machines.hpp"
#include "tests/unit/simulation/dice.hpp"
#include "tests/unit/watching.hpp"

using namespace examples;
using namespace metrics;

namespace {

/// All pods and nodes are watched.
struct WholeCluster : Watching {
  WatchId nodes = watch("Node");

  WholeCluster() : Watching({}, {}) {}

  void add(const Pod& pod) { event(pods, pod, Change::added); }
  void meter(std::chrono::seconds time) {
    wait(time);
    prove();
    engine.pass(now());
  }
  /// Comes back as a new process that has lost the pods' history.
  void come_back(std::chrono::seconds away, const std::vector<Object>& its_nodes,
                 const std::vector<Object>& its_pods) {
    const auto written = now().wall;
    engine.ledger().post(LedgerLoaded(decode(encode({1, 1, written}, state())).state), written);
    elapsed += away;
    engine.reset(now(), written);
    for (WatchId id = 0; id < engine.watches().size(); ++id) {
      if (id != pods) list(id, id == nodes ? its_nodes : std::vector<Object>());
    }
    list(pods, its_pods, true, std::to_string(++version));
    proved_at = elapsed;
  }

  std::string uses() {
    std::string found;
    for (const auto& [device, amounts] : engine.surroundings({}).utilisation) {
      for (const auto use : all<Use>) {
        if (amounts[use] != 0)
          found += fmt::format("{} {}={}; ", *device.first, name(use), devices(amounts[use]));
      }
    }
    return found;
  }

  Bill capacity_report() {
    return examples::bill_of(engine.ledger().settled_state().book,
                             {whole_month(new_year), {"use", "model"}, true});
  }
  /// The lines of `report --capacity`, in hours.
  std::string report() {
    std::string found;
    for (const auto& line : capacity_report().lines)
      found +=
          fmt::format("{} {} {}={}; ", line.cells[2], line.cells[1], line.cells[0], hours_text(line.time, 1));
    return found;
  }
};

Node faulty(Node node, Time since) {
  node.fault = Fault{"XidCriticalError", since};
  return node;
}

}  // namespace

TEST_CASE_FIXTURE(WholeCluster, "a device that is held under another of its names is not idle") {
  event(nodes, machines::neuron.node());
  add(bound_pod("aws.amazon.com/neuroncore: 20", "", "a"));
  add(bound_pod("aws.amazon.com/neurondevice: 2", "", "b"));
  meter(1h);
  CHECK(uses() ==
        "aws.amazon.com/neuron idle=4; aws.amazon.com/neuroncore other=20; aws.amazon.com/neurondevice "
        "other=2; ");
  CHECK(report() ==
        "aws.amazon.com/neuron  idle=4.0; aws.amazon.com/neuroncore  other=20.0; aws.amazon.com/neurondevice "
        " other=2.0; ");
}

TEST_CASE_FIXTURE(WholeCluster, "the capacity of a node with MIG is in slices, under a model that says so") {
  event(nodes, machines::gke_mig.node());
  add(bound_pod("nvidia.com/gpu: 2"));
  meter(1h);
  CHECK(report() ==
        "nvidia.com/mig-1g.10gb h100-MIG-1g.10gb idle=5.0; nvidia.com/mig-1g.10gb h100-MIG-1g.10gb "
        "other=2.0; ");
}

TEST_CASE_FIXTURE(WholeCluster, "a card that KAI has set aside for shares of unknown size is not idle") {
  event(nodes, Machine{"nvidia.com/gpu: 8"}.node());
  add(std::get<Pod>(object("Pod", R"(
metadata: {uid: r, namespace: kai-resource-reservation, labels: {app: kai-resource-reservation}}
spec: {nodeName: n, containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}
status: {containerStatuses: [{name: main}]})")));
  for (const auto* name : {"a", "b", "c"}) add(bound_pod("", "gpu-memory: '2000'", name));
  meter(10s);
  CHECK(uses() == "nvidia.com/gpu idle=7; nvidia.com/gpu.shared other=3; ");
}

TEST_CASE_FIXTURE(WholeCluster, "editing the annotations of a running pod does not change its bill") {
  event(nodes, machines::plain.node());
  add(bound_pod("", "gpu-fraction: '0.5'"));
  meter(20min);
  event(pods, bound_pod("", "gpu-fraction: '0.01'"));
  meter(20min);
  event(pods, bound_pod(""));
  meter(20min);
  CHECK(report() == "nvidia.com/gpu H100 idle=7.5; nvidia.com/gpu H100 other=0.5; ");
}

TEST_CASE_FIXTURE(WholeCluster,
                  "a pod that its kubelet turns away is billed nothing, unless a scheduler bound it") {
  const std::string rejected = "phase: Failed, reason: OutOfnvidia.com/gpu";
  add(bound_pod("nvidia.com/gpu: 1M", "", "greedy", "n", "phase: Pending"));
  add(bound_pod("nvidia.com/gpu: 1", "", "bound"));
  wait(2s);
  event(pods, bound_pod("nvidia.com/gpu: 1M", "", "greedy", "n", rejected));
  event(pods, bound_pod("nvidia.com/gpu: 1", "", "bound", "n", rejected));
  meter(1min);
  CHECK(series(pods_of_no_job).totals.held.begin()->second.at("nvidia.com/gpu").sum() == 2 * one_device);
}

TEST_CASE_FIXTURE(WholeCluster, "a pod that names its node is billed once if its first status is its last") {
  const auto waiting = bound_pod("nvidia.com/gpu: 1", "", "p", "n", "phase: Pending");
  const auto ended = bound_pod("nvidia.com/gpu: 1", "", "p", "n", R"(
    phase: Succeeded, startTime: '2026-01-01T00:00:20Z',
    containerStatuses: [{name: main, state: {terminated: {finishedAt: '2026-01-01T00:00:27Z'}}}])");
  add(waiting);
  meter(25s);
  SUBCASE("in one process") {}
  SUBCASE("across a restart") { restart(1s, {}, {waiting}); }
  wait(3s);
  event(pods, ended);
  meter(1min);
  event(pods, ended);
  remove(pods, ended);
  meter(1min);
  CHECK(series(pods_of_no_job).totals.held.begin()->second.at("nvidia.com/gpu").sum() == 7 * one_device);
}

TEST_CASE_FIXTURE(WholeCluster, "made-up names of one pod take no room from a namespace's later devices") {
  std::string limits;
  for (std::size_t i = 0; i < max_resources; ++i) limits += fmt::format("a{}.example/gpu: 1, ", i);
  add(bound_pod(limits, "", "made-up", "unknown"));
  meter(10s);
  event(nodes, machines::mig_single.node());
  add(bound_pod("nvidia.com/gpu: 1", "", "slice"));
  add(bound_pod("nvidia.com/gpu: 1", "", "card", "unknown"));
  meter(10s);
  const auto& rows = series(pods_of_no_job).totals.held.begin()->second;
  CHECK(rows.at("nvidia.com/mig-1g.10gb").sum() == 20 * one_device);
  CHECK(rows.at("nvidia.com/gpu").sum() == 20 * one_device);
}

TEST_CASE_FIXTURE(WholeCluster, "in an outage a node is down from when its fault or its cordon began") {
  auto cordoned = machines::plain.node("cordoned");
  cordoned.cordoned = true;
  cordoned.cordoned_since = new_year + 9h;
  const std::vector<Object> machines{faulty(machines::plain.node("always"), new_year - 1h),
                                     faulty(machines::plain.node("later"), new_year + 5h), cordoned};
  come_back(10h, machines, {});
  meter(2s);
  CHECK(report() == "nvidia.com/gpu H100 down=128.0; nvidia.com/gpu H100 idle=112.0; ");
}

TEST_CASE_FIXTURE(WholeCluster, "devices that a node stopped offering stay down or held through a restart") {
  const auto pod = bound_pod("nvidia.com/gpu: 6");
  const auto shrunk = Machine{"nvidia.com/gpu: 1", h100}.node();
  event(nodes, machines::plain.node());
  add(pod);
  event(nodes, shrunk);
  meter(10s);
  come_back(1h, {shrunk}, {pod});
  meter(2s);
  CHECK(uses() == "nvidia.com/gpu other=6; nvidia.com/gpu down=2; ");
  CHECK(report() == "nvidia.com/gpu H100 down=2.0; nvidia.com/gpu H100 other=6.0; ");
}

TEST_CASE_FIXTURE(WholeCluster, "the devices of a claim are taken from those of the ResourceSlices") {
  const Accelerators eight{{"gpu.nvidia.com", 8 * one_device}};
  event(nodes, Machine{"cpu: 96"}.node());
  event(watch("ResourceSlice"), ResourceSlice{Uid::of("slice"), "n", "pool", 1, "H100", eight, eight});
  add(bound_pod("", "", "a"));
  add(bound_pod("", "", "b"));
  event(watch("ResourceClaim"),
        Claim{Uid::of("shared"), {Uid::of("a"), Uid::of("b")}, {{"gpu.nvidia.com", 2 * one_device}}, "team"});
  event(watch("ResourceClaim"), Claim{Uid::of("forged"), {Uid::of("a")}, eight, "another-team"});
  meter(1h);
  CHECK(uses() == "gpu.nvidia.com other=2; gpu.nvidia.com idle=6; ");
  CHECK(report() == "gpu.nvidia.com H100 idle=6.0; gpu.nvidia.com H100 other=2.0; ");
  engine.set_status(watch("ResourceSlice"), WatchStatus::forbidden, "403", now());
  meter(1h);
  CHECK(uses().empty());
  CHECK(!mentions(report(), "down"));
  CHECK(state().short_nodes.empty());
}

TEST_CASE_FIXTURE(WholeCluster, "a job's report follows what its node says, also if that comes later") {
  event(pytorch, job_in(JobState::running), Change::added);
  auto pod = bound_pod("nvidia.com/gpu: 2");
  pod.owner_uid = Uid::of("one");
  add(pod);
  const auto held = [&] {
    wait(1s);
    return text(engine.live_jobs().jobs.at(0)->diagnosis->accelerators);
  };
  CHECK(held() == "nvidia.com/gpu=2");
  event(nodes, machines::gke_shared.node());
  CHECK(held() == "nvidia.com/gpu.shared=2");
  remove(nodes, machines::gke_shared.node());
  wait(20min);
  event(pods, pod);
  CHECK(held() == "nvidia.com/gpu.shared=2");
}

TEST_CASE_FIXTURE(
    WholeCluster,
    "a claim behind an extended resource counts once, though it comes before the pod's status") {
  event(nodes, Machine{"cpu: 96"}.node());
  event(pytorch, job_in(JobState::running), Change::added);
  auto pod = bound_pod("nvidia.com/gpu: 2", "", "p", "n", "phase: Pending");
  pod.owner_uid = Uid::of("one");
  pod.node = {};
  add(pod);
  event(watch("ResourceClaim"),
        Claim{Uid::of("made"), {pod.uid}, {{"gpu.nvidia.com", 2 * one_device}}, "team", "made"});
  pod = bound_pod("nvidia.com/gpu: 2", "", "p", "n",
                  "phase: Running, extendedResourceClaimStatus: {resourceClaimName: made, requestMappings: "
                  "[{resourceName: nvidia.com/gpu}]}");
  pod.owner_uid = Uid::of("one");
  event(pods, pod);
  meter(1h);
  CHECK(text(engine.live_jobs().jobs.at(0)->diagnosis->accelerators) == "nvidia.com/gpu=2");
  CHECK(uses() == "nvidia.com/gpu jobs=2; ");
  CHECK(report() == "nvidia.com/gpu  jobs=2.0; ");
}

TEST_CASE_FIXTURE(WholeCluster, "35 MIG slices are five cards, and rank below eight whole ones") {
  event(nodes, machines::mig_single.node("sliced"));
  event(nodes, machines::plain.node("whole"));
  for (const auto& [name, limits] :
       {std::pair("sliced", "nvidia.com/gpu: 35"), std::pair("whole", "nvidia.com/gpu: 8")}) {
    event(pytorch, job_in(JobState::running, name), Change::added);
    auto pod = bound_pod(limits, "", std::string(name) + "-0", name);
    pod.owner_uid = Uid::of(name);
    add(pod);
  }
  wait(1s);
  auto jobs = engine.live_jobs().jobs;
  std::ranges::sort(jobs, [&](const auto& a, const auto& b) { return is_worse(*a, *b, now().wall); });
  CHECK(jobs.at(0)->job->name == "whole");
  CHECK(jobs.at(1)->accelerators_held() == 5 * one_device);
}

TEST_CASE("whatever pods ask for, held, idle and down add up to what the nodes have") {
  using namespace machines;
  // Each with its number of cards, by the profiles' sevenths for MIG.
  const std::vector<std::pair<Machine, double>> types{
      {plain, 8},   {time_sliced, 2}, {renamed_shares, 2}, {mig_single, 8}, {mig_mixed, 7 + 6.0 / 7},
      {gke_mig, 1}, {gke_shared, 1},  {hami, 2},           {old_hami, 2},   {koordinator, 8},
      {aliyun, 2},  {neuron, 16}};
  const std::array names{"nvidia.com/gpu",
                         "nvidia.com/gpu",
                         "nvidia.com/vgpu",
                         "nvidia.com/gpu.shared",
                         "nvidia.com/gpucores",
                         "nvidia.com/gpumem",
                         "nvidia.com/gpumem-percentage",
                         "nvidia.com/mig-1g.10gb",
                         "nvidia.com/mig-3g.40gb",
                         "koordinator.sh/gpu",
                         "koordinator.sh/gpu-core",
                         "koordinator.sh/gpu-memory",
                         "aliyun.com/gpu-mem",
                         "aws.amazon.com/neuron",
                         "aws.amazon.com/neuroncore",
                         "aws.amazon.com/neurondevice",
                         "made.up/gpu"};
  const std::array amounts{"0", "1", "1", "2", "3", "7", "50", "100", "20000", "1M", "20Gi", "-1"};
  const std::array fractions{"0.125", "0.5", "1", "7", "0.0001"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    simulation::Dice dice(seed);
    const auto pick = [&](const auto& list) { return list.at(dice.below(list.size())); };
    const auto [machine, cards] = pick(types);
    WholeCluster cluster;
    const auto node = machine.node();
    cluster.event(cluster.nodes, node);
    for (auto pod = dice.below(6); pod > 0; --pod) {
      std::map<std::string, std::string> asked;
      for (auto count = dice.below(7); count > 0; --count) asked[pick(names)] = pick(amounts);
      std::string limits;
      for (const auto& [resource, amount] : asked) limits += fmt::format("{}: '{}', ", resource, amount);
      const auto annotation = dice.percent(25) ? fmt::format("gpu-fraction: '{}'", pick(fractions)) : "";
      const auto made = bound_pod(limits, annotation, fmt::format("pod-{}", pod));
      CHECK(node.hardware->devices->whole_devices(made.request->held_on(*node.hardware->devices)) <=
            cards + 1e-9);
      cluster.add(made);
    }
    auto changed = dice.percent(25) ? faulty(node, new_year) : node;
    if (dice.percent(25)) changed = Machine{"cpu: 96", machine.labels, machine.annotations}.node();
    cluster.event(cluster.nodes, changed);
    cluster.meter(1s);

    double in_gauge = 0;
    double unheld = 0;
    for (const auto& [device, uses] : cluster.engine.surroundings({}).utilisation) {
      for (const auto use : all<Use>) {
        CHECK(uses[use] >= 0);
        const auto part = node.hardware->devices->whole_devices({{device.first, uses[use]}});
        in_gauge += part;
        unheld += use == Use::idle || use == Use::down ? part : 0;
      }
    }
    CHECK(in_gauge == doctest::Approx(cards).epsilon(0.001));
    double unheld_in_report = 0;
    for (const auto& line : cluster.capacity_report().lines) {
      if (line.cells[0] != "other")
        unheld_in_report +=
            node.hardware->devices->whole_devices({{line.cells[2], static_cast<std::int64_t>(line.time)}});
    }
    CHECK(unheld_in_report == doctest::Approx(unheld).epsilon(0.001));
    CHECK(cluster.state().refused.sum() == 0);
  }
}
