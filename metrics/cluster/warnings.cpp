#include "metrics/cluster/warnings.hpp"

namespace metrics {

void Warnings::put(Warning warning, Origin origin, bool subject_is_known) {
  const auto [found, fresh] = by_subject_.try_emplace(warning.subject);
  auto& entry = found->second;
  // A series that goes on is only written every half hour.
  const auto weight = [](const Warning& one) {
    return *one.at + std::chrono::minutes(35) * static_cast<int>(one.rank);
  };
  if (fresh || weight(entry.warning) <= weight(warning) || entry.origin.is_outdated_by(origin)) {
    entry = {std::move(warning), origin, subject_is_known};
  }
  if (fresh && !subject_is_known) unclaimed_.push_back(found->first);
  if (unclaimed_.size() > max_unclaimed) {
    const auto oldest = by_subject_.find(unclaimed_.front());
    if (oldest != by_subject_.end() && !oldest->second.claimed) by_subject_.erase(oldest);
    unclaimed_.pop_front();
  }
}

void Warnings::claim(Uid subject) {
  if (const auto found = by_subject_.find(subject); found != by_subject_.end()) found->second.claimed = true;
}

void Warnings::remove(const Warning& warning) {
  const auto* kept = about(warning.subject);
  if (kept != nullptr && kept->uid == warning.uid) remove_about(warning.subject);
}

void Warnings::remove_unlisted(Origin origin) {
  std::erase_if(by_subject_, [&](const auto& entry) { return entry.second.origin.is_outdated_by(origin); });
}

const Warning* Warnings::about(Uid subject) const {
  const auto found = by_subject_.find(subject);
  return found == by_subject_.end() ? nullptr : &found->second.warning;
}

}  // namespace metrics
