// Any objects are read or refused, and whatever is read can be judged, counted, stored and shown.
#include <cstdint>
#include <cstdlib>

#include "exporter/cli/inspect_output.hpp"
#include "exporter/story/story.hpp"
#include "json/documents.hpp"
#include "metrics/exposition/exposition.hpp"
#include "metrics/meter/meter.hpp"
#include "metrics/rules/counting.hpp"
#include "metrics/rules/failures.hpp"
#include "metrics/summary/job_json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const metrics::Time now(std::chrono::hours(500'000));
  const exporter::Options options;
  exporter::ClusterSnapshot objects(options, false);
  try {
    json::read_documents(std::string(reinterpret_cast<const char*>(data), size),
                         [&](json::Node document, std::size_t) { objects.add_document(document); });
  } catch (const json::Error&) {
    // What was read before the error is still worth judging.
  }
  const auto findings = std::move(objects).conclude(now);
  const auto snapshot = std::make_shared<metrics::Snapshot>();
  metrics::Ledger ledger({});
  for (const auto& summary : findings.jobs) {
    static_cast<void>(to_json(summary) + story_text(story_of(summary, findings, options), false));
    if (!summary.report) continue;
    const auto view = findings.view_of(summary);
    ledger.post(count_job(ledger.state(), view.job, {now, std::nullopt, size % 2 == 0}), now);
    const auto* stored = ledger.record(key_of(view.job));
    auto record = stored != nullptr ? *stored : metrics::JobRecord();
    record.recovery.gang_state = metrics::GangState::whole;
    const auto found = review_failures(record, view, count_replicas(view), {}, now + std::chrono::minutes(1));
    if (stored != nullptr) ledger.post(found.postings, now);
    metrics::Meter meter({now, now}, {});
    for (const auto* pod : view.pods) meter.apply(*pod, metrics::Change::added, {.now = now});
    for (const auto& usage : meter.collect({}).usage) {
      if (usage.until < usage.from || usage.until > now) std::abort();
    }
    snapshot->live_jobs.jobs.push_back(summary.report);
  }
  if (metrics::decode(metrics::encode({}, ledger.state())).state != ledger.state()) std::abort();
  snapshot->committed = metrics::Committed::of({}, ledger.state(), 0);
  static_cast<void>(exporter::jobs_table(findings.jobs, now, true, true));
  for (metrics::Exposition text(snapshot); !text.next().empty();) {
  }
  return 0;
}
