#pragma once

#include "metrics/ledger/records.hpp"
#include "metrics/store/tagged.hpp"

/// The records of a series' jobs and children in formats 2 to 4, which are packed to save their tags.
namespace metrics::tagged {

template <class Io>
void describe(Io& io, Account& account) {
  io.field(1, account.queue);
  io.field(2, account.labels);
  io.field(3, account.owner);
}

template <class Io>
void describe(Io& io, PodFailure& failure) {
  // A field that is absent is zero, which is not the member's default.
  if constexpr (Io::reads) failure.cause = {};
  io.field(1, failure.pod);
  io.field(2, failure.node);
  io.field(3, failure.cause);
  io.field(4, failure.at);
  io.field(5, failure.started);
  io.field(6, failure.exit_code);
  io.field(7, failure.node_lost);
  io.field(8, failure.message);
}

/// Records are most of a ledger, so those that have these two in common are packed into one field.
struct Group {
  Interned<Account> account;
  Symbol resource;
  std::string records;
};

template <class Io>
void describe(Io& io, Group& group) {
  io.field(1, group.account);
  io.field(2, group.resource);
  io.field(3, group.records);
}

/// `base` is that of the `Writer` or `Reader` of the series.
[[nodiscard]] std::vector<Group> pack_records(Series& series, Time base);
void unpack_records(const Group& group, Series& series, Time base);

[[nodiscard]] std::string pack_children(const Series& series);
void unpack_children(std::string_view bytes, Series& series);

}  // namespace metrics::tagged
