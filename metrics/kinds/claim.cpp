// ResourceClaims: the devices that Dynamic Resource Allocation has given to pods.

#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/readers.hpp"

namespace metrics {
namespace {

/// A slice, or a share whose size only its driver knows, is a resource of its own. NVIDIA names a slice as in
/// `gpu-0-mig-1g10gb-19-0`.
std::string resource_of(json::Node device) {
  const auto driver = fields::label(device["driver"].text());
  const auto name = device["device"].text();
  if (const auto mig = name.find("-mig-"); mig != std::string_view::npos)
    return driver + '/' + fields::label(name.substr(mig + 1, name.find('-', mig + 5) - mig - 1));
  return device["shareID"] ? driver + "/shared" : driver;
}

Object read_claim(const Source& source) {
  Claim claim{fields::uid_of(source.kind, source.metadata), {}, {}};
  // The scheduler made this one for an extended resource, under whose name the devices are billed.
  if (source.metadata["annotations"]["resource.kubernetes.io/extended-resource-claim"])
    return Unrelated{claim.uid};
  for (const auto consumer : source.status["reservedFor"].items()) {
    if (consumer["resource"].text() == "pods") claim.pods.push_back(Uid::of(consumer["uid"].text()));
  }
  for (const auto owner : source.metadata["ownerReferences"].items()) {
    if (owner["kind"].text() != "Pod") continue;
    claim.exclusive = true;
    if (claim.pods.empty()) claim.pods.push_back(Uid::of(owner["uid"].text()));
  }
  for (const auto device : source.status["allocation"]["devices"]["results"].items()) {
    // Admin access is for monitoring, and takes the device from nobody.
    if (!device["adminAccess"].flag() && source.options.accelerators.unit_of(device["driver"].text()) != 0)
      add(claim.accelerators, {{resource_of(device), one_device}});
  }
  if (claim.pods.empty() || claim.accelerators.empty()) return Unrelated{claim.uid};
  return claim;
}

}  // namespace

KindSpec resource_claim_kind() {
  return {.id = "ResourceClaim",
          .group = "resource.k8s.io",
          .plural = "resourceclaims",
          .versions = {"v1", "v1beta2", "v1beta1"},
          .role = KindRole::evidence,
          .read = read_claim,
          .metered = true,
          .shapes_the_bill = true};
}

}  // namespace metrics
