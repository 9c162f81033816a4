#include "metrics/engine/history_pace.hpp"

#include <algorithm>

namespace metrics {
namespace {

constexpr std::chrono::seconds gathering_time{5};
constexpr std::chrono::seconds longest_rest{40};
constexpr std::size_t bytes_a_second_of_rest = std::size_t{8} * 1024;
/// Stands for the size of a history that has not been written lately.
constexpr std::size_t usual_history_bytes = std::size_t{256} * 1024;

}  // namespace

const HistoryPace::Write* HistoryPace::last_write_of(const Symbol& job_namespace) const {
  const auto found = std::find_if(writes_.rbegin(), writes_.rend(),
                                  [&](const Write& one) { return one.job_namespace == job_namespace; });
  return found == writes_.rend() ? nullptr : &*found;
}

void HistoryPace::note_waiting(const Symbol& job_namespace, Instant now) {
  const auto [due, fresh] = due_.try_emplace(job_namespace, now + gathering_time);
  if (const auto* last = fresh ? last_write_of(job_namespace) : nullptr) {
    const auto rest = std::min(std::chrono::seconds(last->bytes / bytes_a_second_of_rest), longest_rest);
    due->second = std::max(due->second, last->at + rest);
  }
}

std::optional<Symbol> HistoryPace::take_due(Instant now) {
  while (!writes_.empty() && writes_.front().at + std::chrono::minutes(1) <= now) writes_.pop_front();
  const auto next = std::ranges::min_element(due_, {}, [](const auto& entry) { return entry.second; });
  if (next == due_.end() || next->second > now) return std::nullopt;
  const auto* last = last_write_of(next->first);
  auto bytes = last != nullptr ? last->bytes : usual_history_bytes;
  for (const auto& write : writes_) bytes += write.bytes;
  return bytes <= bytes_a_minute ? std::optional(due_.extract(next).key()) : std::nullopt;
}

void HistoryPace::note_written(const Symbol& job_namespace, std::size_t bytes, Instant now) {
  writes_.push_back({job_namespace, bytes, now});
}

}  // namespace metrics
