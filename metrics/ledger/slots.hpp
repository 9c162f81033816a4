#pragma once

#include <cstddef>
#include <map>

#include "metrics/ledger/records.hpp"

namespace metrics {

/// The room for held time that has a queue, cost labels, an owner or a resource whose name a tenant may have
/// made up. Each such pair of an account and a resource takes a slot. A namespace has a little room of its
/// own, and a limited part of a common pool, so that no tenant can use up another's.
class Slots {
 public:
  static constexpr std::size_t per_namespace = 100;
  static constexpr std::size_t own_bytes = 1024;
  static constexpr std::size_t most_bytes = std::size_t{12} * 1024;
  static constexpr std::size_t pool_bytes = std::size_t{96} * 1024;
  /// The pool and every namespace's own room together.
  static constexpr std::size_t all_bytes = std::size_t{224} * 1024;

  Slots() = default;
  /// Those that are taken in `state`.
  explicit Slots(const LedgerState& state);

  /// Returns false if there is no room.
  [[nodiscard]] bool take(const Symbol& job_namespace, const Account& account, const Symbol& resource);

 private:
  struct Use {
    std::size_t slots = 0;
    std::size_t bytes = 0;
  };

  void add(Use& use, std::size_t bytes);

  std::map<Symbol, Use> uses_;
  std::size_t pooled_ = 0;
  std::size_t taken_ = 0;
};

/// About what the text of an account takes in the ledger.
[[nodiscard]] std::size_t account_bytes(const Account& account);

/// `account` with `other` for all that it says. With a common resource it needs no slot, like a blank one.
[[nodiscard]] Account fold(Account account);

}  // namespace metrics
