#include "metrics/model/devices.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

namespace metrics {
namespace {

constexpr std::string_view share_suffix = ".shared";

/// The offer under which the node has had some of `resource`. Null if there is none.
const Offer* offer_of(const NodeDevices& node, const Symbol& resource) {
  const auto found = std::ranges::find_if(
      node.offers, [&](const Offer& offer) { return offer.amount > 0 && offer.resource == resource; });
  return found == node.offers.end() ? nullptr : &*found;
}

/// The offer that provides a resource which the node does not list: the device that it is a part of, or else
/// the DRA driver behind it.
const Offer* source_of(const NodeDevices& node, std::string_view resource) {
  const Offer* driver = nullptr;
  for (const auto& offer : node.offers) {
    const auto& own = *offer.resource;
    if (offer.amount == 0) continue;
    if (resource.starts_with(own + '.') || resource.starts_with(own + '/')) return &offer;
    if (driver == nullptr && own.find('/') == std::string::npos) driver = &offer;
  }
  return driver;
}

/// The fraction of a device and the shares that a pod gets where devices are shared. A device's `memory`
/// gives every share a size.
std::pair<std::int64_t, std::int64_t> parts_of(const Ask& ask, std::int64_t memory) {
  if (memory == 0 || ask.memory == 0) return {ask.fraction, ask.shares};
  const auto exact = static_cast<double>(ask.memory) / static_cast<double>(memory) * one_device;
  const std::int64_t by_memory = std::llround(std::clamp<double>(exact, 1, max_amount));
  return {ask.shares > 0 ? ask.fraction + by_memory : std::max(ask.fraction, by_memory), 0};
}

}  // namespace

std::string_view mig_profile(std::string_view resource) {
  constexpr std::string_view prefix = "/mig-";
  const auto found = resource.find(prefix);
  if (found == std::string_view::npos) return {};
  if (resource.ends_with(share_suffix)) resource.remove_suffix(share_suffix.size());
  return resource.substr(found + prefix.size());
}

bool is_share(std::string_view resource) {
  return resource.ends_with(share_suffix) || resource.ends_with("/shared");
}

Symbol share_of(const Symbol& resource) {
  return is_share(*resource) ? resource : Symbol(*resource + std::string(share_suffix));
}

UnitSize usual_size(std::string_view resource) {
  // A profile begins with the number of compute slices that it takes, of which most cards have seven.
  const auto profile = mig_profile(resource);
  const bool sized = !profile.empty() && profile[0] >= '1' && profile[0] <= '7';
  UnitSize size = sized ? UnitSize{profile[0] - '0', 7} : UnitSize();
  if (is_share(resource)) size.denominator *= 10;
  return size;
}

const Offer* NodeDevices::find(const Symbol& name) const {
  const auto found = std::ranges::find(offers, name, &Offer::name);
  return found == offers.end() ? nullptr : &*found;
}

Accelerators NodeDevices::capacity() const {
  Accelerators all;
  for (const auto& offer : offers) {
    if (offer.amount == 0 || !offer.pool.empty()) continue;
    // Two names that are billed as one resource describe the same devices.
    auto& amount = amount_of(all, offer.resource);
    amount = std::max(amount, offer.amount);
  }
  return all;
}

std::optional<Accelerator> NodeDevices::displaced_by(const Accelerator& held) const {
  const auto* own = offer_of(*this, held.resource);
  const auto* offer = own != nullptr ? own : source_of(*this, *held.resource);
  if (offer == nullptr || (own != nullptr && own->pool.empty())) return std::nullopt;
  const auto size = own != nullptr             ? own->size
                    : is_share(*held.resource) ? UnitSize()
                                               : usual_size(*held.resource);
  return Accelerator{offer->pool.empty() ? offer->resource : offer->pool,
                     held.amount * size.numerator / size.denominator};
}

double NodeDevices::whole_devices(const Accelerators& held) const {
  double sum = 0;
  for (const auto& [resource, amount] : held) {
    const auto* offer = offer_of(*this, resource);
    const auto size = offer != nullptr ? offer->size : usual_size(*resource);
    sum += devices(amount) * static_cast<double>(size.numerator) / static_cast<double>(size.denominator);
  }
  return sum;
}

bool NodeDevices::is_repartitioned_since(const NodeDevices& before) const {
  // Where cards are split in several ways, more of one kind means fewer of another.
  const bool is_mixed = before.capacity().size() > 1;
  const auto is_new = [&](const Offer& offer) {
    const auto* old = offer_of(before, offer.resource);
    return offer.amount > 0 && offer.pool.empty() &&
           (old == nullptr || !old->pool.empty() || (is_mixed && offer.amount > old->amount) ||
            std::tie(old->size, old->fractional) != std::tie(offer.size, offer.fractional));
  };
  return !before.capacity().empty() && std::ranges::any_of(offers, is_new);
}

void NodeDevices::keep_missing(const NodeDevices& before) {
  for (const auto& old : before.offers) {
    const auto offer = std::ranges::find(offers, old.name, &Offer::name);
    if (offer == offers.end()) {
      if (offers.size() < DeviceRequest::max_names) offers.push_back(old);
    } else if (offer->amount == 0 && old.amount > 0) {
      *offer = old;
    } else if (offer->resource == old.resource) {
      offer->amount = std::max(offer->amount, old.amount);
    }
  }
}

bool DeviceRequest::is_editable() const {
  return std::ranges::count(asks, Ask::Via::scheduler, &Ask::via) > 0;
}

Accelerators DeviceRequest::held_on(const NodeDevices& node) const {
  auto room = node.capacity();
  if (node.known && std::ranges::count(asks, Symbol(folded), &Ask::name) > 0 && !room.empty()) return room;
  Accelerators held;
  const auto hold = [&held](const Symbol& resource, std::int64_t amount, std::int64_t shares) {
    if (amount > 0) add(held, {{resource, amount}});
    if (shares > 0) add(held, {{share_of(resource), shares}});
  };
  for (const auto& ask : asks) {
    if (!node.known || ask.via == Ask::Via::claim) {
      hold(ask.resource, ask.fraction, ask.shares);
      continue;
    }
    const auto* offer = node.find(ask.name);
    if (offer == nullptr) continue;
    auto [amount, shares] = offer->fractional || ask.via == Ask::Via::scheduler
                                ? parts_of(ask, offer->memory)
                                : std::pair(ask.whole, std::int64_t{0});
    if (offer->amount > 0) {
      const auto size = offer->pool.empty() ? UnitSize() : offer->size;
      auto& left = amount_of(room, offer->pool.empty() ? offer->resource : offer->pool);
      amount = std::min(amount, left * size.denominator / size.numerator);
      shares = std::min(shares, offer->amount);
      left -= amount * size.numerator / size.denominator;
    }
    hold(offer->resource, amount, shares);
  }
  return held;
}

}  // namespace metrics
