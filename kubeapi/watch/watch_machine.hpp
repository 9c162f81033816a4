#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kubeapi/base/backoff.hpp"
#include "kubeapi/base/timer.hpp"
#include "kubeapi/http/http.hpp"
#include "kubeapi/watch/decoder.hpp"
#include "kubeapi/watch/framing.hpp"

namespace kubeapi {

enum class Health : std::uint8_t {
  ok,
  absent,
  forbidden,
  failing,
  /// The resource exists, and is served in no version that can be read.
  unreadable,
};

/// Receives what a list-and-watch finds. No method may destroy or restart the watch that calls it.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  /// The version as of which the first list is wanted. Empty for the present.
  [[nodiscard]] virtual std::string first_version() const { return {}; }
  /// Whether the sink remembers objects that it would take for deleted if the resource were absent.
  [[nodiscard]] virtual bool remembers_objects() const { return false; }
  /// Whether the current version is to be asked for, between a watch that has ended cleanly and the next.
  [[nodiscard]] virtual bool wants_probe() { return false; }

  /// Discard any list that has begun and not ended.
  virtual void list_began() {}
  virtual void listed(const Item& item) = 0;
  /// `complete` is false if an item could not be identified. Returns the version to watch from.
  virtual std::string list_ended(const std::string& version, bool /*complete*/) { return version; }
  /// Never a bookmark or an error.
  virtual void changed(const Event& /*event*/) {}
  /// Nothing has been missed up to `version`, or, if that is empty, up to now.
  virtual void progressed(std::string_view /*version*/) {}
  /// A consistent list that was asked for at `asked` had this version. A watch that reaches it has missed
  /// nothing that happened before `asked`. A clean end shows no such thing: the server ends watches on a
  /// timer.
  virtual void probed(Instant /*asked*/, const std::string& /*version*/) {}
  /// The server has accepted a watch request.
  virtual void opened() {}
  /// The watch has ended early or late, so events may be late until it is `opened` again.
  virtual void interrupted() {}
  /// The watch resumes from an earlier version than `version`, which the collection has reached.
  virtual void resuming(const std::string& /*version*/) {}
  /// Events may have been missed. A list follows.
  virtual void cursor_expired(std::string_view /*why*/) {}
  virtual void health_changed(Health health, const std::string& error) = 0;
  /// The server has just said, perhaps once more, that it does not serve the resource.
  virtual void found_absent() {}
};

struct WatchOptions {
  std::string field_selector{};
  /// Each watch is asked to end within this time, and is given up 10 s later, since a silent watch cannot
  /// be told from a dead one. The server sends a bookmark just before the end.
  std::chrono::seconds longest_watch{80};
  /// The longest wait after a 403 or 404.
  std::chrono::seconds after_refusals = Backoff::after_refusals;
  /// The longest wait while the server cannot be reached. What it serves after a restart is kept for only 75
  /// s.
  std::chrono::seconds while_unreachable = Backoff::while_unreachable;
  /// The server sends no bookmarks for this resource, so a probe before each watch stands in for them.
  bool lacks_bookmarks = false;
  bool namespaced = true;
};

/// The list-and-watch protocol, without I/O: make its `request`, feed it the answer, wait as long as it
/// says, and repeat.
class WatchMachine {
 public:
  static constexpr int page_size = 500;

  WatchMachine(WatchSink& sink, Decoder& decoder, WatchOptions options, std::uint32_t seed);

  [[nodiscard]] Request request(const std::string& collection, Instant now);
  /// Returns false if the rest of the answer is of no use. `on_done` must then be called at once.
  bool on_data(std::string_view data);
  /// Returns how long to wait before the next request.
  [[nodiscard]] Duration on_done(Response response, Instant now);
  /// Whether the next request only asks for the current version, which any namespace shows.
  [[nodiscard]] bool probes() const { return state_ == State::probing; }
  /// Reports a status that was found out without a request, by discovery.
  void report(Health health, const std::string& error);

 private:
  enum class State : std::uint8_t {
    /// A consistent list, page by page. A 429 repeats the page, and any other failure the list.
    listing,
    /// A clean end starts the next watch. 410 or an unreadable event leads to a list, all else to a probe.
    watching,
    /// A list of one item, for the current version. A watch from a later one, as after an etcd restore,
    /// would get no error and no events, so that leads to a list. It also comes before a list of the past.
    probing,
  };

  struct Page {
    std::string version;
    std::string next;
  };

  void on_event(const Event& event);
  void note_clean_end(Instant now);
  std::optional<Page> read_page(Response& response);
  Duration after_list(Response response);
  Duration after_probe(Response response, Instant now);
  Duration after_watch(Response response, Instant now);
  Duration relist(std::string_view why);
  Duration fail(const Response& response);

  WatchSink& sink_;
  Decoder& decoder_;
  WatchOptions options_;
  Backoff backoff_;

  /// Where to watch from. While `lists_the_past_`, also the version of the list.
  std::string version_ = sink_.first_version();
  bool lists_the_past_ = !version_.empty();
  State state_ = lists_the_past_ ? State::probing : State::listing;
  std::string continue_token_;
  /// What the last probe found, until a watch has run its full length.
  std::string probed_version_;
  /// The probe follows a clean end, so no event is waiting unless it is slow.
  bool routine_probe_ = false;
  bool unreachable_ = false;
  bool complete_ = true;
  std::optional<Health> health_;
  std::string error_;
  /// The last failure was a watch's, so a list that works is no reason to hurry.
  bool watch_failed_ = false;
  /// The last watch got 410 before any event.
  bool expired_before_ = false;
  /// The last watch ended within 2 s.
  bool young_before_ = false;

  // Of the request in flight.
  Instant started_;
  std::chrono::seconds length_{};
  bool opened_ = false;
  ListFramer list_;
  LineFramer lines_;
  std::optional<Response> stream_error_;
  bool got_event_ = false;
  bool lost_event_ = false;
};

}  // namespace kubeapi
