#include "json/timestamp.hpp"

#include <fmt/core.h>

namespace json {

using namespace std::chrono;

std::optional<sys_seconds> timestamp(Node node) {
  const auto text = node.text();
  if (text.empty()) return std::nullopt;
  const auto digits = [&](std::size_t at, std::size_t count) {
    int value = 0;
    for (std::size_t i = at; i < at + count; ++i) {
      if (i >= text.size() || text[i] < '0' || text[i] > '9') node.reject("an RFC 3339 time");
      value = value * 10 + (text[i] - '0');
    }
    return value;
  };
  const auto date = year(digits(0, 4)) / digits(5, 2) / digits(8, 2);
  const auto clock = hours(digits(11, 2)) + minutes(digits(14, 2)) + seconds(digits(17, 2));
  const auto zone = text.find_first_of("Zz+-", 19);
  if (!date.ok() || zone == std::string_view::npos) node.reject("an RFC 3339 time");

  sys_seconds time = sys_days(date) + clock;
  if (text[zone] == '+' || text[zone] == '-') {
    const auto offset = hours(digits(zone + 1, 2)) + minutes(digits(zone + 4, 2));
    time += text[zone] == '+' ? -offset : offset;
  }
  if (time <= sys_seconds{}) return std::nullopt;
  return time;
}

std::string date_and_time(sys_seconds time) {
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

}  // namespace json
