#include "kubeapi/watch/watch_machine.hpp"

#include <fmt/core.h>

#include <utility>

#include "kubeapi/base/url.hpp"

namespace kubeapi {

namespace {

using namespace std::chrono_literals;

bool is_before(std::string_view a, std::string_view b) {
  return std::pair(a.size(), a) < std::pair(b.size(), b);
}

}  // namespace

WatchMachine::WatchMachine(WatchSink& sink, Decoder& decoder, WatchOptions options, std::uint32_t seed)
    : sink_(sink), decoder_(decoder), options_(std::move(options)), backoff_(seed) {}

Request WatchMachine::request(const std::string& collection, Instant now) {
  started_ = now;
  list_ = ListFramer();
  lines_ = LineFramer();
  stream_error_.reset();
  got_event_ = opened_ = false;

  Request request;
  request.bulk = true;
  request.timeout = 60s;
  if (state_ == State::watching) {
    // Of random length, so that the watches do not all reconnect together.
    const Duration longest = options_.longest_watch;
    length_ = std::chrono::floor<std::chrono::seconds>(backoff_.between(longest * 3 / 4, longest));
    request.timeout = length_ + 10s;
    request.coalesce = true;
    request.path = fmt::format("{}?watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                               collection, version_, length_.count());
  } else if (state_ == State::probing) {
    request.timeout = 20s;
    // With a selector, the server would scan for a match.
    request.path = collection + "?limit=1";
    return request;
  } else {
    request.path = fmt::format("{}?limit={}", collection, page_size);
    if (continue_token_.empty()) {
      complete_ = true;
      sink_.list_began();
      if (lists_the_past_) request.path += "&resourceVersionMatch=Exact&resourceVersion=" + version_;
    } else {
      request.path += "&continue=" + url_encode(continue_token_);
    }
  }
  if (const auto& fields = options_.field_selector; !fields.empty())
    request.path += "&fieldSelector=" + url_encode(fields);
  return request;
}

bool WatchMachine::on_data(std::string_view data) {
  const bool first = !std::exchange(opened_, true);
  if (state_ != State::watching) {
    list_.feed(data, [this](std::string_view text, bool truncated) {
      if (state_ == State::probing) return;
      const auto item = decoder_.item(text, truncated, options_.namespaced);
      complete_ &= static_cast<bool>(item.object);
      sink_.listed(item);
    });
    return true;
  }
  if (first) sink_.opened();
  lines_.feed(data, [this](std::string_view text, bool truncated) {
    if (!stream_error_) on_event(decoder_.event(text, truncated, options_.namespaced));
  });
  if (!stream_error_) report(Health::ok, {});
  return !stream_error_;
}

void WatchMachine::on_event(const Event& event) {
  if (event.type == Event::Type::error) {
    stream_error_ = {.status = event.code,
                     .error = fmt::format("HTTP {}: {}", event.code, event.item.defect)};
    return;
  }
  if (event.type == Event::Type::bookmark) {
    sink_.progressed(event.resource_version);
  } else {
    sink_.changed(event);
  }
  // The events after an unreadable one are still good, so the list that makes up for it can wait.
  if (event.type == Event::Type::unreadable) {
    lost_event_ = true;
  } else {
    version_ = event.resource_version;
    got_event_ = true;
  }
}

Duration WatchMachine::on_done(Response response, Instant now) {
  if (state_ == State::listing) return after_list(std::move(response));
  if (state_ == State::probing) return after_probe(std::move(response), now);
  return after_watch(stream_error_.value_or(std::move(response)), now);
}

/// Turns `response` into a failure if it does not hold a whole page.
std::optional<WatchMachine::Page> WatchMachine::read_page(Response& response) {
  if (!response.ok()) return std::nullopt;
  try {
    json::Parser parser;
    const auto root = parser.parse(list_.envelope());
    Page page{root["metadata"]["resourceVersion"].string(), root["metadata"]["continue"].string()};
    const bool has_items =
        list_.envelope().find(R"("items":)") != std::string::npos && root["items"].items().empty();
    if (has_items && is_resource_version(page.version)) return page;
    throw json::Error("it has no items or no resourceVersion");
  } catch (const json::Error& error) {
    response = {.error = fmt::format("the answer is not a list: {}", error.what())};
    return std::nullopt;
  }
}

Duration WatchMachine::after_list(Response response) {
  const auto page = read_page(response);
  if (response.status != 429) continue_token_ = page ? page->next : "";
  // A server that cannot list the past at all says 400 or 422.
  if (lists_the_past_ && (response.status == 410 || response.status == 400 || response.status == 422))
    return relist(response.error);
  if (!page) return fail(response);
  complete_ &= !list_.skipped_items();
  if (!continue_token_.empty()) return {};
  version_ = sink_.list_ended(page->version, complete_);
  state_ = State::watching;
  if (std::exchange(lists_the_past_, false)) sink_.resuming(probed_version_);
  if (!watch_failed_) backoff_.reset();
  report(Health::ok, {});
  return {};
}

Duration WatchMachine::after_probe(Response response, Instant now) {
  const auto page = read_page(response);
  const bool routine = std::exchange(routine_probe_, false) && page && now - started_ < 2s;
  if (!routine) sink_.interrupted();
  if (!page) return fail(response);
  if (is_before(page->version, version_)) {
    backoff_.reset();
    return relist("the API server has gone back to an earlier resourceVersion");
  }
  probed_version_ = page->version;
  sink_.probed(started_, probed_version_);
  if (!lists_the_past_ && !routine) sink_.resuming(probed_version_);
  state_ = lists_the_past_ ? State::listing : State::watching;
  return {};
}

Duration WatchMachine::after_watch(Response response, Instant now) {
  const bool worked = got_event_ || (now - started_ >= 1s && (response.ok() || now - started_ >= 30s));
  if (worked) backoff_.reset();
  const bool was_cut = opened_ && response.status == 0 && now - started_ < length_;
  const bool young = now - started_ < 2s;
  const bool young_before = std::exchange(young_before_, young);
  // Everything before the cut has arrived, or the end of the connection would not have.
  if (was_cut && !young && !lost_event_) sink_.progressed({});
  if (!response.ok() || !worked || lost_event_) sink_.interrupted();
  if (response.status == 410) {
    // The first one is routine, however long the outage before it. Only a run of them has to slow down.
    if (!std::exchange(expired_before_, !worked)) backoff_.reset();
    watch_failed_ = true;
    return relist(response.error);
  }
  if (std::exchange(lost_event_, false)) return relist("an event could not be read");
  if (response.ok() && worked) {
    note_clean_end(now);
    return {};
  }
  // Load balancers cut idle connections, which is no failure if the server answers the probe. One that
  // reloads cuts them all, whatever their age, so only a run of young ones has to slow down.
  if (was_cut && (!young || !young_before)) {
    if (!young) backoff_.reset();
    state_ = State::probing;
    return {};
  }
  watch_failed_ = true;
  // A 429 says that this very server is still starting its cache, so there is nothing new to probe for.
  if (response.status != 429) state_ = State::probing;
  if (response.ok()) response = {.error = "the watch was closed at once"};
  return fail(response);
}

void WatchMachine::note_clean_end(Instant now) {
  watch_failed_ = expired_before_ = false;
  const auto due = started_ + length_;
  sink_.progressed({});
  if (now > due + 2s) sink_.interrupted();
  // A watch that ends early may have been ended by a proxy whose own connection had died.
  if (options_.lacks_bookmarks && now + 1s > due && is_before(version_, probed_version_))
    version_ = probed_version_;
  routine_probe_ = options_.lacks_bookmarks || sink_.wants_probe();
  if (routine_probe_) state_ = State::probing;
}

Duration WatchMachine::relist(std::string_view why) {
  lists_the_past_ = false;
  probed_version_.clear();
  sink_.cursor_expired(why);
  state_ = State::listing;
  lost_event_ = false;
  const bool first = backoff_.failures() == 0;
  const auto delay = backoff_.next(Backoff::after_errors);
  return first ? Duration{} : delay;
}

Duration WatchMachine::fail(const Response& response) {
  // A server that is starting refuses requests for a moment, and must not inherit the delays of its outage.
  const bool unreachable = response.unreachable() && !opened_;
  if (std::exchange(unreachable_, unreachable) && !unreachable) backoff_.reset();
  // A few 429s are routine after a CRD has been installed or the API server has restarted.
  if (response.status != 429 || backoff_.failures() >= 3) {
    const auto code = response.status;
    report(code == 403 ? Health::forbidden : code == 404 ? Health::absent : Health::failing, response.error);
  }
  return backoff_.next(unreachable          ? options_.while_unreachable
                       : response.refused() ? options_.after_refusals
                                            : Backoff::after_errors,
                       response.retry_after);
}

void WatchMachine::report(Health health, const std::string& error) {
  if (health_ != health || error_ != error) {
    health_ = health;
    error_ = error;
    sink_.health_changed(health, error);
  }
  if (health == Health::absent) sink_.found_absent();
}

}  // namespace kubeapi
