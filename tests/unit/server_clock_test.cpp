#include "kubeapi/http/server_clock.hpp"

#include <doctest/doctest.h>

#include "tests/unit/examples.hpp"

using namespace examples;

TEST_CASE("the server's Date corrects a wrong local clock, and leaves a right one its fractions") {
  const auto start = at(0s).steady;
  for (const auto error : {2h, -2h}) {
    kubeapi::ServerClock clock(new_year + error, start);
    clock.observe(new_year, start, start + 100ms);
    CHECK(std::chrono::abs(clock.at(start + 60s) - (new_year + 60s)) <= 1s);
  }
  kubeapi::ServerClock right(new_year + 400ms, start);
  right.observe(new_year + 2s, start, start + 5s);
  CHECK(right.at(start) == new_year + 400ms);
}

TEST_CASE("one server whose clock is wrong moves nothing, and a correction of all is followed") {
  for (const auto error : {10min, -10min}) {
    kubeapi::ServerClock clock(new_year, at(0s).steady);
    const auto hear = [&](std::chrono::seconds when, std::chrono::seconds off) {
      clock.observe(new_year + when + off, at(when).steady, at(when).steady);
      return std::chrono::round<std::chrono::minutes>(clock.at(at(when).steady) - (new_year + when));
    };
    for (auto when = 0s; when < 1h; when += 20s) {
      CHECK(hear(when, 0s) == 0min);
      CHECK(hear(when + 10s, error) == 0min);
    }
    CHECK(hear(2h, error) == 0min);
    CHECK(hear(2h, 0s) == 0min);
    for (auto when = 0s; when < 5min; when += 10s) CHECK(hear(3h + when, error) == 0min);
    CHECK(hear(3h + 5min, error) == error);
  }
}

TEST_CASE("a first answer from a server that is ahead gives way to the next") {
  kubeapi::ServerClock clock(new_year, at(0s).steady);
  clock.observe(new_year + 10min, at(0s).steady, at(0s).steady);
  clock.observe(new_year + 1s, at(1s).steady, at(1s).steady);
  CHECK(clock.at(at(1s).steady) == new_year + 2s);
}
