#include "metrics/engine/feed_board.hpp"

#include <algorithm>

namespace metrics {
namespace {

using namespace std::chrono_literals;

/// A shorter break, such as a reconnect, is no outage.
constexpr auto shortest_outage = 5s;
constexpr auto shortest_freeze = 3s;
constexpr auto quiet_time = 1s;
constexpr auto longest_wait_to_start = 30s;

}  // namespace

FeedBoard::FeedBoard(std::vector<Feed> feeds)
    : feeds_(std::move(feeds)), progress_(feeds_.size()), needs_(feeds_.size()) {
  for (FeedId id = 0; id < feeds_.size(); ++id) {
    const auto& feed = feeds_[id];
    if (!feed.is_evidence) essential_[feed.scope.only_namespace].push_back(id);
    if (feed.counts_jobs) job_feeds_[{feed.scope.kind, feed.scope.only_namespace}] = id;
    if (!feed.counts_jobs && !feed.watches_pods()) continue;
    for (FeedId other = 0; other < feeds_.size(); ++other) {
      const auto& source = feeds_[other];
      if (other != id &&
          ((source.kind->shapes_the_bill && source.is_beside(feed)) || source.finds_pods_of(feed)))
        needs_[id].push_back(other);
    }
  }
}

void FeedBoard::reset(const Now& now, Time not_before) {
  reset_at_ = ticked_at_ = now.steady;
  waiting_to_start_ = 0;
  for (FeedId id = 0; id < feeds_.size(); ++id) {
    auto& feed = feeds_[id];
    feed.status.reset();
    feed.error.clear();
    feed.listed = false;
    feed.synced = {};
    progress_[id] = {};
    progress_[id].last_current = not_before;
    restart(id, now, not_before);
  }
}

void FeedBoard::restart(FeedId id, const Now& now, std::optional<Time> not_before) {
  auto& progress = progress_[id];
  if (!std::exchange(progress.to_start, true)) ++waiting_to_start_;
  if (not_before) progress.not_before = *not_before;
  note_interrupted(id, now);
}

/// Jobs that are adopted can be judged and retired one by one if their pods are known by then. Events are
/// only kept if their subjects are.
bool FeedBoard::may_start(FeedId id, const Now& now) const {
  if (now.steady - reset_at_ >= longest_wait_to_start || feeds_[id].watches_pods()) return true;
  if (feeds_[id].kind->listed_last) {
    return std::ranges::all_of(feeds_,
                               [](const Feed& feed) { return feed.status || feed.kind->listed_last; });
  }
  return std::ranges::all_of(needs_[id], [this](FeedId other) { return feeds_[other].status.has_value(); });
}

void FeedBoard::end_list(FeedId id, const Cursor& version, bool replays, const Now& now) {
  auto& progress = progress_[id];
  feeds_[id].listed = true;
  feeds_[id].synced = now.wall;
  progress.listing = false;
  progress.listed_at = progress.late_until = version;
  if (replays) return;
  progress.behind_since.reset();
  progress.quiet_at = {};
  progress.not_before = progress.list_began;
  if (feeds_[id].watches_pods()) progress.list_caught_up_at = Instant::max();
}

void FeedBoard::note_opened(FeedId id, const Now& now) {
  auto& progress = progress_[id];
  progress.list_caught_up_at = std::min(progress.list_caught_up_at, now.steady + quiet_time);
  if (std::exchange(progress.behind_since, std::nullopt)) progress.quiet_at = now.steady + quiet_time;
}

void FeedBoard::note_interrupted(FeedId id, const Now& now) {
  auto& since = progress_[id].behind_since;
  since = since.value_or(now.steady);
}

Arrival FeedBoard::note_event(FeedId id, std::string_view version, const Now& now) {
  auto& progress = progress_[id];
  feeds_[id].synced = now.wall;
  const bool backlog = !version.empty() && !is_older(progress.late_until, version);
  if (backlog) progress.quiet_at = now.steady + quiet_time;
  const bool live = now.steady >= std::max(progress.quiet_at, progress.list_caught_up_at) && !is_thawing(now);
  if (live) progress.not_before = now.wall;
  auto arrival = listing(id, now.wall);
  arrival.live = live;
  return arrival;
}

void FeedBoard::set_status(FeedId id, WatchStatus status, std::string error, const Now& now) {
  feeds_[id].status = status;
  feeds_[id].error = std::move(error);
  if (status != WatchStatus::ok) note_interrupted(id, now);
}

bool FeedBoard::tick(const Now& now) {
  if (now.steady - std::exchange(ticked_at_, now.steady) > shortest_freeze) {
    thawed_at_ = now.steady + 2 * quiet_time;
    // A watch that was behind has had no chance to catch up.
    for (auto& progress : progress_) {
      if (progress.behind_since) progress.behind_since = now.steady;
    }
  }
  bool regained = false;
  for (const auto& [key, id] : job_feeds_) {
    if (!feeds_[id].listed) continue;
    auto& progress = progress_[id];
    if (!freshness(id, now).pods_current) continue;
    if (now.wall - progress.last_current > shortest_outage) {
      progress.outage = {progress.last_current, now.wall};
      regained = true;
    }
    progress.last_current = now.wall;
  }
  return regained;
}

Arrival FeedBoard::listing(FeedId id, Time now) const {
  return {{static_cast<std::uint32_t>(id), progress_[id].lists}, now, false, progress_[id].not_before};
}

Freshness FeedBoard::freshness(FeedId id, const Now& now) const {
  // The jobs of a kind that has been removed still have to be followed.
  const bool caught_up = is_current(id, now) || feeds_[id].status == WatchStatus::absent;
  Freshness freshness{.pods_known = pods_known(id), .caught_up = caught_up, .seen_until = *feeds_[id].synced};
  freshness.pods_current = freshness.pods_known;
  for (const auto other : needs_[id]) {
    const auto standing_of_other = standing(other, now);
    freshness.caught_up &= standing_of_other != Standing::catching_up;
    freshness.pods_current &= standing_of_other == Standing::current || feeds_[other].is_evidence;
  }
  freshness.pods_current &= freshness.caught_up;
  return freshness;
}

Outage FeedBoard::outage(FeedId id, Time now) const {
  const auto& progress = progress_[id];
  return now - progress.last_current > shortest_outage ? Outage{progress.last_current, now} : progress.outage;
}

bool FeedBoard::pods_known(FeedId id) const {
  bool watched = false;
  for (const auto other : needs_[id]) {
    const auto& feed = feeds_[other];
    if (!feed.is_evidence && !feed.visible()) return false;
    watched |= feed.watches_pods();
  }
  return watched;
}

bool FeedBoard::can_bill(FeedId pods, const Now& now) const {
  const auto is_ready = [&](FeedId id) {
    // A pod that is paid for is forgotten, so its claims must be known by then.
    const auto& behind = progress_[id].behind_since;
    const bool failing = feeds_[id].kind->metered && !feeds_[id].refused() && behind &&
                         now.steady - *behind < wait_for_failing;
    return !failing && standing(id, now) != Standing::catching_up;
  };
  // Half a list would be stored under the cursor from before it.
  return feeds_[pods].listed && !progress_[pods].listing && is_ready(pods) &&
         std::ranges::all_of(needs_[pods], is_ready);
}

bool FeedBoard::is_behind(FeedId id, const Now& now) const {
  const auto found = essential_.find(feeds_[id].scope.only_namespace);
  return found != essential_.end() && std::ranges::any_of(found->second, [&](FeedId other) {
           return standing(other, now) == Standing::catching_up;
         });
}

std::optional<FeedId> FeedBoard::feed_of(const SeriesKey& key) const {
  auto found = job_feeds_.find({key.kind, {}});
  if (found == job_feeds_.end()) found = job_feeds_.find(key);
  return found == job_feeds_.end() ? std::nullopt : std::optional(found->second);
}

FeedBoard::Standing FeedBoard::standing(FeedId id, const Now& now) const {
  const auto& feed = feeds_[id];
  const auto& progress = progress_[id];
  if (is_thawing(now) && !feed.is_evidence) return Standing::catching_up;
  if ((feed.status == WatchStatus::absent && !feed.listed) || (feed.is_evidence && feed.refused()))
    return Standing::unavailable;
  if (progress.behind_since) {
    // An API server that is starting forbids everything for a moment.
    const Duration wait = feed.is_evidence || feed.refused() ? wait_for_forbidden : wait_for_failing;
    return now.steady - *progress.behind_since < wait ? Standing::catching_up : Standing::unavailable;
  }
  return now.steady < progress.quiet_at ? Standing::catching_up : Standing::current;
}

bool FeedBoard::is_thawing(const Now& now) const {
  return now.steady - ticked_at_ > shortest_freeze || now.steady < thawed_at_;
}

}  // namespace metrics
