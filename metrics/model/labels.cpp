#include "metrics/model/labels.hpp"

#include <vector>

namespace metrics {

PackedLabels::PackedLabels(const Labels& labels, std::size_t room) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : labels)
    entries.push_back(std::string(key).append(1, '\0').append(value).append(1, '\0'));
  std::ranges::stable_sort(entries, {}, [](const std::string& entry) {
    return std::pair(entry.find('/') != std::string::npos, entry.size());
  });
  std::string text;
  bool all = true;
  for (const auto& entry : entries) {
    const bool fits = text.size() + entry.size() <= room;
    if (fits) text += entry;
    all = all && fits;
  }
  text_ = all ? text + end_mark : text;
}

Labels PackedLabels::unpacked() const {
  Labels labels;
  std::string_view rest = *text_;
  const auto take = [&] {
    const auto part = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    return std::string(part);
  };
  while (rest.size() > 1) {
    auto key = take();
    labels.emplace(std::move(key), take());
  }
  return labels;
}

}  // namespace metrics
