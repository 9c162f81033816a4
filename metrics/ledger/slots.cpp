#include "metrics/ledger/slots.hpp"

#include <algorithm>

namespace metrics {
namespace {

/// At least what the slot takes in the ledger. Zero if none is needed.
std::size_t slot_bytes(const Account& account, const Symbol& resource) {
  const bool is_plain = is_common_resource(*resource) || *resource == folded;
  if (is_plain && account == fold(account)) return 0;
  constexpr std::size_t numbers_and_tags = 56;
  // The hours by outcome and the jobs' records repeat the name.
  return numbers_and_tags + (is_plain ? 1 : 3) * resource->size() + account_bytes(account);
}

std::size_t beyond_own(std::size_t bytes) { return bytes - std::min(bytes, Slots::own_bytes); }

}  // namespace

Slots::Slots(const LedgerState& state) {
  for (const auto& [key, series] : state.series) {
    for (const auto& [account, resources] : series.totals.held) {
      for (const auto& entry : resources) {
        if (const auto bytes = slot_bytes(*account, entry.first); bytes > 0)
          add(uses_[key.job_namespace], bytes);
      }
    }
  }
}

bool Slots::take(const Symbol& job_namespace, const Account& account, const Symbol& resource) {
  const auto bytes = slot_bytes(account, resource);
  if (bytes == 0) return true;
  auto& use = uses_[job_namespace];
  const auto from_pool = beyond_own(use.bytes + bytes) - beyond_own(use.bytes);
  if (use.slots >= per_namespace || use.bytes + bytes > most_bytes || taken_ + bytes > all_bytes ||
      (from_pool > 0 && pooled_ + from_pool > pool_bytes)) {
    return false;
  }
  add(use, bytes);
  return true;
}

void Slots::add(Use& use, std::size_t bytes) {
  pooled_ += beyond_own(use.bytes + bytes) - beyond_own(use.bytes);
  use.bytes += bytes;
  taken_ += bytes;
  ++use.slots;
}

std::size_t account_bytes(const Account& account) {
  return account.queue.size() + account.owner.size() + label_bytes(account.labels);
}

Account fold(Account account) {
  for (auto* text : {&account.queue, &account.owner}) *text = text->empty() ? "" : folded;
  for (auto& label : account.labels) label.second = folded;
  return account;
}

}  // namespace metrics
