#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "metrics/model/interned.hpp"

namespace metrics {

using Labels = std::map<std::string, std::string, std::less<>>;

/// Empty for a label that is missing.
[[nodiscard]] inline std::string_view value_of(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? std::string_view() : found->second;
}

/// At least what they take in the ledger.
[[nodiscard]] inline std::size_t label_bytes(const Labels& labels) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : labels) bytes += 8 + key.size() + value.size();
  return bytes;
}

/// An object's own labels in one string, which takes a quarter of the memory of a map.
class PackedLabels {
 public:
  /// Labels that are not known.
  PackedLabels() = default;
  /// Keeps as many as fit into `room` bytes. Those without a prefix, which people set, come first.
  PackedLabels(const Labels& labels, std::size_t room);

  [[nodiscard]] Labels unpacked() const;
  [[nodiscard]] bool has_all() const { return text_->ends_with(end_mark); }
  auto operator<=>(const PackedLabels&) const = default;

 private:
  static constexpr char end_mark = '.';
  /// Each key and value ends with a null character.
  Symbol text_;
};

[[nodiscard]] constexpr bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// The Prometheus label for a Kubernetes label key: `example.com/team` becomes `label_example_com_team`.
[[nodiscard]] inline std::string label_name(std::string_view key) {
  auto name = std::string("label_").append(key);
  std::ranges::replace_if(
      name, [](char c) { return !is_alphanumeric(c); }, '_');
  return name;
}

}  // namespace metrics
