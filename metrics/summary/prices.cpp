#include "metrics/summary/prices.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "json/marked.hpp"
#include "json/timestamp.hpp"
#include "metrics/kinds/fields.hpp"

namespace metrics {
namespace {

using fields::contains;
using fields::lower;
using json::Marked;

[[noreturn]] void refuse(const Marked& value, std::string_view why) {
  throw json::Error(fmt::format("line {}: {}", value.line, why));
}

std::string text_of(const Marked& value, std::string_view key) {
  const auto first = value.text.find_first_not_of(" \t");
  if (value.type != Marked::Type::text || first == std::string::npos)
    refuse(value, fmt::format("{} needs one value", key));
  return value.text.substr(first, value.text.find_last_not_of(" \t") - first + 1);
}

bool is_digits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::uint64_t read_price(const Marked& value) {
  const auto text = text_of(value, "hour");
  const auto point = std::min(text.find('.'), text.size());
  auto fraction = text.substr(std::min(point + 1, text.size()));
  fraction.erase(fraction.find_last_not_of('0') + 1);
  if (!is_digits(text.substr(0, point)) || !is_digits(fraction) || text == "." || point > 9 ||
      fraction.size() > 6)
    refuse(value,
           fmt::format("\"{}\" is not a price: write a number such as 4.50, with up to six decimals", text));
  fraction.resize(6, '0');
  return std::stoull(text.substr(0, point) + fraction);
}

CapacityType read_capacity(const Marked& value) {
  const auto letters = [](std::string text) {
    std::erase_if(text, [](char c) { return !is_alphanumeric(c); });
    return lower(text);
  };
  for (const auto capacity : all<CapacityType>) {
    if (letters(std::string(name(capacity))) == letters(text_of(value, "capacity"))) return capacity;
  }
  refuse(value, fmt::format("\"{}\" is not a capacity: write on-demand, spot or reserved", value.text));
}

/// Calls `take` with each key, in lower case, and its value.
template <class Take>
void each_member(const Marked& map, Take take) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < map.children.size(); i += 2) {
    const auto& key = map.children[i];
    if (!seen.insert(lower(key.text)).second) refuse(key, fmt::format("{} is given twice", key.text));
    if (take(lower(key.text), map.children[i + 1])) continue;
    // In braces, YAML takes the comma of 4,50 for the start of another key.
    if (i > 0 && is_digits(key.text) && !key.text.empty())
      refuse(key, fmt::format("\"{},{}\" is not a price: write a decimal point", map.children[i - 1].text,
                              key.text));
    refuse(key, fmt::format(
                    "\"{}\" is not a key: the file has currency and prices, and a price has model, resource, "
                    "capacity, from and hour",
                    key.text));
  }
}

bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

/// The words of `text`, each with a space before and after it.
std::string spaced_words(std::string_view text) {
  std::string words = " ";
  for (const char c : text) {
    if (is_alphanumeric(c) || words.back() != ' ') words += is_alphanumeric(c) ? c : ' ';
  }
  return words.back() == ' ' ? words : words + ' ';
}

PriceRule read_rule(const Marked& entry) {
  if (entry.type != Marked::Type::map) refuse(entry, "a price looks like {model: \"*H100*\", hour: 4}");
  PriceRule rule{entry.line};
  std::optional<std::uint64_t> hour;
  each_member(entry, [&](const std::string& key, const Marked& value) {
    if (key == "model" || key == "resource") {
      (key == "model" ? rule.model : rule.resource) = lower(text_of(value, key));
    } else if (key == "capacity") {
      rule.capacity = read_capacity(value);
    } else if (key == "from") {
      const auto month = parse_month(text_of(value, key));
      if (!month)
        refuse(value,
               fmt::format("\"{}\" is not a month, or its first day: write it as 2027-01", value.text));
      rule.from = *month;
    } else if (key == "hour") {
      hour = read_price(value);
    } else {
      return false;
    }
    return true;
  });
  if (!hour) refuse(entry, "this price has no hour");
  if (!rule.model.empty() && !has_wildcards(rule.model) && spaced_words(rule.model) == " ")
    refuse(entry, fmt::format("\"{}\" is not a model: write one such as H100", rule.model));
  rule.hour = *hour;
  return rule;
}

bool matches(const std::string& pattern, const std::string& text) {
  return pattern.empty() || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_all(const std::string& pattern) { return pattern.find_first_not_of('*') == std::string::npos; }

bool matches_model(const std::string& pattern, const std::string& model) {
  return pattern.empty() || has_wildcards(pattern) ? matches(pattern, model)
                                                   : contains(spaced_words(model), spaced_words(pattern));
}

bool is_part_of_a_device(const std::string& resource) {
  return resource == folded ||
         std::ranges::any_of(
             std::array{"/mig", "mig.", "shared", "vgpu", "sgpu", "vmlu", "vxpu", "px_nps", "drs-gcu", "/1-"},
             [&](std::string_view word) { return contains(resource, word); });
}

/// A pattern names a slice if it would not also match the whole device.
bool names_the_part(const PriceRule& rule, const std::string& resource) {
  return !matches(rule.resource, resource.substr(0, resource.find('/')) + "/gpu");
}

/// The words with which a model says that it is a slice or a share.
constexpr std::array part_words{"mig", "shared"};

/// A rule prices a slice or a share only if its model or its resource says so. Such a model may go with the
/// resource of the whole card, and such a resource with the model of the whole card.
bool applies(const PriceRule& rule, const std::string& resource, const std::string& model) {
  const auto card_model = model.substr(0, std::min(model.find("-mig"), model.find("-shared")));
  const bool model_says_part = std::ranges::all_of(part_words, [&](const char* word) {
    return !contains(model, std::string("-") + word) || contains(rule.model, word);
  });
  if (card_model != model && model_says_part && matches_model(rule.model, model))
    return matches(rule.resource, resource) || !names_the_part(rule, resource);
  return matches(rule.resource, resource) &&
         (is_part_of_a_device(resource) ? names_the_part(rule, resource) : card_model == model) &&
         (matches_model(rule.model, model) || matches_model(rule.model, card_model));
}

/// Whether the pattern `wide` is sure to match every model that `narrow` matches.
bool covers_model(const std::string& wide, const std::string& narrow) {
  if (matches_all(wide) || wide == narrow) return true;
  if (narrow.empty() || wide.find_first_of("?[\\") != std::string::npos || contains(narrow, "["))
    return false;
  if (!has_wildcards(wide)) {
    // A wildcard may lengthen the word beside it. No rule has a capital letter.
    auto words = narrow;
    std::ranges::replace_if(
        words, [](char c) { return c == '*' || c == '?'; }, 'X');
    return matches_model(wide, words);
  }
  if (has_wildcards(narrow)) return matches(wide, narrow);
  // Any text may stand around and between the words of `narrow`.
  auto pattern = spaced_words(narrow);
  std::ranges::replace(pattern, ' ', '*');
  return matches(wide, pattern);
}

/// Whether `earlier` takes every hour that `later` could price.
bool shadows(const PriceRule& earlier, const PriceRule& later) {
  const bool one_resource = !later.resource.empty() && !has_wildcards(later.resource);
  const bool covers_resource =
      one_resource ? matches(earlier.resource, later.resource) &&
                         (!is_part_of_a_device(later.resource) || names_the_part(earlier, later.resource))
                   : earlier.resource == later.resource ||
                         (matches_all(earlier.resource) && !names_the_part(later, later.resource));
  return covers_resource && earlier.from <= later.from &&
         (!earlier.capacity || earlier.capacity == later.capacity) &&
         covers_model(earlier.model, later.model) && std::ranges::all_of(part_words, [&](const char* word) {
           return !contains(later.model, word) || contains(earlier.model, word);
         });
}

void add_rule(Prices& prices, const Marked& entry) {
  if (constexpr std::size_t most = 2'000; prices.rules.size() >= most)
    refuse(entry, fmt::format("there are more than {} prices", most));
  const auto rule = read_rule(entry);
  for (const auto& earlier : prices.rules) {
    if (!shadows(earlier, rule)) continue;
    refuse(entry, fmt::format("this price can never hold, because the one on line {} comes first and covers "
                              "it: put the later date or the narrower rule first",
                              earlier.line));
  }
  prices.rules.push_back(rule);
}

/// libyaml takes minutes over a megabyte of brackets.
void check_brackets(std::string_view bytes) {
  Marked place{.line = 1};
  int depth = 0;
  for (const char c : bytes) {
    if (c == '\n') ++place.line;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if ((c == '[' || c == '{') && ++depth > 100) refuse(place, "it is too deeply nested");
  }
}

/// Empty for text that is not numbers with a dash, a slash or a point between them.
std::vector<int> numbers_of_date(std::string_view text) {
  std::vector<int> numbers;
  for (const char *next = text.data(), *const end = next + text.size(); next != end;) {
    const auto [after, error] = std::from_chars(next, end, numbers.emplace_back());
    if (error != std::errc{} || (after != end && (after + 1 == end || !contains("-/.", {after, 1}))))
      return {};
    next = after == end ? end : after + 1;
  }
  return numbers;
}

}  // namespace

const PriceRule* Prices::find(const Symbol& resource, const Hardware& hardware, Time month) const {
  const auto name = lower(*resource);
  const auto model = lower(*hardware.model);
  const auto found = std::ranges::find_if(rules, [&](const PriceRule& rule) {
    return month >= rule.from && rule.capacity.value_or(hardware.capacity) == hardware.capacity &&
           applies(rule, name, model);
  });
  return found == rules.end() ? nullptr : &*found;
}

Prices read_prices(std::string_view bytes) {
  check_brackets(bytes);
  Prices prices;
  for (const auto& document : json::read_marked(bytes)) {
    if (document.type == Marked::Type::text && document.text.empty()) continue;
    if (document.type != Marked::Type::map)
      refuse(document, "the file must have the key prices, with a list");
    each_member(document, [&](const std::string& key, const Marked& value) {
      if (key == "currency") {
        const auto first = std::exchange(prices.currency, text_of(value, key));
        if (!first.empty() && lower(first) != lower(prices.currency))
          refuse(value, fmt::format("{} is a second currency, after {}", prices.currency, first));
      }
      if (key != "prices") return key == "currency";
      if (value.type != Marked::Type::list) refuse(value, "prices must be a list");
      for (const auto& entry : value.children) {
        if (entry.type != Marked::Type::text || !entry.text.empty()) add_rule(prices, entry);
      }
      return true;
    });
  }
  if (prices.rules.empty()) throw json::Error("it has no prices");
  return prices;
}

std::optional<Time> parse_month(std::string_view text) {
  auto numbers = numbers_of_date(text);
  if (numbers.size() == 3 && numbers[2] == 1) numbers.pop_back();
  if (numbers.size() != 2) return std::nullopt;
  // A year has four digits, so either order is clear.
  const auto [month, year] = std::minmax(numbers[0], numbers[1]);
  if (month < 1 || month > 12 || year < 1970 || year > 2105) return std::nullopt;
  return std::chrono::sys_days(std::chrono::year(year) / month / 1);
}

std::optional<Time> parse_day(std::string_view text) {
  const auto numbers = numbers_of_date(text);
  if (numbers.size() != 3 || numbers[0] < 1970 || numbers[0] > 2105 || numbers[1] < 1 || numbers[1] > 12 ||
      numbers[2] < 1 || numbers[2] > 31)
    return std::nullopt;
  const auto day = std::chrono::year(numbers[0]) / numbers[1] / numbers[2];
  return day.ok() ? std::optional<Time>(std::chrono::sys_days(day)) : std::nullopt;
}

std::string day_text(Time day) { return json::date_and_time(day).substr(0, 10); }

std::string month_text(Time month) { return json::date_and_time(month).substr(0, 7); }

}  // namespace metrics
