#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace exporter {

/// By which column a table is sorted. A query writes the reverse with a minus before the key.
struct Sort {
  std::string key{};
  bool reverse = false;
};

/// The query of a URL. A key with an empty value, as a form sends it, is as if it were absent.
class Query {
 public:
  using Changes = std::initializer_list<std::pair<std::string, std::string>>;

  Query() = default;
  /// Throws `UsageError` at a key that comes twice, or is not among `known`, which must outlive the query.
  Query(std::string_view text, std::span<const std::string_view> known);

  /// Empty for a key that is absent.
  [[nodiscard]] std::string operator[](std::string_view key) const;
  /// From 1 to `most`, and 1 if the key is absent. Throws `UsageError`.
  [[nodiscard]] std::size_t number(std::string_view key, std::size_t most) const;
  /// `otherwise` if the query has no `sort`. Throws `UsageError` at a key that is none of `columns`.
  [[nodiscard]] Sort sort(const std::vector<std::string>& columns, Sort otherwise = {}) const;
  [[nodiscard]] bool takes(std::string_view key) const;
  /// The query with other values, and its question mark. Empty if no value is left.
  [[nodiscard]] std::string with(Changes changes) const;

 private:
  std::span<const std::string_view> known_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace exporter
