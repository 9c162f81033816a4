#include "exporter/web/query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "exporter/options/checks.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {

Query::Query(std::string_view text, std::span<const std::string_view> known) : known_(known) {
  constexpr std::size_t longest = 1'000;
  if (text.size() > longest) throw UsageError(fmt::format("the query is longer than {} bytes", longest));
  std::istringstream pairs{std::string(text)};
  for (std::string pair; std::getline(pairs, pair, '&');) {
    if (pair.empty()) continue;
    const auto equals = std::min(pair.find('='), pair.size());
    const auto key = kubeapi::url_decode(pair.substr(0, equals));
    if (!takes(key))
      throw UsageError(fmt::format("this page takes no \"{}\", only {}", key, fmt::join(known, ", ")));
    auto value = kubeapi::url_decode(pair.substr(std::min(equals + 1, pair.size())));
    value.erase(value.find_last_not_of(' ') + 1).erase(0, value.find_first_not_of(' '));
    if (!value.empty() && !values_.emplace(key, std::move(value)).second)
      throw UsageError(key + " is given twice");
  }
}

std::string Query::operator[](std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? "" : found->second;
}

std::size_t Query::number(std::string_view key, std::size_t most) const {
  const auto text = (*this)[key];
  std::size_t value = text.empty() ? 1 : 0;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  if (end != text.data() + text.size() || value < 1 || value > most)
    flags::reject(key, text, fmt::format("a number from 1 to {}", most));
  return value;
}

Sort Query::sort(const std::vector<std::string>& columns, Sort otherwise) const {
  const auto text = (*this)["sort"];
  if (text.empty()) return otherwise;
  Sort asked{text.substr(text.starts_with('-') ? 1 : 0), text.starts_with('-')};
  if (std::ranges::count(columns, asked.key) == 0)
    flags::reject("sort", text, fmt::format("one of {}", fmt::join(columns, ", ")));
  return asked;
}

bool Query::takes(std::string_view key) const { return std::ranges::count(known_, key) > 0; }

std::string Query::with(Changes changes) const {
  auto values = values_;
  for (const auto& [key, value] : changes) values[key] = value;
  std::string text;
  for (const auto& [key, value] : values) {
    if (!value.empty())
      text += fmt::format("{}{}={}", text.empty() ? '?' : '&', key, kubeapi::url_encode(value));
  }
  return text;
}

}  // namespace exporter
