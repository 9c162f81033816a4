// Checks of values that several flags share.

#include "exporter/options/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <CLI/StringTools.hpp>

#include "json/number.hpp"

namespace exporter::flags {

void reject(std::string_view flag, std::string_view value, std::string_view expected) {
  throw UsageError(fmt::format("{}: \"{}\" is not {}", flag, value, expected));
}

using metrics::is_alphanumeric;

bool is_made_of(std::string_view text, std::string_view punctuation, std::size_t longest) {
  return !text.empty() && text.size() <= longest && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && std::ranges::all_of(text, [&](char c) {
           return is_alphanumeric(c) || punctuation.find(c) != std::string_view::npos;
         });
}

void check_name(std::string_view flag, const std::string& name, bool is_namespace) {
  if (!is_made_of(name, is_namespace ? "-" : "-.", is_namespace ? 63 : 253) ||
      CLI::detail::to_lower(name) != name) {
    reject(flag, name, is_namespace ? "a namespace name" : "a Kubernetes object name");
  }
}

std::vector<std::string> entries(const std::vector<std::string>& lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) {
    for (auto entry : CLI::detail::split(list, ',')) {
      if (!CLI::detail::trim(entry).empty() && std::ranges::count(all, entry) == 0) all.push_back(entry);
    }
  }
  return all;
}

std::optional<metrics::Duration> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> units{
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3'600}, {"d", 86'400}, {"w", 604'800}}};
  std::chrono::duration<double> sum{};
  while (!text.empty()) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    const auto after = text.substr(digits.size());
    auto unread = digits;
    const auto number = json::take_number(unread);
    const auto* unit =
        std::ranges::find_if(units, [&](const auto& entry) { return after.starts_with(entry.first); });
    if (!number || !unread.empty() || unit == units.end()) return std::nullopt;
    sum += std::chrono::duration<double>(*number * unit->second);
    text = after.substr(unit->first.size());
  }
  if (sum.count() > 0 && sum < std::chrono::years(100)) return std::chrono::round<metrics::Duration>(sum);
  return std::nullopt;
}

std::vector<std::string> states_in(std::string_view flag, const std::string& list) {
  auto states = entries({CLI::detail::to_lower(list)});
  const auto known = metrics::state_words();
  for (const auto& state : states) {
    if (std::ranges::count(known, state) == 0)
      reject(flag, state, "one of " + CLI::detail::join(known, ", "));
  }
  return states;
}

}  // namespace exporter::flags
