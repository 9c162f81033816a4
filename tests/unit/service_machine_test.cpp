#include "metrics/engine/service_machine.hpp"

#include <doctest/doctest.h>

using metrics::ServiceMachine;
using Commands = ServiceMachine::Commands;
using Mode = ServiceMachine::Mode;
using Type = metrics::CommitEvent::Type;
using enum ServiceMachine::Command;

namespace {

ServiceMachine leader() {
  ServiceMachine machine(Mode::elected);
  CHECK(machine.start() == Commands{stand_by});
  CHECK(machine.on_lease(false, true).empty());
  CHECK(machine.on_lease(true, false) == Commands{lead});
  CHECK(machine.on_ledger(Type::read_failed, false).empty());
  CHECK(machine.on_ledger(Type::loaded, true) == Commands{start_watching});
  return machine;
}

}  // namespace

TEST_CASE("a Lease that lapses stops no watch, and the ledger is read again when it is regained") {
  auto machine = leader();
  CHECK(machine.on_lease(true, false).empty());
  CHECK(machine.on_lease(false, false).empty());
  CHECK(machine.on_lease(true, false) == Commands{lead});
  CHECK(machine.on_ledger(Type::confirmed, true).empty());
  CHECK(machine.watching());
}

TEST_CASE("another holder ends the watches, and a standby has nothing to flush") {
  auto machine = leader();
  CHECK(machine.on_lease(false, true) == Commands{stop_watching, stand_by});
  CHECK(machine.on_lease(false, true).empty());
  CHECK(machine.stop() == Commands{release});
}

TEST_CASE("a leader commits before it gives the Lease up, and only once") {
  auto machine = leader();
  CHECK(machine.stop() == Commands{flush});
  CHECK(machine.stop().empty());
  CHECK(machine.on_lease(false, true).empty());
  CHECK(machine.on_flushed() == Commands{release});
  CHECK(machine.on_flushed().empty());
}

TEST_CASE("without an election there is no Lease, and without a ledger nothing to wait for") {
  ServiceMachine sole(Mode::sole_writer);
  CHECK(sole.start() == Commands{lead});
  CHECK(sole.on_ledger(Type::unusable, false) == Commands{exit_with_failure});
  ServiceMachine reader(Mode::read_only);
  CHECK(reader.start() == Commands{start_watching});
  CHECK(reader.stop() == Commands{exit_cleanly});
}
