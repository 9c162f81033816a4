#include "exporter/serve/archiver.hpp"

#include <spdlog/spdlog.h>

#include <random>

#include "metrics/summary/prices.hpp"

namespace exporter {
namespace {

metrics::Uid random_book_id() {
  std::random_device random;
  return metrics::Uid::of(fmt::format("{} {} {} {}", random(), random(), random(), random()));
}

metrics::Stamp end_of(const metrics::Volume& sums) {
  return sums.statements.empty() ? metrics::Stamp() : sums.statements.back().until;
}

/// A slot that is damaged counts as empty, and is written anew in its turn.
metrics::Volume pages_in(const std::optional<std::string>& stored, const std::string& path) {
  try {
    return stored ? metrics::decode_volume(*stored) : metrics::Volume();
  } catch (const metrics::FormatError& error) {
    spdlog::warn("ConfigMap {} {}, so its hours are no longer itemised", path, error.what());
    return {};
  }
}

}  // namespace

Archiver::Archiver(Cluster& cluster, metrics::Ledger& ledger, const ServeOptions& options)
    : cluster_(cluster),
      ledger_(ledger),
      options_(options),
      sums_(value_of(std::string(statements_suffix), statements_key)),
      sums_at_start_(value_of(std::string(statements_suffix), statements_key)) {
  for (std::size_t slot = 0; slot < options.ring_size; ++slot)
    slots_.emplace_back(cluster.client(), cluster.state_namespace(), cluster.state_name() + ring_suffix(slot),
                        std::string(pages_key), std::string(program_name));
}

kubeapi::ConfigMapValue Archiver::value_of(const std::string& suffix, std::string_view key) const {
  return {cluster_.client(), cluster_.state_namespace(), cluster_.state_name() + suffix, std::string(key),
          std::string(program_name)};
}

void Archiver::open() {
  ring_is_known_ = false;
  covered_.clear();
  opening_since_ = cluster_.now().steady;
  const auto id = book_id(ledger_.state());
  metrics::BookOpened opened{{id != metrics::Uid() ? id : random_book_id(), options_.cluster_name},
                             options_.ring_size};
  for (const auto& key : options_.exposition.cost_labels)
    opened.identity.label_keys[metrics::label_name(key)] = key;
  ledger_.post(opened, cluster_.now().wall);
  read_sums();
}

/// The meter waits for the answer only briefly. Should that come late, the sums still refuse a page that
/// overlaps.
void Archiver::read_sums() {
  next_read_ = metrics::Instant::max();
  sums_at_start_.read([this](const kubeapi::ConfigMapValue::Reply& reply) {
    const auto status = reply.response.status;
    const auto asked = std::exchange(opening_since_, {});
    if (!reply.response.ok() && status != 404) {
      next_read_ = kubeapi::Clock::now() + std::chrono::seconds(status == 403 ? 300 : 2);
      return;
    }
    const auto now = cluster_.now().wall;
    const auto metered = ledger_.state().book.until;
    try {
      auto sums = reply.value ? metrics::decode_volume(*reply.value) : metrics::Volume();
      adopt(sums, metered.value_or(now));
      keep_recent(std::move(sums));
    } catch (const metrics::FormatError& error) {
      return spdlog::warn("ConfigMap {}{} {}", cluster_.state_path(), statements_suffix, error.what());
    }
    if (!reply.value && has_archived(ledger_.state()))
      spdlog::warn("ConfigMap {}{} is missing, so only the closed days that the ring has can be billed",
                   cluster_.state_path(), statements_suffix);
    // A ledger that is behind may be a backup, and the sums with it.
    checks_ring_ = options_.selection.pods && (!reply.value || *metered + std::chrono::minutes(1) < now);
    if (!checks_ring_ || kubeapi::Clock::now() < next_try_) return;
    opening_since_ = asked;
    archive({});
  });
}

void Archiver::adopt(const metrics::Volume& sums, metrics::Time since) {
  for (const auto& span : covered_by(sums, since)) add_span(covered_, span);
  const auto& book = ledger_.state().book;
  metrics::BookOpened opened{book.identity, book.ring_size, covered_};
  if (sums.identity.id != metrics::Uid()) opened.identity.id = sums.identity.id;
  opened.identity.label_keys.insert(sums.identity.label_keys.begin(), sums.identity.label_keys.end());
  ledger_.post(opened, cluster_.now().wall);
}

void Archiver::keep_recent(metrics::Volume sums) {
  summed_until_ = end_of(sums);
  std::erase_if(sums.statements,
                [&](const auto& month) { return *month.start < metrics::month_of(cluster_.now().wall); });
  recent_sums_ = std::make_shared<metrics::Volume>(std::move(sums));
}

void Archiver::schedule(const metrics::Committed& committed) {
  if (kubeapi::Clock::now() >= next_read_) read_sums();
  if (kubeapi::Clock::now() < next_try_) return;
  const auto& closed = committed.book.closed;
  const auto& waiting = ledger_.state().book.closed;
  // The last commit may still hold pages that have been archived since.
  if (!closed.empty() && !waiting.empty() && closed.front().id() == waiting.front().id())
    return archive(closed);
  if (checks_ring_) archive({});
}

void Archiver::archive(std::vector<metrics::Statement> pages) {
  next_try_ = metrics::Instant::max();
  pages_ = std::move(pages);
  if (std::exchange(ring_is_known_, true) && !checks_ring_) return prepare_for_ring();
  read_slot(0);
}

void Archiver::read_slot(std::size_t slot) {
  if (slot == 0) sums_of_ring_ = {};
  if (slot == slots_.size()) {
    if (!sums_of_ring_.statements.empty()) adopt(sums_of_ring_, {});
    return prepare_for_ring();
  }
  slots_[slot].read([this, slot](const kubeapi::ConfigMapValue::Reply& reply) {
    if (!reply.response.ok() && reply.response.status != 404) return on_ring_failure(slot, reply.response);
    note_slot(slot, pages_in(reply.value, cluster_.state_path() + ring_suffix(slot)));
    read_slot(slot + 1);
  });
}

void Archiver::note_slot(std::size_t slot, metrics::Volume pages) {
  ring_.note(slot, pages);
  std::erase_if(pages.statements, [this](const auto& page) { return page.until <= summed_until_; });
  // Only without sums can the ring say which book this is.
  if (pages.statements.empty() || (summed_until_ && pages.identity.id != ledger_.state().book.identity.id))
    return;
  try {
    add_pages_to_sums(sums_of_ring_, pages);
    sums_of_ring_.identity = pages.identity;
  } catch (const metrics::FormatError& error) {
    spdlog::warn("a page in ConfigMap {}{} {}", cluster_.state_path(), ring_suffix(slot), error.what());
  }
}

/// The sums will refuse a page whose time was billed before, and the ring must not have it either.
void Archiver::prepare_for_ring() {
  opening_since_.reset();
  auto pages = pages_;
  std::erase_if(pages, [this](const auto& page) { return !within(page.metered, covered_).empty(); });
  for_ring_ = ring_.prepare(pages);
  write_ring();
}

void Archiver::write_ring() {
  const auto next = ring_.slot_for(for_ring_);
  if (!next) return write_sums();
  const auto slot = *next;
  const auto written = std::make_shared<std::pair<metrics::Volume, std::vector<metrics::Time>>>();
  const auto change = [this, slot, written](const std::optional<std::string>& stored) {
    auto& volume = written->first = pages_in(stored, cluster_.state_path() + ring_suffix(slot));
    volume.identity = ledger_.state().book.identity;
    written->second = ring_.fill(slot, volume, for_ring_);
    return encode_volume(volume);
  };
  editor_.edit(slots_[slot], change, [this, slot, written](const kubeapi::Response& response) {
    if (!response.ok()) return on_ring_failure(slot, response);
    if (const auto& gone = written->second; !gone.empty()) {
      spdlog::info("the ring is full, so {} of its oldest pages went, up to {}. Their hours stay in the sums",
                   gone.size(), metrics::day_text(gone.back()));
    }
    ring_.note(slot, written->first);
    // A page is offered once, so that none comes back after a later one has taken its room.
    for (const auto& page : written->first.statements)
      std::erase_if(for_ring_, [&](const auto& offered) { return offered.id == page.id; });
    write_ring();
  });
}

/// A failure that may pass is tried again a few times. The hours do not wait any longer for their detail.
void Archiver::on_ring_failure(std::size_t slot, const kubeapi::Response& response) {
  opening_since_.reset();
  ring_is_known_ = false;
  if (response.status != 403 && ++ring_failures_ < 6) {
    next_try_ = kubeapi::Clock::now() + std::chrono::seconds(5 * ring_failures_);
    return;
  }
  if (!pages_.empty())
    spdlog::warn(
        "hours will not be itemised by job and day, because ConfigMap {}{} cannot take their pages: {}",
        cluster_.state_path(), ring_suffix(slot), response.error);
  write_sums();
}

void Archiver::write_sums() {
  ring_failures_ = 0;
  for_ring_.clear();
  checks_ring_ = false;
  if (pages_.empty() && sums_of_ring_.statements.empty()) {
    next_try_ = {};
    return;
  }
  const auto written = std::make_shared<std::pair<metrics::Volume, metrics::SumsLosses>>();
  const auto change = [this, written](const std::optional<std::string>& stored) {
    auto& sums = written->first = stored ? metrics::decode_volume(*stored) : metrics::Volume();
    if (end_of(sums) < summed_until_) {
      summed_until_ = end_of(sums);
      checks_ring_ = true;
      throw std::runtime_error(
          "it has been deleted or restored, and first gets its pages back from the ring");
    }
    add_pages_to_sums(sums, sums_of_ring_);
    const auto id = std::exchange(sums.identity, ledger_.state().book.identity).id;
    if (id != metrics::Uid()) sums.identity.id = id;
    written->second = add_to_sums(sums, pages_);
    return encode_volume(sums);
  };
  editor_.edit(sums_, change, [this, written](const kubeapi::Response& response) {
    const auto pages = std::exchange(pages_, {});
    next_try_ = kubeapi::Clock::now() + std::chrono::minutes(response.ok() || checks_ring_ ? 0 : 1);
    if (!response.ok()) {
      return spdlog::warn("closed pages stay in the ledger, because ConfigMap {}{} cannot take them: {}",
                          cluster_.state_path(), statements_suffix, response.error);
    }
    for (const auto month : written->second.months) {
      spdlog::warn("ConfigMap {}{} is full, so the statement of {} went", cluster_.state_path(),
                   statements_suffix, metrics::month_text(month));
    }
    for (const auto day : written->second.pages)
      spdlog::warn("a page of {} is left out, because it overlaps time that is billed",
                   metrics::day_text(day));
    sums_of_ring_ = {};
    metrics::PagesArchived archived;
    for (const auto& page : pages) archived.pages.insert(page.id());
    ledger_.post(archived, cluster_.now().wall);
    // The answer to `open` may have been lost.
    if (const auto& book = ledger_.state().book; book.identity.id != written->first.identity.id)
      ledger_.post(metrics::BookOpened{written->first.identity, book.ring_size}, cluster_.now().wall);
    keep_recent(std::move(written->first));
  });
}

}  // namespace exporter
