// The book from the ledger's postings to the bill: pages, the ring, the months' sums and their views.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "exporter/render/bill_output.hpp"
#include "json/parser.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/ledger/ledger.hpp"
#include "metrics/store/format.hpp"
#include "metrics/store/ring.hpp"
#include "tests/unit/books.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace metrics;

namespace {

using SecondsBy = std::map<std::string, std::uint64_t>;

/// An exporter's ledger, with the ConfigMaps that outlive it.
struct Bookkeeper {
  Time now = new_year;
  Ledger ledger{{Scope{"Pod"}}};
  std::string stored{};
  Volume sums{};
  std::vector<Volume> slots = std::vector<Volume>(3);
  std::size_t slot_bytes = Ring::default_slot_bytes;
  std::vector<Usage> running{};

  Bookkeeper() { load({now}); }

  static Usage usage(const std::string& name, const std::string& team = "speech") {
    return {{{"Pod", "lab"}},  Account{"", {{"label_team", team}}, "none"},
            gpus(1),           Hardware{"H100", CapacityType::spot},
            Activity::running, Workload{Uid::of(name), "Pod", name, "user-" + team}};
  }
  void load(LedgerState state) {
    const auto fresh = state.meters.empty();
    const auto covered = covered_by(sums, state.book.until.value_or(now));
    ledger.post({LedgerLoaded(std::move(state)), BookOpened{{Uid::of("book"), "east"}, 3, covered}}, now);
    if (fresh) ledger.post(MeterMoved{{}, {now, now}}, now);
    for (const auto& one : running) ledger.post(RateChanged{{}, one}, now);
    commit();
  }
  void start(const Usage& one) { ledger.post(RateChanged{{}, running.emplace_back(one)}, now); }
  void pass(std::chrono::seconds time) {
    const auto from = ledger.state().position_in({});
    now += time;
    ledger.post(
        {CapacitySeen{{gpus(1).front().resource, {"H100", CapacityType::spot}}, {8 * one_device}, from, now},
         MeterMoved{{}, {new_year, now}}, PagesTurned{now}},
        now);
  }
  void commit() { stored = encode({1, 1, now}, ledger.settled_state()); }
  void crash() { load(decode(stored).state); }

  /// Takes the first `steps` of the three that archive the committed pages.
  void archive(unsigned steps = 3) {
    const auto pages = decode(stored).state.book.closed;
    Ring ring(slots.size(), slot_bytes);
    for (std::size_t slot = 0; slot < slots.size(); ++slot) ring.note(slot, slots[slot]);
    for (auto offered = ring.prepare(pages); steps > 0 && !offered.empty(); offered.erase(offered.begin())) {
      const auto next = std::span(offered).first(1);
      if (const auto slot = ring.slot_for(next)) {
        ring.fill(*slot, slots[*slot], next);
        ring.note(*slot, slots[*slot]);
      }
    }
    if (steps > 1) add_to_sums(sums, pages);
    for (const auto& page : pages) {
      if (steps > 2) ledger.post(PagesArchived{{page.id()}}, now);
    }
  }

  Bill bill(const BillRequest& request) {
    BookCopy copy{.sums = decode_volume(encode_volume(sums)).statements};
    copy.add(ledger.settled_state().book);
    for (const auto& slot : slots) copy.add_pages(slot);
    return make_bill({&copy, 1}, request);
  }
  SecondsBy by(const std::string& column, Spans range = {{new_year, month_of(new_year, 12)}}) {
    SecondsBy seconds;
    for (const auto& line : bill({std::move(range), {column}}).lines)
      seconds[line.cells[0]] += line.time / one_device;
    return seconds;
  }
  std::uint64_t total_by(const std::string& column) {
    std::uint64_t sum = 0;
    for (const auto& entry : by(column)) sum += entry.second;
    return sum;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: hours are itemised by job, user and day, and late ones go to the open page") {
  start(usage("long"));
  pass(30h);
  commit();
  archive();
  ledger.post(UsageBilled{usage("late", "vision"), new_year + 1h, new_year + 2h}, now);
  CHECK(ledger.state().book.closed.empty());
  CHECK(by("job") == SecondsBy{{"long", 108'000}, {"late", 3'600}});
  CHECK(by("user") == SecondsBy{{"user-speech", 108'000}, {"user-vision", 3'600}});
  CHECK(by("day") == SecondsBy{{day_text(new_year), 86'400}, {day_text(now), 25'200}});
  CHECK(by("team", {{new_year, new_year + 24h}}) == SecondsBy{{"speech", 86'400}});
  CHECK(bill({{{new_year, new_year + 24h}}, {"job"}}).closed);
  CHECK(bill({{{new_year, new_year + 24h}}, {"job"}}).notes.front() == "2026-01-01 is metered in full");
  CHECK_FALSE(bill({whole_month(now), {"job"}}).closed);
  CHECK(mentions(failure_of<BillError>([&] { return by("tema"); }), "\"tema\" is not one of"));

  slots.assign(3, {});
  CHECK(by("job") == SecondsBy{{"(not itemised)", 86'400}, {"long", 21'600}, {"late", 3'600}});
  CHECK(by("user") == SecondsBy{{"user-speech", 108'000}, {"user-vision", 3'600}});
}

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: a month by team reads no page, and sums that were lost begin with the ring") {
  now += 30h;
  load({now});
  const auto began = now;
  start(usage("long"));
  pass(72h);
  commit();
  archive();
  const auto reads_pages = [&](const std::string& column) {
    bool fetched = false;
    BookCopy copy{
        .sums = sums.statements, .began = began, .fetch_pages = [&](BookCopy& /*book*/) { fetched = true; }};
    copy.add(ledger.settled_state().book);
    static_cast<void>(make_bill({&copy, 1}, {whole_month(now), {column}}));
    return fetched;
  };
  CHECK_FALSE(reads_pages("label_team"));
  CHECK(reads_pages("job"));
  const auto lost = std::exchange(sums, {});
  CHECK(reads_pages("label_team"));
  for (const auto& slot : slots) add_pages_to_sums(sums, slot);
  CHECK(sums == lost);
}

TEST_CASE_FIXTURE(Bookkeeper, "book: days whose sums and pages were deleted are missed, and leave it open") {
  start(usage("lab"));
  const auto pass_a_day = [this] {
    pass(24h);
    commit();
    archive();
  };
  CHECK_FALSE(has_archived(ledger.state()));
  pass_a_day();
  CHECK(has_archived(ledger.state()));
  sums = {};
  pass_a_day();
  BookCopy book{.sums = sums.statements, .began = new_year};
  book.add(ledger.settled_state().book);
  const auto found = make_bill({&book, 1}, {{{new_year, new_year + 48h}}, {"namespace"}});
  CHECK(hours_text(found.totals.at(0).time, 1) == "24.0");
  CHECK_FALSE(found.closed);
  CHECK(mentions(fmt::format("{}", fmt::join(found.notes, "; ")), "lacks days that the ledger has closed"));
}

TEST_CASE_FIXTURE(Bookkeeper, "book: a range that cuts days without pages is refused, if they have hours") {
  pass(48h);
  commit();
  archive();
  slots.assign(3, {});
  CHECK(by("job", {{new_year, new_year + 24h}}).empty());
  start(usage("long"));
  pass(72h);
  commit();
  archive();
  slots.assign(3, {});
  CHECK(mentions(failure_of<BillError>([&] {
                   return by("job", {{new_year, new_year + 24h}});
                 }),
                 "the range cuts"));
}

TEST_CASE_FIXTURE(Bookkeeper, "book: a backup that is restored after a new ledger bills each second once") {
  start(usage("long"));
  pass(19h);
  commit();
  const auto backup = decode(stored).state;
  now += 1h;
  load({now});
  pass(50h);
  commit();
  archive();
  load(backup);
  pass(1h);
  commit();
  archive();
  CHECK(by("job") == SecondsBy{{"long", 71 * 3'600}});
}

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: rows and a gap that are ahead of the pages go if their days turn out billed") {
  ledger.post({MeterGapFound{now, now + 50h}, UsageBilled{usage("long"), now, now + 50h}}, now);
  ledger.post(BookOpened{{Uid::of("book"), "east"}, 3, Spans{{now, now + 48h}}}, now);
  const auto& open = ledger.settled_state().book.open;
  REQUIRE(open.size() == 1);
  CHECK(std::tuple(open.begin()->second.total() / one_device, open.begin()->second.gap_seconds) ==
        std::tuple(7'200U, 7'200U));
}

TEST_CASE("book: every view has the counters' total, through crashes, restores and a full ring") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Bookkeeper keeper;
    keeper.slot_bytes = 1'200;
    for (const auto* name : {"a", "b", "c"}) keeper.start(Bookkeeper::usage(name, name));
    auto backup = keeper.stored;
    for (int step = 0; step < 80; ++step) {
      keeper.pass(std::chrono::minutes(1 + random() % 2'000));
      if (random() % 4 != 0) keeper.commit();
      keeper.archive(static_cast<unsigned>(random() % 4));
      if (random() % 3 == 0) keeper.crash();
      if (random() % 10 == 0) backup = keeper.stored;
      if (random() % 15 == 0) keeper.load(decode(backup).state);
    }
    keeper.pass(1s);
    const auto truth = 3 * static_cast<std::uint64_t>((keeper.now - new_year).count());
    std::uint64_t counted = 0;
    for (const auto& rows : keeper.ledger.state().series.begin()->second.totals.held)
      counted += rows.second.begin()->second.sum() / one_device;
    CHECK(counted == truth);
    for (const auto* column : {"namespace", "job", "user", "day", "month", "label_team"})
      CHECK(keeper.total_by(column) == truth);
    CHECK(keeper.by("job").size() == 4);
    CHECK(keeper.ledger.state().refused.sum() == 0);
  }
}

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: a page closes early when it is full, and an archive that is stuck loses no hour") {
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 1'100; ++i)
      ledger.post(UsageBilled{usage(fmt::format("{}-{}", round, i)), now, now + 1s}, now);
    pass(round == 0 ? 1h : 24h);
    if (round == 0) CHECK(ledger.state().book.closed.size() == 1);
  }
  CHECK(total_by("job") == 5'500);
  CHECK_FALSE(ledger.state().book.unitemised.empty());
  for (int round = 0; round < 2; ++round) {
    commit();
    archive();
  }
  CHECK(ledger.state().book.unitemised.empty());
  CHECK(by("label_team") == SecondsBy{{"speech", 5'500}});
  CHECK(unpack_book(pack_book(ledger.state(), 1'000), {}) == ledger.state().book);
}

TEST_CASE_FIXTURE(Bookkeeper, "book: a long bill pauses, and one with too many lines is refused") {
  for (int i = 0; i < 3'000; ++i) start(usage(std::to_string(i)));
  pass(10s);
  int pauses = 0;
  BillRequest request{
      .range = whole_month(now), .by = {"job"}, .max_lines = 3'000, .pause = [&] { ++pauses; }};
  CHECK(bill(request).lines.size() == 3'000);
  CHECK(pauses >= 3);
  --request.max_lines;
  CHECK(mentions(failure_of<BillError>([&] { return bill(request); }), "more than 2999 lines"));
}

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: a job without a name in the open page has that of another page, or a note") {
  start(usage("long"));
  pass(25h);
  commit();
  archive();
  start(usage("new"));
  pass(2h);
  auto state = ledger.settled_state();
  for (auto& entry : state.book.open.begin()->second.workloads) entry.second.name.clear();
  ledger.post(LedgerLoaded(state), now);
  const auto shown = bill({whole_month(now), {"job"}});
  CHECK(shown.lines.size() == 2);
  CHECK(by("job") == SecondsBy{{"long", 27 * 3'600}, {"", 2 * 3'600}});
  CHECK(mentions(shown.notes.back(), "2.00 hours of amd.com/gpu show a uid and no job"));
}

TEST_CASE_FIXTURE(Bookkeeper, "book: a ledger without room stores all its hours, with less detail") {
  for (int i = 0; i < 500; ++i) start(usage(std::to_string(i)));
  pass(10s);
  const auto bytes = pack_book(ledger.settled_state(), 1'000);
  CHECK(bytes.size() <= 1'000);
  CHECK(seconds_of(bill_of(unpack_book(bytes, {}), {whole_month(now), {"label_team"}})) ==
        SecondsBy{{"speech", 5'000}});
}

TEST_CASE_FIXTURE(Bookkeeper,
                  "book: idle cost is shared out before any filter, and FOCUS has each day's cost") {
  for (const auto& one : {usage("a"), usage("b"), usage("c"), usage("d", "vision")}) start(one);
  pass(1h);
  const auto prices = read_prices("currency: USD\nprices: [{model: H100, hour: 2}]");
  BillRequest request{
      whole_month(now), {"team"}, false, {}, &prices, {}, LabelSelector::parse("team=speech"), true};
  CHECK(exporter::bill_csv(bill(request)) ==
        "team,resource,hours,cost,idle_cost\nspeech,amd.com/gpu,3.0000,6.00,6.00\n");
  const auto focus = exporter::bill_focus(
      bill({whole_month(now), exporter::focus_columns(), false, {}, &prices, "user-vision"}));
  CHECK(std::ranges::count(focus, '\n') == 2);
  CHECK(mentions(focus, "\n2.0000000000,2.0000000000,2.0000000000,2.0000000000,USD,east,east,"));
  CHECK(mentions(focus, R"(,d,Pod,"{""team"":""vision""}",user-vision,amd.com/gpu,H100,spot)"));
}

TEST_CASE("book: a pod's workload is its group, else its controller, else itself, and has its user") {
  const auto workload_of_pod = [](const std::string& metadata) {
    json::Parser parser;
    const auto text =
        R"({"spec": {"nodeName": "n", "containers": [{"resources": {"limits": {"amd.com/gpu": "1"}}}]},
                          "metadata": {"uid": "1", "namespace": "lab", "name": "alone")" +
        metadata + "}}";
    const auto workload =
        std::get<Pod>(read_object(pod_kind(), parser.parse(text), {.user_keys = {"who"}})).workload;
    return fmt::format("{} {} {}", *workload->kind, workload->name, *workload->user);
  };
  const std::string owned =
      R"(, "ownerReferences": [{"controller": true, "kind": "Workflow", "name": "nightly"}])";
  CHECK(workload_of_pod("") == "Pod alone ");
  CHECK(workload_of_pod(owned + R"(, "labels": {"user": "bo"})") == "Workflow nightly bo");
  CHECK(workload_of_pod(owned + R"(, "annotations": {"kueue.x-k8s.io/pod-group-name": "gang"})") ==
        "PodGroup gang ");
  CHECK(workload_of_pod(
            R"(, "labels": {"user": "bo"}, "annotations": {"training-job-exporter/user": "ada"})") ==
        "Pod alone ada");
  CHECK(
      workload_of_pod(R"(, "labels": {"who": "cy"}, "annotations": {"training-job-exporter/user": "ada"})") ==
      "Pod alone cy");
}
