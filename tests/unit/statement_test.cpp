#include <doctest/doctest.h>
#include <fmt/core.h>

#include "exporter/render/bill_output.hpp"
#include "metrics/store/format.hpp"
#include "metrics/store/volume.hpp"
#include "tests/unit/books.hpp"
#include "tests/unit/examples.hpp"

using namespace examples;
using namespace exporter;
using namespace metrics;

namespace {

constexpr std::uint64_t gpu_hour = 3'600 * one_device;

metrics::Item item(const std::string& where, const std::string& team,
                   const char* model = "NVIDIA-H100-80GB-HBM3",
                   CapacityType capacity = CapacityType::on_demand, const char* resource = "nvidia.com/gpu") {
  return {where,    "PyTorchJob",      "main",           Labels{{"label_team", team}},
          resource, {model, capacity}, Activity::running};
}

Bill bill_of_page(Statement page, std::vector<std::string> by, const Prices* prices = nullptr) {
  page.start = new_year;
  return bill_of({.open = {{new_year, page}}}, {whole_month(new_year), std::move(by), false, {}, prices});
}

/// Adds the page to that month, and returns the latest month.
Statement sums_of(Volume& sums, Statement page, int month) {
  page.start = month_of(new_year, month);
  page.seal();
  CHECK(add_to_sums(sums, {&page, 1}).months.empty());
  return unpack_statement(sums.statements.back().bytes);
}

std::string csv(const Statement& statement, std::vector<std::string> by, std::string_view price_file) {
  const auto prices = read_prices(price_file);
  return bill_csv(bill_of_page(statement, std::move(by), &prices));
}

std::string price_error(std::string_view price_file) {
  return failure_of<json::Error>([&] { static_cast<void>(read_prices(price_file)); });
}

}  // namespace

TEST_CASE("13 months of 2,000 rows are kept, and archiving one twice changes nothing") {
  Statement statement;
  for (int i = 0; i < 2'000; ++i)
    statement.rows[item(fmt::format("research-{}", i % 100), fmt::format("team-{}", i / 20))] =
        100'000 * gpu_hour;
  Volume sums;
  for (int month = 0; month < 13; ++month) CHECK(sums_of(sums, statement, month).rows.size() == 2'000);
  const auto before = sums;
  sums_of(sums, statement, 0);
  CHECK(sums.statements.size() == 13);
  CHECK(decode_volume(encode_volume(sums)) == before);
}

TEST_CASE("in full sums, the namespace with the most rows loses its detail, and 2,000 keep their names") {
  Statement statement;
  for (int i = 0; i < 5'000; ++i) statement.rows[item("noisy", fmt::format("{:x>63}", i))] = 1;
  for (int i = 0; i < 2'000; ++i) statement.rows[item(fmt::format("{:n>63}", i), "speech")] = 1;
  Volume sums;
  const auto month = sums_of(sums, statement, 0);
  CHECK(month.total() == 7'000);
  CHECK(month.rows.size() == 2'001);
  CHECK(month.rows.at(coarsened(item("noisy", ""), Folding::labels)) == 5'000);
  CHECK(month.rows.at(coarsened(item(fmt::format("{:n>63}", 7), "speech"), Folding::workload)) == 1);
}

TEST_CASE("priced and unpriced hours never share a row, and notes name their models") {
  Statement statement;
  for (const auto* model : {"A10", "A100", "L40S"}) statement.rows[item("a", "x", model)] = gpu_hour;
  const auto prices = read_prices("prices: [{model: '*A10*', hour: 1}]");
  const auto bill = bill_of_page(statement, {"namespace"}, &prices);
  CHECK(bill_csv(bill) ==
        "namespace,resource,hours,cost\na,nvidia.com/gpu,2.0000,2.00\na,nvidia.com/gpu,1.0000,\n");
  CHECK_FALSE(bill.is_priced());
  CHECK(mentions(bill_table(bill), "1.00 hours of nvidia.com/gpu have no price, on L40S"));
  CHECK(mentions(bill_table(bill), "the price on line 1 holds for several models: A10, A100"));
}

TEST_CASE("the first price that matches wins, and a slice never gets that of a whole GPU") {
  Statement statement;
  statement.rows[item("a", "x")] += 3 * gpu_hour;
  statement.rows[item("b", "x", "NVIDIA-H100-80GB-HBM3", CapacityType::spot)] += 2 * gpu_hour;
  statement.rows[item("c", "x", "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb")] += gpu_hour;
  statement
      .rows[item("d", "x", "NVIDIA-H100-80GB-HBM3", CapacityType::on_demand, "nvidia.com/mig-1g.10gb")] +=
      gpu_hour;
  CHECK(csv(statement, {"namespace"}, R"(
prices:
  - {model: "*h100*", capacity: Spot, hour: 1.5}
  - {model: "*H100*", from: 2026-02, hour: 3.5}
  - {model: "*H100*", hour: 4})") ==
        "namespace,resource,hours,cost\n"
        "a,nvidia.com/gpu,3.0000,12.00\n"
        "b,nvidia.com/gpu,2.0000,3.00\n"
        "c,nvidia.com/gpu,1.0000,\n"
        "d,nvidia.com/mig-1g.10gb,1.0000,\n");
}

TEST_CASE("a price for a slice or a share holds, whether it names the model or the resource") {
  Statement statement;
  statement.rows[item("a", "x", "A10G-SHARED", CapacityType::on_demand, "nvidia.com/gpu.shared")] += gpu_hour;
  statement.rows[item("b", "x", "H100-MIG-1g.10gb", CapacityType::on_demand, "nvidia.com/mig-1g.10gb")] +=
      gpu_hour;
  statement.rows[item("c", "x", "H100-MIG-3g.40gb", CapacityType::on_demand, "nvidia.com/mig-3g.40gb")] +=
      gpu_hour;
  CHECK(csv(statement, {"namespace"}, R"(
prices:
  - {model: "*H100*", hour: 4}
  - {resource: nvidia.com/gpu, hour: 9}
  - {model: "*A10G*SHARED", resource: nvidia.com/gpu, hour: 0.5}
  - {model: "*MIG-1g*", hour: 0.6}
  - {model: H100, resource: nvidia.com/mig-3g.40gb, hour: 2})") ==
        "namespace,resource,hours,cost\n"
        "a,nvidia.com/gpu.shared,1.0000,0.50\n"
        "b,nvidia.com/mig-1g.10gb,1.0000,0.60\n"
        "c,nvidia.com/mig-3g.40gb,1.0000,2.00\n");
}

TEST_CASE("a statement says how many hours rest on their pods' word") {
  Statement statement;
  statement.rows[item("a", "x", "", CapacityType::unknown)] += 2 * gpu_hour;
  statement.rows[item("b", "x")] += gpu_hour;
  CHECK(std::ranges::count(bill_of_page(statement, {"namespace"}).notes,
                           "2.00 hours of nvidia.com/gpu have no known Node, and are billed as their pods "
                           "asked for them") == 1);
}

TEST_CASE("money is rounded once, after adding up") {
  Statement statement;
  // Each of these seconds costs a ninth of a cent.
  for (int i = 0; i < 450; ++i) statement.rows[item("a", std::to_string(i))] += one_device;
  CHECK(mentions(csv(statement, {"namespace"}, "prices: [{hour: 4}]"), "a,nvidia.com/gpu,0.1250,0.50\n"));
}

TEST_CASE("no cell starts a formula") {
  Statement statement;
  statement.rows[item("a", "=1+1")] += gpu_hour;
  CHECK(mentions(csv(statement, {"label_team"}, "prices: [{hour: 4}]"), "\n'=1+1,"));
}

TEST_CASE("a price file that is unclear is refused with its line") {
  CHECK(mentions(price_error("prices:\n- {model: a, hour: 4,50}"), "line 2: \"4,50\" is not a price"));
  CHECK(mentions(price_error("prices:\n- model: a\n  hour: 4,50"), "line 3: \"4,50\" is not a price"));
  CHECK(mentions(price_error("prices:\n- hour: -1"), "line 2: \"-1\" is not a price"));
  CHECK(mentions(price_error("prices:\n- {hours: 4}"), "line 2: \"hours\" is not a key"));
  CHECK(mentions(price_error("prices:\n- {model: a}"), "line 2: this price has no hour"));
  CHECK(mentions(price_error("prices:\n- {from: 2027-01-15, hour: 1}"), "is not a month"));
  CHECK(price_error("Currency: EUR\r\nPrices:\r\n\r\n- {From: 01/2027, Capacity: On Demand, Hour: 4.50}\r\n")
            .empty());
}

TEST_CASE("a price's model without wildcards matches whole words") {
  const auto priced = [](const std::string& pattern, const char* model) {
    const auto prices = read_prices("prices: [{model: '" + pattern + "', hour: 1}]");
    return prices.find("nvidia.com/gpu", {model}, new_year) != nullptr;
  };
  CHECK(priced("H100", "NVIDIA-H100-80GB-HBM3"));
  CHECK(priced("nvidia h100 80GB_HBM3", "NVIDIA-H100-80GB-HBM3"));
  CHECK_FALSE(priced("A10", "NVIDIA-A100-SXM4-80GB"));
  CHECK_FALSE(priced("A100 80GB", "NVIDIA-A100-SXM4-80GB"));
  CHECK_FALSE(priced("H100", "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"));
  CHECK(read_prices("prices: [{model: MIG 1g.10gb, hour: 1}]")
            .find("nvidia.com/mig-1g.10gb", {"NVIDIA-H100-MIG-1g.10gb"}, new_year) != nullptr);
}

TEST_CASE("a price that can never win is refused with both lines, and so is a second currency") {
  const auto error = [](const char* first, const char* second) {
    return price_error(fmt::format("prices:\n- {{{}, hour: 1}}\n- {{{}, hour: 2}}", first, second));
  };
  for (const auto& [wide, narrow] : {std::pair{"model: H100, from: 2026-01", "model: H100, from: 2026-11"},
                                     {"model: '*A10*'", "model: '*A100*'"},
                                     {"model: '*A10*'", "model: A100"},
                                     {"model: H100", "model: NVIDIA H100 NVL"},
                                     {"model: H100", "model: 'NVIDIA-H100-*'"},
                                     {"model: H100", "model: H100, resource: 'nvidia.com/*'"},
                                     {"model: H100, resource: '*'", "model: H100, from: 2026-11"},
                                     {"model: H100", "model: H100, capacity: spot"},
                                     {"model: H100", "model: H100, resource: nvidia.com/gpu"}}) {
    CHECK(mentions(error(wide, narrow), "line 3: this price can never hold, because the one on line 2"));
    CHECK(error(narrow, wide).empty());
  }
  CHECK(error("model: A10", "model: A100").empty());
  CHECK(error("model: A10", "model: 'NVIDIA-A10*'").empty());
  CHECK(error("model: H100", "model: H100, resource: '*/mig-*'").empty());
  CHECK(error("model: H100", "model: H100, resource: nvidia.com/mig-1g.10gb").empty());
  CHECK(error("model: '*H100*'", "model: '*H100*MIG*'").empty());
  CHECK(mentions(price_error("currency: USD\nprices: [{hour: 1}]\n---\ncurrency: EUR"),
                 "line 4: EUR is a second currency, after USD"));
  CHECK(price_error("prices:\n  " + std::string(500'000, '[')) == "line 2: it is too deeply nested");
}
