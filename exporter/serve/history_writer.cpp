#include "exporter/serve/history_writer.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "exporter/render/history_file.hpp"
#include "json/parser.hpp"
#include "json/timestamp.hpp"

namespace exporter {
namespace {

using namespace std::chrono_literals;

/// For how long an entry is offered to a namespace that refuses it.
constexpr auto patience = 1h;

/// Unknown without the right to read the Namespace.
metrics::Stamp creation_time(const kubeapi::Response& response) {
  try {
    json::Parser parser;
    return json::timestamp(parser.parse(response.body)["metadata"]["creationTimestamp"]);
  } catch (const json::Error&) {
    return {};
  }
}

/// Whether the API server refused a write because the namespace has been deleted.
bool namespace_is_gone(const kubeapi::Response& response) {
  const auto says = [&](const char* words) { return response.error.find(words) != std::string::npos; };
  return (response.status == 404 && says("namespaces \"")) ||
         (response.status == 403 && says("is being terminated"));
}

}  // namespace

/// A failure is not told before it has its cause.
bool HistoryWriter::is_ready(const metrics::JobSummary& entry) const {
  const auto* record = ledger_.record(metrics::key_of(entry.job));
  return !entry.needs_pages && (record == nullptr || !record->recovery.pending_cause);
}

void HistoryWriter::schedule() {
  scheduled_ = cluster_.now().steady;
  for (const auto& entry : ledger_.state().outbox.entries) {
    const bool is_sent = !sent_.empty() && sent_.front().job.job_namespace == entry.job.job_namespace;
    if (!is_sent && is_ready(entry)) pace_.note_waiting(entry.job.job_namespace, scheduled_);
  }
  start_next();
}

void HistoryWriter::start_next() {
  const auto now = cluster_.now().steady;
  // A process that no longer leads has stopped calling `schedule`.
  while (sent_.empty() && now < scheduled_ + 1s) {
    const auto where = pace_.take_due(now);
    if (!where) return;
    std::ranges::copy_if(ledger_.state().outbox.entries, std::back_inserter(sent_), [&](const auto& entry) {
      return entry.job.job_namespace == *where && is_ready(entry);
    });
    if (sent_.empty()) continue;
    namespace_read_ = cluster_.client().send(
        {.path = "/api/v1/namespaces/" + **where},
        {[this](const kubeapi::Response& response) { write(creation_time(response)); }});
  }
}

void HistoryWriter::finish() {
  sent_.clear();
  next_.after({}, [this] { start_next(); });
}

void HistoryWriter::drop(const std::function<bool(const metrics::JobSummary&)>& hopeless) {
  metrics::HistoryDropped dropped;
  std::ranges::copy_if(sent_, std::back_inserter(dropped.entries), hopeless);
  std::erase_if(sent_, hopeless);
  ledger_.post(std::move(dropped), cluster_.now().wall);
}

void HistoryWriter::write(metrics::Stamp namespace_created) {
  drop([&](const auto& entry) { return predates_namespace(entry, namespace_created); });
  if (sent_.empty()) return finish();
  file_.emplace(cluster_.client(), *sent_.front().job.job_namespace, std::string(history_name),
                std::string(history_key), std::string(program_name));
  const auto change = [this](const std::optional<std::string>& stored) {
    const auto& where = sent_.front().job.job_namespace;
    auto history = read_history(stored.value_or(""), where);
    if (!history.damage.empty()) spdlog::warn("{}", damage_note(history, where));
    auto file = with_updates(std::move(history), sent_, cluster_.now().wall);
    sent_bytes_ = file == stored ? 0 : file.size() + file_->foreign_bytes();
    return file;
  };
  editor_.edit(*file_, change, [this](const kubeapi::Response& response) { on_reply(response); });
}

void HistoryWriter::on_reply(const kubeapi::Response& response) {
  const auto now = cluster_.now();
  const auto where = sent_.front().job.job_namespace;
  ++writes_[response.ok()];
  if (response.ok()) {
    pace_.note_written(where, sent_bytes_, now.steady);
    ledger_.post(metrics::HistoryWritten{sent_}, now.wall);
    return finish();
  }
  // The next namespace of that name may be another team's.
  const bool is_gone = namespace_is_gone(response);
  const bool refused = response.status >= 400 && response.status < 500 && response.status != 429;
  drop([&](const auto& entry) { return is_gone || (refused && *entry.updated + patience < now.wall); });
  finish();
  if (is_gone) return;
  pace_.postpone(where, now.steady + (refused ? 60s : 10s));
  if (now.steady < next_warning_) return;
  next_warning_ = now.steady + 5min;
  spdlog::warn("cannot write ConfigMap {}/{}, will retry: {}", *where, history_name, response.error);
}

}  // namespace exporter
