#include "metrics/summary/job_json.hpp"

#include <fmt/core.h>

#include <cmath>

#include "json/number.hpp"
#include "json/unicode.hpp"
#include "json/writer.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/ledger/history.hpp"
#include "metrics/summary/bill.hpp"

namespace metrics {
namespace {

std::string accelerators_json(const Accelerators& accelerators) {
  json::Object object;
  for (const auto& [resource, amount] : accelerators)
    object.raw(*resource, fmt::format("{}", devices(amount)));
  return object.str();
}

std::string problem_json(const Problem& problem) {
  json::Object object;
  object.text("problem", name(problem.kind)).text("reason", *problem.reason);
  object.text_or_null("pod", problem.pod).text_or_null("node", *problem.node);
  object.text_or_null("container", *problem.container).time("since", problem.since);
  return object.text_or_null("message", problem.message).str();
}

std::string waiting_json(const Waiting& waiting) {
  json::Object object;
  object.text("reason", name(waiting.reason)).text_or_null("message", waiting.message);
  object.time("since", waiting.since)
      .raw("position", waiting.place ? std::to_string(waiting.place->position) : "null");
  return object.raw("ahead", waiting.place ? accelerators_json(waiting.place->ahead) : "null").str();
}

void add_present(json::Object& object, const JobReport& report) {
  json::Object replicas;
  replicas.integer_or_null("desired", report.desired_replicas);
  replicas.integer_or_null("required", report.required_replicas);
  object.object("replicas", replicas.integer_or_null("running", report.running_replicas));
  object.raw("accelerators", report.diagnosis ? accelerators_json(report.diagnosis->accelerators) : "null");
  object.raw("problems", report.diagnosis ? json::array(report.problems(), problem_json) : "null");
  object.raw("waiting", report.waiting() != nullptr ? waiting_json(*report.waiting()) : "null");
}

template <class Enum>
Enum named(json::Node word, Enum fallback) {
  const auto found = std::ranges::find(all<Enum>, word.text(), name<Enum>);
  return found == all<Enum>.end() ? fallback : *found;
}

PodFailure failure_from_json(json::Node object) {
  PodFailure failure{.cause = named(object["cause"], Cause::unknown),
                     .at = json::timestamp(object["time"]),
                     .message = fields::gist_of_log(object["message"].text()),
                     .pod = object["pod"].string(),
                     .node = object["node"].text()};
  if (object["exit_code"]) failure.exit_code = static_cast<std::int32_t>(object["exit_code"].integer());
  return failure;
}

}  // namespace

std::string to_json(const JobSummary& summary, JsonParts parts) {
  const auto failure_json = [parts](const PodFailure& failure) {
    json::Object object;
    object.text("cause", name(failure.cause)).text("pod", failure.pod).text("node", *failure.node);
    object.integer_or_null("exit_code", failure.exit_code);
    if (parts.present || !failure.message.empty()) object.text_or_null("message", failure.message);
    return object.time("time", failure.at).str();
  };
  const auto& job = summary.job;
  json::Object object;
  object.text("namespace", *job.job_namespace).text("name", job.name).text("uid", job.uid.str());
  object.text("kind", *job.kind)
      .text("framework", summary.is_workload ? "" : framework_of(job.kind))
      .text("state", name(summary.state));
  if (parts.present) add_present(object, summary.present());
  object.raw("failure", summary.failure ? failure_json(*summary.failure) : "null");
  object.time("created", job.created).time("started", summary.started).time("completed", summary.completed);
  if (!parts.present) object.time("updated", summary.updated);
  json::Object labels;
  for (const auto& [key, value] : summary.labels) labels.text(json::valid_utf8(key), value);
  object.text_or_null("queue", summary.queue).object("labels", labels);
  if (parts.present || !summary.user.empty()) object.text_or_null("user", summary.user);
  if (!parts.present && summary.has_all_labels) object.flag("all_labels", true);
  if (!parts.past) return object.str();
  json::Object hours;
  for (const auto& [resource, time] : summary.time_held)
    hours.raw(*resource, hours_text(static_cast<std::uint64_t>(time), exact_decimals));
  object.flag("deleted", summary.deleted)
      .raw("interruptions", json::array(summary.interruptions, failure_json));
  return object.object("accelerator_hours", hours).str();
}

JobSummary summary_from_json(json::Node object) {
  JobSummary summary{{Uid::of(object["uid"].text()), object["kind"].text(), object["namespace"].text(),
                      object["name"].string(), json::timestamp(object["created"])},
                     named(object["state"], JobState::created),
                     object["deleted"].flag(),
                     json::timestamp(object["started"]),
                     json::timestamp(object["completed"]),
                     json::timestamp(object["updated"]),
                     object["queue"].string()};
  summary.user = object["user"].string();
  summary.has_all_labels = object["all_labels"].flag();
  summary.is_workload = object["framework"] && object["framework"].text().empty();
  for (const auto label : object["labels"].members()) summary.labels.emplace(label.name(), label.text());
  for (const auto held : object["accelerator_hours"].members()) {
    const auto text = held.dump();
    std::string_view number = text;
    const auto hours = std::clamp(json::take_number(number).value_or(0), 0.0, 1e12);
    amount_of(summary.time_held, held.name()) = std::llround(hours * 3'600 * one_device);
  }
  if (object["failure"]) summary.failure = failure_from_json(object["failure"]);
  for (const auto one : object["interruptions"].items()) {
    if (summary.interruptions.size() < max_kept_interruptions)
      summary.interruptions.push_back(failure_from_json(one));
  }
  return summary;
}

std::string to_json(const Orphan& orphan) {
  json::Object object;
  object.text("namespace", *orphan.job_namespace).text("pod", orphan.name).text("node", *orphan.node);
  return object.raw("accelerators", accelerators_json(orphan.accelerators)).str();
}

}  // namespace metrics
