// What a node has, and what a request means there.

#include <doctest/doctest.h>

#include "metrics/cluster/claims.hpp"
#include "metrics/cluster/node_index.hpp"
#include "tests/unit/machines.hpp"

using namespace examples;
using namespace metrics;

namespace {

std::string on_its_word(std::string_view limits, std::string_view annotations = "") {
  return text(*bound_pod(limits, annotations).accelerators);
}

std::string held_on(const Machine& machine, std::string_view limits, std::string_view annotations = "") {
  return text(bound_pod(limits, annotations).request->held_on(*machine.node().hardware->devices));
}

std::string capacity_of(const Machine& machine) { return text(machine.node().hardware->devices->capacity()); }

std::string made_up_names(std::size_t count) {
  std::string limits;
  for (std::size_t i = 0; i < count; ++i) limits += fmt::format("a{}.example/gpu: 1, ", i);
  return limits;
}

/// One node through time.
struct OneNode {
  NodeIndex index;
  Time now = new_year;

  void see(const Machine& machine) { index.put(machine.node(), {.now = now, .by_event = true}); }
  [[nodiscard]] std::string capacity() const { return text(index.find("n")->hardware->devices->capacity()); }
  [[nodiscard]] std::string held(std::string_view limits) const {
    auto pod = bound_pod(limits);
    index.equip(pod);
    return text(*pod.accelerators);
  }
};

}  // namespace

TEST_CASE("without its Node, a pod holds what it says") {
  CHECK(on_its_word("nvidia.com/gpu: 2, nvidia.com/gpucores: 25, nvidia.com/gpumem-percentage: 30") ==
        "nvidia.com/gpu=0.6");
  CHECK(on_its_word("nvidia.com/vgpu: 1, nvidia.com/gpucores: 25") == "nvidia.com/gpu=0.25");
  CHECK(on_its_word("nvidia.com/gpu: 1, nvidia.com/gpumem: 4096") == "nvidia.com/gpu.shared=1");
  CHECK(on_its_word("nvidia.com/gpu: 8, nvidia.com/gpumem: 0") == "nvidia.com/gpu=8");
  CHECK(on_its_word("huawei.com/Ascend910B: 1, huawei.com/Ascend910B-memory: 2000") ==
        "huawei.com/Ascend910B.shared=1");
  CHECK(on_its_word("cambricon.com/vmlu: 1, cambricon.com/mlu370.smlu.vcore: 50") == "cambricon.com/vmlu=1");
  CHECK(on_its_word("koordinator.sh/gpu-core: 200, koordinator.sh/gpu-memory-ratio: 200, "
                    "koordinator.sh/gpu.shared: 2") == "koordinator.sh/gpu-core=2");
  CHECK(on_its_word("koordinator.sh/gpu-memory-ratio: 50") == "koordinator.sh/gpu-memory-ratio=0.5");
  CHECK(on_its_word("aliyun.com/gpu-mem: 16") == "aliyun.com/gpu.shared=1");
  CHECK(on_its_word("deviceclass.resource.kubernetes.io/gpu.nvidia.com: 2") == "gpu.nvidia.com=2");
  CHECK(on_its_word("", "gpu-fraction: '0.5', gpu-fraction-num-devices: '3'") == "nvidia.com/gpu=1.5");
  CHECK(on_its_word("", "gpu-fraction: '0.125'") == "nvidia.com/gpu=0.125");
  CHECK(on_its_word("", "gpu-memory: '2048'") == "nvidia.com/gpu.shared=1");
}

TEST_CASE("capacity counts each device once, in the units in which it is handed out") {
  using namespace machines;
  CHECK(capacity_of(plain) == "nvidia.com/gpu=8");
  CHECK(capacity_of(time_sliced) == "nvidia.com/gpu.shared=24");
  CHECK(capacity_of(renamed_shares) == "nvidia.com/gpu=1 nvidia.com/gpu.shared=4");
  CHECK(capacity_of(mig_single) == "nvidia.com/mig-1g.10gb=56");
  CHECK(capacity_of(gke_mig) == "nvidia.com/mig-1g.10gb=7");
  CHECK(capacity_of(gke_shared) == "nvidia.com/gpu.shared=4");
  CHECK(capacity_of({"nvidia.com/gpu: 14", "nvidia.com/gpu.product: H100-MIG-1g.10gb-SHARED"}) ==
        "nvidia.com/mig-1g.10gb.shared=14");
  CHECK(capacity_of(hami) == "nvidia.com/gpu=2");
  CHECK(capacity_of(old_hami) == "nvidia.com/gpu=2");
  CHECK(capacity_of({"nvidia.com/gpu: 8", "", "hami.io/node-nvidia-register: '[{'"}) == "nvidia.com/gpu=8");
  CHECK(capacity_of(koordinator) == "nvidia.com/gpu=8");
  CHECK(capacity_of({"koordinator.sh/gpu-core: 200, koordinator.sh/gpu-memory-ratio: 200"}) ==
        "koordinator.sh/gpu-core=2");
  CHECK(capacity_of(aliyun) == "aliyun.com/gpu-count=2");
  CHECK(capacity_of(neuron) == "aws.amazon.com/neuron=16");
  auto one_unhealthy = hami;
  one_unhealthy.allocatable = "nvidia.com/gpu: 10";
  CHECK(text(*one_unhealthy.node().allocatable) == "nvidia.com/gpu=1");
}

TEST_CASE("the Node says what a request means") {
  using namespace machines;
  CHECK(held_on(time_sliced, "nvidia.com/gpu: 1") == "nvidia.com/gpu.shared=1");
  CHECK(held_on(renamed_shares, "nvidia.com/gpu: 1") == "nvidia.com/gpu=1");
  CHECK(held_on(mig_single, "nvidia.com/gpu: 2") == "nvidia.com/mig-1g.10gb=2");
  CHECK(held_on(gke_mig, "nvidia.com/gpu: 1") == "nvidia.com/mig-1g.10gb=1");
  CHECK(held_on(hami, "nvidia.com/gpu: 1") == "nvidia.com/gpu=1");
  CHECK(held_on(hami, "nvidia.com/gpu: 2, nvidia.com/gpumem: 10000") == "nvidia.com/gpu=0.25");
  CHECK(held_on(old_hami, "nvidia.com/vgpu: 1, nvidia.com/gpucores: 30") == "nvidia.com/gpu=0.3");
  CHECK(held_on(plain, "", "gpu-memory: '20000'") == "nvidia.com/gpu=0.25");
  CHECK(held_on({"nvidia.com/gpu: 8"}, "", "gpu-memory: '20000'") == "nvidia.com/gpu.shared=1");
  CHECK(held_on(koordinator, "koordinator.sh/gpu-memory: 20Gi") == "koordinator.sh/gpu-memory-ratio=0.25");
  CHECK(held_on(aliyun, "aliyun.com/gpu-mem: 4") == "aliyun.com/gpu-count=0.25");
  CHECK(held_on(neuron, "aws.amazon.com/neuroncore: 3") == "aws.amazon.com/neuroncore=3");
}

TEST_CASE("the model of a slice or a share says so") {
  const auto model = [](const Machine& machine, const char* resource) {
    return *machine.node().hardware->of(resource).model;
  };
  CHECK(model(machines::gke_mig, "nvidia.com/mig-1g.10gb") == "h100-MIG-1g.10gb");
  CHECK(model(machines::gke_shared, "nvidia.com/gpu.shared") == "l4-SHARED");
  CHECK(model(machines::time_sliced, "nvidia.com/gpu.shared") == "A10G-SHARED");
  CHECK(model(machines::mig_single, "nvidia.com/mig-1g.10gb") == "H100-MIG-1g.10gb");
  CHECK(model(machines::mig_mixed, "nvidia.com/mig-3g.40gb") == "H100-MIG-3g.40gb");
  CHECK(model(machines::mig_mixed, "nvidia.com/gpu") == "H100");
  CHECK(model(machines::hami, "nvidia.com/gpu") == "H100");
}

TEST_CASE("slices that --accelerators leaves out are left out under any name") {
  ReadOptions options;
  options.accelerators.set("nvidia.com/mig-*", false);
  const auto node = object("Node", R"(
metadata: {labels: {nvidia.com/gpu.product: H100-MIG-1g.10gb}}
status: {capacity: {nvidia.com/gpu: 7}})",
                           options);
  CHECK(bound_pod("nvidia.com/gpu: 1").request->held_on(*std::get<Node>(node).hardware->devices).empty());
}

TEST_CASE("an EKS Capacity Block is reserved") {
  CHECK(Machine{"cpu: 1", "eks.amazonaws.com/capacityType: CAPACITY_BLOCK"}.node().hardware->capacity ==
        CapacityType::reserved);
}

TEST_CASE("slices and shares rank as the parts of a device that they are") {
  const auto cards = [](const Machine& machine, std::string_view limits) {
    OneNode one;
    one.see(machine);
    auto pod = bound_pod(limits);
    one.index.equip(pod);
    return pod.whole_devices();
  };
  CHECK(cards(machines::mig_single, "nvidia.com/gpu: 35") == 5);
  CHECK(cards(machines::time_sliced, "nvidia.com/gpu: 18") == 1.5);
  CHECK(cards(machines::neuron, "aws.amazon.com/neuroncore: 8") == 4);
  CHECK(whole_devices({{"nvidia.com/mig-3g.40gb", 7 * one_device}, {"amd.com/gpu", one_device}}) == 4);
}

TEST_CASE("nothing in a pod makes its devices free") {
  using namespace machines;
  CHECK(held_on(plain, "nvidia.com/gpu: 8, nvidia.com/gpucores: 1") == "nvidia.com/gpu=8");
  CHECK(held_on(plain, "nvidia.com/gpu: 8, nvidia.com/gpumem: 1") == "nvidia.com/gpu=8");
  CHECK(held_on(plain, "nvidia.com/gpu: 8", "gpu-fraction: '0.01'") == "nvidia.com/gpu=8");
  CHECK(held_on(plain, "", "gpu-fraction: '0.00001'") == "nvidia.com/gpu=0.001");
  CHECK(held_on(plain, "", "gpu-fraction: '0x1p-1'") == "nvidia.com/gpu.shared=1");
  CHECK(held_on(hami, "nvidia.com/gpu: 1, nvidia.com/gpucores: 1, nvidia.com/gpumem: 80000") ==
        "nvidia.com/gpu=1");
  CHECK(held_on(koordinator, "koordinator.sh/gpu-core: 1, koordinator.sh/gpu-memory: 80Gi") ==
        "koordinator.sh/gpu-core=1");
  CHECK(held_on(plain, made_up_names(max_resources) + "nvidia.com/gpu: 2") == "nvidia.com/gpu=2");
  CHECK(mentions(on_its_word(made_up_names(100) + "nvidia.com/gpu: 2"), "nvidia.com/gpu=2"));
  CHECK(held_on(mig_single, made_up_names(100)) == "nvidia.com/mig-1g.10gb=56");
  CHECK(bound_pod(made_up_names(1'000)).request->asks.size() == DeviceRequest::max_names + 1);
}

TEST_CASE("a pod holds nothing that its node never offered, and no more than that has had") {
  CHECK(held_on(machines::plain, made_up_names(3) + "amd.com/gpu: 1").empty());
  CHECK(held_on({"cpu: 96"}, "nvidia.com/gpu: 1").empty());
  CHECK(held_on(machines::plain, "nvidia.com/gpu: 1M") == "nvidia.com/gpu=8");
  CHECK(held_on(machines::neuron, "aws.amazon.com/neuron: 15, aws.amazon.com/neuroncore: 32") ==
        "aws.amazon.com/neuron=15 aws.amazon.com/neuroncore=2");
  // A kubelet goes on listing a resource whose plugin has died.
  CHECK(held_on({"nvidia.com/gpu: 0"}, "nvidia.com/gpu: 6") == "nvidia.com/gpu=6");
}

TEST_CASE("a pod that names its node holds once the kubelet has admitted it") {
  const auto held = [](std::string_view status) {
    return text(*bound_pod("amd.com/gpu: 1", "", "p", "n", status).accelerators);
  };
  CHECK(held("phase: Pending").empty());
  CHECK(held("phase: Failed, reason: OutOfamd.com/gpu, containerStatuses: [{name: main}]").empty());
  CHECK(held("initContainerStatuses: [{name: init}]") == "amd.com/gpu=1");
}

TEST_CASE("a claim's slice is no whole GPU, and only its pod's status excuses a claim") {
  const auto claim = [](std::string_view where, std::string_view device) {
    return std::get<Claim>(object("ResourceClaim", fmt::format(R"(
metadata: {{name: made, uid: u, namespace: {}, annotations: {{resource.kubernetes.io/extended-resource-claim: 'true'}}}}
status: {{reservedFor: [{{resource: pods, uid: p}}], allocation: {{devices: {{results: [{{driver: gpu.nvidia.com, {}}}]}}}}}})",
                                                               where, device)));
  };
  CHECK(text(claim("team", "device: gpu-0-mig-1g10gb-19-0").accelerators) == "gpu.nvidia.com/mig-1g10gb=1");
  CHECK(text(claim("team", "device: gpu-0, shareID: s").accelerators) == "gpu.nvidia.com/shared=1");

  const auto held = [&](std::string_view where, const std::string& resource, std::string_view named) {
    const auto pod =
        bound_pod(resource + ": 1", "", "p", "n",
                  fmt::format("containerStatuses: [{{name: main}}], extendedResourceClaimStatus: "
                              "{{resourceClaimName: {}, requestMappings: [{{resourceName: {}}}]}}",
                              named, resource));
    Claims claims;
    claims.put(claim(where, "device: gpu-0"), {});
    auto all = pod.request->held_on(*Machine{"cpu: 96"}.node().hardware->devices);
    add(all, claims.held_by(pod));
    return text(all);
  };
  CHECK(held("team", "nvidia.com/gpu", "made") == "nvidia.com/gpu=1");
  CHECK(held("team", "nvidia.com/gpu", "another") == "nvidia.com/gpu=1 gpu.nvidia.com=1");
  CHECK(held("team", "example.com/thing", "made") == "gpu.nvidia.com=1");
  CHECK(held("elsewhere", "nvidia.com/gpu", "another") == "nvidia.com/gpu=1");
}

TEST_CASE_FIXTURE(OneNode, "a node keeps the devices that it stops offering, also for a new process") {
  see(machines::plain);
  SUBCASE("its plugin is dead") { see({"nvidia.com/gpu: 0", h100}); }
  SUBCASE("the name is gone") { see({"cpu: 96", h100}); }
  SUBCASE("it has lost some") { see({"nvidia.com/gpu: 4", h100}); }
  CHECK(capacity() == "nvidia.com/gpu=8");
  CHECK(held("nvidia.com/gpu: 6") == "nvidia.com/gpu=6");
  const auto stored = index.short_nodes();
  index = {};
  index.remember(stored);
  see({"nvidia.com/gpu: 4", h100});
  CHECK(held("nvidia.com/gpu: 9") == "nvidia.com/gpu=8");
  see(machines::plain);
  CHECK(index.short_nodes().empty());
}

TEST_CASE_FIXTURE(
    OneNode,
    "a node that is partitioned anew has lost nothing, whichever of labels and capacity comes first") {
  see(machines::mig_single);
  SUBCASE("the labels") { see({"nvidia.com/gpu: 56", h100}); }
  SUBCASE("the capacity") { see({"nvidia.com/gpu: 8", machines::mig_single.labels}); }
  now += 1min;
  see(machines::plain);
  CHECK(capacity() == "nvidia.com/gpu=8");
  now += 1h;
  see({"nvidia.com/gpu: 8, nvidia.com/mig-7g.80gb: 8", h100, "",
       "nvidia.com/gpu: 0, nvidia.com/mig-7g.80gb: 8"});
  now += 5min;
  see({"nvidia.com/gpu: 0, nvidia.com/mig-7g.80gb: 8", h100});
  now += 1h;
  see({"nvidia.com/gpu: 0, nvidia.com/mig-7g.80gb: 7", h100});
  CHECK(capacity() == "nvidia.com/mig-7g.80gb=8");
}

TEST_CASE_FIXTURE(OneNode, "a pod never gets the hardware of a later machine with its node's name") {
  auto later = machines::gke_mig.node();
  later.uid = Uid::of("later");
  later.created = new_year + 1h;
  std::string model;
  SUBCASE("its own is not known") {}
  SUBCASE("its own is") {
    see(machines::plain);
    model = "H100";
  }
  index.put(later, {.now = now});
  CHECK(*index.hardware_of("n", new_year)->model == model);
  CHECK(held("nvidia.com/gpu: 1") == "nvidia.com/gpu=1");
  CHECK(*index.hardware_of("n", new_year + 2h)->model == "h100");
  CHECK(capacity() == "nvidia.com/mig-1g.10gb=7");
}

TEST_CASE_FIXTURE(OneNode, "the devices of ResourceSlices count once, as of their pool's latest generation") {
  const auto publish = [&](std::string_view name, int generation, std::string_view devices) {
    const auto slice = object("ResourceSlice", fmt::format(R"(
metadata: {{uid: {}}}
spec: {{driver: gpu.nvidia.com, nodeName: n, pool: {{name: n, generation: {}}}, devices: [{}]}})",
                                                           name, generation, devices));
    index.put(std::get<ResourceSlice>(slice), {.now = now});
  };
  publish("old", 1, "{name: gpu-9}");
  publish("cards", 2, R"({name: gpu-0, attributes: {productName: {string: NVIDIA H100}}},
  {name: gpu-vfio-0, attributes: {type: {string: vfio}}}, {name: gpu-1, basic: {taints: [{effect: NoSchedule}]}},
  {name: gpu-2-mig-1g10gb-19-0})");
  publish("partitionable", 2, R"({name: gpu-3, consumesCounters: [{counterSet: c}]},
  {name: gpu-3-mig-1g10gb-19-0, consumesCounters: [{counterSet: c}]})");
  SUBCASE("alone") {
    see({"cpu: 96"});
    const auto& node = *index.find("n");
    CHECK(*node.hardware->model == "NVIDIA H100");
    CHECK(amount_in(*node.allocatable, "gpu.nvidia.com") == 2 * one_device);
    CHECK(node.hardware->devices->displaced_by({"nvidia.com/gpu", one_device}) ==
          Accelerator{"gpu.nvidia.com", one_device});
    for (const auto* name : {"old", "cards", "partitionable"})
      index.remove_slice(Uid::of(name), {.now = now});
    CHECK(amount_in(node.hardware->devices->capacity(), "gpu.nvidia.com") == 3 * one_device);
    CHECK(amount_in(node.hardware->devices->capacity(), "gpu.nvidia.com/mig-1g10gb") == one_device);
    CHECK(node.allocatable.empty());
    CHECK(*node.hardware->model == "NVIDIA H100");
  }
  SUBCASE("beside the vendor's device plugin") {
    see({"nvidia.com/gpu: 3"});
    CHECK(capacity() == "nvidia.com/gpu=3 gpu.nvidia.com/mig-1g10gb=1");
    see({"nvidia.com/gpu: 0"});
    CHECK(amount_in(index.find("n")->hardware->devices->capacity(), "nvidia.com/gpu") == 0);
    CHECK(amount_in(index.find("n")->hardware->devices->capacity(), "gpu.nvidia.com") == 3 * one_device);
  }
}

TEST_CASE_FIXTURE(OneNode, "a node whose slices become whole cards again has lost nothing") {
  see({"nvidia.com/gpu: 4, nvidia.com/mig-1g.10gb: 28", h100});
  now += 1h;
  see({"nvidia.com/gpu: 8, nvidia.com/mig-1g.10gb: 0", h100});
  CHECK(capacity() == "nvidia.com/gpu=8");
  CHECK(index.short_nodes().empty());
}
