// Prints how many seconds prometheus-cpp's own Registry takes to collect and serialise the series of
// the scrape on standard input: the median of several runs, with no HTTP.
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <map>

namespace {

/// The benchmark's label values hold no quote or backslash.
prometheus::Labels labels_in(const std::string& line) {
  prometheus::Labels labels;
  for (auto at = line.find('{'); at != std::string::npos && line[at] != '}';) {
    const auto equals = line.find('=', at);
    const auto end = line.find('"', equals + 2);
    const auto name = line.substr(at + 1, equals - at - 1);
    labels[name == "le" ? "up" : name] = line.substr(equals + 2, end - equals - 2);
    at = end + 1;
  }
  return labels;
}

}  // namespace

int main() {
  prometheus::Registry registry;
  std::map<std::string, prometheus::Family<prometheus::Gauge>*> families;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.starts_with('#')) continue;
    const auto name = line.substr(0, line.find_first_of("{ "));
    auto& family = families[name];
    if (family == nullptr) family = &prometheus::BuildGauge().Name(name).Register(registry);
    family->Add(labels_in(line)).Set(std::stod(line.substr(line.rfind(' '))));
  }
  std::array<double, 7> seconds{};
  for (auto& run : seconds) {
    const auto start = std::chrono::steady_clock::now();
    if (prometheus::TextSerializer().Serialize(registry.Collect()).empty()) return 1;
    run = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  std::cout << seconds[seconds.size() / 2] << '\n';
}
