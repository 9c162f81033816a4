#include <doctest/doctest.h>
#include <fmt/core.h>

#include "kubeapi/watch/watch_machine.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace kubeapi;

namespace {

std::string item(std::string_view uid, int version = 1, std::string_view spec = "{}") {
  return fmt::format(
      R"({{"metadata":{{"managedFields":[{{"f:]":{{}}}}],"name":"n","namespace":"team","resourceVersion":"{}","uid":"{}"}},"spec":{}}})",
      version, uid, spec);
}

std::string page(std::string_view items, int version, std::string_view next = "") {
  return fmt::format(
      R"({{"items":[{}],"kind":"List","metadata":{{"continue":"{}","resourceVersion":"{}"}}}})", items, next,
      version);
}

std::string event(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

/// A machine, and everything that it tells its sink.
struct Listening : WatchSink {
  Decoder decoder;
  WatchOptions options;
  std::string stored;
  bool probes = false;
  std::string probe;
  int interruptions = 0;
  WatchMachine machine{*this, decoder, options, 1};
  std::string heard;
  std::string asked;
  std::optional<Health> health;
  int confirmations = 0;
  Instant now;

  explicit Listening(WatchOptions given = {}, std::string cursor = {})
      : options(std::move(given)), stored(std::move(cursor)) {}

  static std::string_view uid(const kubeapi::Item& one) {
    return one.object ? one.object["metadata"]["uid"].text() : "?";
  }
  void list_began() override { heard += "[ "; }
  void listed(const kubeapi::Item& one) override {
    heard += fmt::format("{}{} ", uid(one), one.defect.empty() ? "" : "!");
  }
  std::string list_ended(const std::string& version, bool complete) override {
    heard += fmt::format("]{}{} ", version, complete ? "" : "?");
    return version;
  }
  void changed(const Event& one) override {
    heard += fmt::format("{}{} ", one.type == Event::Type::deleted ? "-" : "+", uid(one.item));
  }
  void progressed(std::string_view /*version*/) override { ++confirmations; }
  void probed(Instant at, const std::string& version) override {
    probe = fmt::format("{} at {} s", version, at.time_since_epoch() / 1s);
  }
  void interrupted() override { ++interruptions; }
  [[nodiscard]] std::string first_version() const override { return stored; }
  [[nodiscard]] bool wants_probe() override { return probes; }
  void cursor_expired(std::string_view /*why*/) override { heard += "gap "; }
  void health_changed(Health status, const std::string& /*error*/) override { health = status; }

  /// Answers the next request, a few bytes at a time.
  Duration answer(std::string_view body, const Response& response = {.status = 200}, Duration takes = 60s) {
    asked = machine.request("/jobs", now).path;
    if (response.status < 300) machine.on_data({});
    for (; !body.empty() && machine.on_data(body.substr(0, 7));
         body.remove_prefix(std::min<std::size_t>(7, body.size()))) {
    }
    return machine.on_done(response, now += takes);
  }
  Duration fail(int status) { return answer("", {.status = status, .error = "failed"}, 0s); }
};

}  // namespace

TEST_CASE_FIXTURE(Listening, "a list is read page by page, and each watch goes on from the last version") {
  answer(page(item("a"), 10, "t+k"));
  CHECK(asked == "/jobs?limit=500");
  answer(page(item("b"), 10));
  CHECK(mentions(asked, "continue=t%2Bk"));
  answer(event("DELETED", item("a", 11)) + event("BOOKMARK", R"({"metadata":{"resourceVersion":"15"}})"));
  CHECK(mentions(asked, "resourceVersion=10&"));
  answer("");
  CHECK(mentions(asked, "resourceVersion=15&"));
  CHECK(heard == "[ a b ]10 -a ");
}

TEST_CASE_FIXTURE(Listening, "a watch is coalesced, and a list is not") {
  CHECK(!machine.request("/jobs", now).coalesce);
  answer(page("", 10));
  CHECK(machine.request("/jobs", now).coalesce);
}

TEST_CASE_FIXTURE(Listening, "lists and watches wait their turn to connect") {
  CHECK(machine.request("/jobs", now).bulk);
  answer(page("", 10));
  CHECK(machine.request("/jobs", now).bulk);
}

TEST_CASE_FIXTURE(Listening, "a watch that a load balancer cuts is no failure, and one that times out is") {
  answer(page("", 10));
  CHECK(answer("", {.error = "closed"}, 30s) == Duration{});
  CHECK(health == Health::ok);
  CHECK(confirmations == 1);
  answer(page("", 10));
  answer("", {.error = "timed out"}, 90s);
  CHECK(health == Health::failing);
  CHECK(confirmations == 1);
}

TEST_CASE_FIXTURE(Listening, "a watch that is cut as it begins is no failure, and a run of them is") {
  answer(page("", 10));
  CHECK(answer("", {.error = "closed"}, 1s) == Duration{});
  CHECK(health == Health::ok);
  CHECK(confirmations == 0);
  answer(page("", 10));
  CHECK(answer("", {.error = "closed"}, 1s) > Duration{});
  CHECK(health == Health::failing);
}

TEST_CASE_FIXTURE(Listening, "half a list never ends") {
  answer(page(item("a"), 10, "next"));
  SUBCASE("an expired token") { fail(410); }
  SUBCASE("a page that is cut short") { answer(page("", 10).substr(0, 20)); }
  SUBCASE("a page without items") { answer(R"({"metadata":{"resourceVersion":"10"}})"); }
  SUBCASE("a login page") { answer("<html>"); }
  answer(page("", 12));
  CHECK(!mentions(asked, "continue"));
  CHECK(heard == "[ a [ ]12 ");
}

TEST_CASE_FIXTURE(Listening, "an item without a UID makes the list prove no deletion") {
  SUBCASE("an object") { answer(page("{}", 10)); }
  SUBCASE("null") { answer(page("null", 10)); }
  CHECK(heard.ends_with("]10? "));
}

TEST_CASE_FIXTURE(Listening, "410 leads to a list at once, and a run of them slows down") {
  const auto expired = event("ERROR", R"({"code":410,"message":"too old"})");
  answer(page("", 10));
  CHECK(answer(expired, {}, 0s) == Duration{});
  answer(page("", 20));
  CHECK(heard == "[ ]10 gap [ ]20 ");
  CHECK(answer(expired, {}, 0s) > Duration{});
}

TEST_CASE_FIXTURE(Listening, "after a failure the watch resumes, unless the server has gone back in time") {
  answer(page("", 10));
  answer(event("ADDED", item("a", 11)) + R"({"type":"DELETED","obj)", {.error = "cut"});
  SUBCASE("ahead") {
    answer(page(item("z"), 100));
    answer("");
    CHECK(mentions(asked, "resourceVersion=11&"));
    CHECK(heard == "[ ]10 +a ");
    CHECK(health == Health::ok);
  }
  SUBCASE("behind") {
    answer(page("", 9));
    CHECK(heard == "[ ]10 +a gap ");
  }
}

TEST_CASE_FIXTURE(Listening, "an unreadable event stops nothing, and a list makes up for it") {
  answer(page("", 10));
  answer("garbage\n" + event("ADDED", item("a", 11)));
  CHECK(heard == "[ ]10 +? +a gap ");
}

TEST_CASE_FIXTURE(Listening, "retries back off to 30 s, to under 10 s for 403, and honour Retry-After") {
  Duration longest{};
  for (int i = 0; i < 20; ++i) longest = std::max(longest, fail(500));
  CHECK(longest > 15s);
  CHECK(longest <= 30s);
  CHECK(fail(403) < 10s);
  CHECK(health == Health::forbidden);
  CHECK(answer("", {.status = 429, .retry_after = 32s}) == 32s);
}

TEST_CASE_FIXTURE(Listening, "a single 429 is routine, and a watch that closes at once is not") {
  answer(page("", 10));
  fail(429);
  CHECK(health == Health::ok);
  CHECK(answer("", {.status = 200}, 0s) > Duration{});
  CHECK(health == Health::failing);
}

TEST_CASE_FIXTURE(Listening, "a silent watch is given up in well under two minutes") {
  answer(page("", 10));
  for (int i = 0; i < 100; ++i) CHECK(machine.request("/jobs", now).timeout <= 90s);
}

TEST_CASE("an object that is too deep or too large keeps its identity") {
  Decoder decoder;
  const auto deep =
      decoder.event(event("DELETED", item("a", 5, std::string(9'000, '[') + std::string(9'000, ']'))), false);
  CHECK(deep.type == Event::Type::deleted);
  CHECK(deep.resource_version == "5");
  CHECK(mentions(deep.item.defect, "nested"));

  std::string found;
  ListFramer framer(200);
  framer.feed(page(item("big", 1, '"' + std::string(1'000, 'x') + '"') + "," + item("small"), 10),
              [&](std::string_view text, bool truncated) {
                const auto one = decoder.item(text, truncated);
                found += fmt::format("{}:{} ", Listening::uid(one), one.defect);
              });
  CHECK(found == "big:it is larger than 16 MiB small: ");
}

TEST_CASE("items are found in a pretty-printed list, before or after its metadata") {
  ListFramer framer;
  int items = 0;
  framer.feed(
      "{\n \"metadata\": {\"items\": [{}], \"x\": \"]\\\"\"},\n \"items\": [\n {\"a\": \"}\"},\n {}\n ]\n}",
      [&](auto, bool) { ++items; });
  CHECK(items == 2);
  CHECK(framer.envelope() == R"({"metadata":{"items":[{}],"x":"]\""},"items":[]})");
}

TEST_CASE_FIXTURE(Listening, "a 429 asks for the same page again") {
  answer(page(item("a"), 10, "next"));
  fail(429);
  answer(page(item("b"), 10));
  CHECK(mentions(asked, "continue=next"));
  CHECK(heard == "[ a b ]10 ");
}

TEST_CASE("a stored cursor is listed exactly, and the present is if that cannot be") {
  Listening pods({}, "7");
  std::string heard = "gap [ ]20 ";
  SUBCASE("it is there") {
    pods.answer(page("", 20));
    pods.answer(page(item("a"), 7, "next"));
    CHECK(pods.asked == "/jobs?limit=500&resourceVersionMatch=Exact&resourceVersion=7");
    pods.answer(page("", 7));
    CHECK(pods.asked == "/jobs?limit=500&continue=next");
    CHECK(pods.heard == "[ a ]7 ");
    return;
  }
  SUBCASE("it has expired") {
    pods.answer(page("", 20));
    pods.fail(410);
    heard.insert(0, "[ ");
  }
  SUBCASE("it is from before a restore") { pods.answer(page("", 6)); }
  pods.answer(page("", 20));
  CHECK(pods.asked == "/jobs?limit=500");
  CHECK(pods.heard == heard);
}

TEST_CASE_FIXTURE(Listening,
                  "a probe between two watches is dated by its request, and only a slow one interrupts") {
  probes = true;
  answer(page("", 10), {.status = 200}, 0s);
  answer("");
  answer(page("", 20), {.status = 200}, 1s);
  CHECK(probe == "20 at 60 s");
  CHECK(interruptions == 0);
  answer("");
  CHECK(mentions(asked, "watch=true&allowWatchBookmarks=true&resourceVersion=10&"));
  answer(page("", 30), {.status = 200}, 3s);
  CHECK(probe == "30 at 121 s");
  CHECK(interruptions == 1);
}

TEST_CASE_FIXTURE(Listening,
                  "a server that cannot be reached is tried every 2 s, and then gets a fresh start") {
  for (int i = 0; i < 20; ++i)
    CHECK(machine.on_done({.status = i % 2 == 0 ? 0 : 503, .error = "down"}, now) <= 2s);
  CHECK(fail(403) <= 500ms);
}

TEST_CASE("without bookmarks, a quiet watch goes on from the probe before the last") {
  Listening events({.field_selector = "type=Warning", .lacks_bookmarks = true});
  events.answer(page("", 10));
  for (const int version : {20, 30}) {
    events.answer("", {.status = 200}, 80s);
    events.answer(page("", version));
    CHECK(events.asked == "/jobs?limit=1");
  }
  events.answer("");
  CHECK(mentions(events.asked, "resourceVersion=20&"));
  CHECK(events.heard == "[ ]10 ");
}
