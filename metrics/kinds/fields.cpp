#include "metrics/kinds/fields.hpp"

#include <algorithm>
#include <charconv>

#include "json/unicode.hpp"
#include "metrics/kinds/attribution.hpp"
#include "metrics/kinds/registry.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics::fields {
namespace {

constexpr std::int64_t max_count = 1'000'000;

/// A message names the job, so only phrases with a space in them are safe to look for there.
Cause stated_cause(json::Node failed) {
  const auto reason = failed["reason"].text();
  const auto text = failed["message"].text();
  if (contains(reason, "DeadlineExceeded") || contains(text, "specified deadline")) return Cause::deadline;
  if (contains(reason, "OOMKilled")) return Cause::oom;
  if (contains(reason, "Evicted")) return Cause::evicted;
  if (contains(reason, "BackoffLimitExceeded") || reason == "ReachedMaxRestarts" ||
      contains(text, "backoff limit")) {
    return Cause::backoff_limit;
  }
  if (contains(reason, "FailedValidation") || reason == "TrainingRuntimeNotSupported") {
    return Cause::invalid_spec;
  }
  return contains(text, "is failing because") ? Cause::exit_code : Cause::unknown;
}

bool enter(Job& job, JobState state, json::Node found) {
  if (!found) return false;
  job.state = state;
  job.state_since = json::timestamp(found["lastTransitionTime"]);
  if (state == JobState::failed) job.stated_cause = stated_cause(found);
  return true;
}

}  // namespace

std::int32_t count(json::Node node, std::int32_t fallback) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(node.integer(fallback), 0, max_count));
}

std::int32_t times(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>(std::min(std::int64_t{a} * b, max_count));
}

Shape bounded(Shape shape) {
  auto& roles = shape.roles;
  if (roles.size() <= Shape::max_roles) return shape;
  std::ranges::stable_partition(roles.begin() + 1, roles.end(), &Role::helper);
  Role rest{.name = "(others)", .merged = true};
  const auto raise = [](std::int32_t& sum, std::int32_t more) { sum = times(sum + more, 1); };
  for (const auto& role : std::span(roles).subspan(Shape::max_roles - 1)) {
    add(rest.accelerators, role.accelerators, role.replicas);
    raise(rest.replicas, role.replicas);
    raise(rest.succeeded, role.succeeded);
    raise(rest.required, role.waits_its_turn ? 0 : role.required);
    raise(rest.completions, role.waits_its_turn ? 0 : std::max(role.completions, role.required));
    raise(rest.successes_needed, role.successes_needed);
    rest.autoscaled |= role.autoscaled;
  }
  roles.resize(Shape::max_roles - 1);
  roles.push_back(std::move(rest));
  roles.shrink_to_fit();
  return shape;
}

std::optional<std::int32_t> number_in(json::Node label) {
  const auto text = label.scalar();
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

std::string cut(std::string_view text, std::size_t longest) {
  std::size_t size = std::min(text.size(), longest);
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return json::valid_utf8(text.substr(0, size));
}

std::string label(std::string_view text) { return cut(text, 253); }

std::string lower(std::string_view text) {
  auto result = label(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

Symbol word(std::string_view reason) {
  if (reason.size() <= 63 && std::ranges::all_of(reason, is_alphanumeric)) return reason;
  return reason.starts_with("OutOf") ? "OutOfResource" : "Other";
}

Symbol unlisted_word(const Source& source, std::string_view reason) {
  auto& by_namespace = *source.options.unlisted_reasons;
  // Namespaces come and go, and nothing here learns that one has gone.
  if (constexpr std::size_t most = 2'000; by_namespace.size() > most) by_namespace.clear();
  auto& known = by_namespace[label(source.metadata["namespace"].text())];
  auto found = word(reason);
  return known.size() < max_unlisted_reasons || known.contains(found) ? *known.insert(std::move(found)).first
                                                                      : "Other";
}

bool is_unwell(json::Node condition) {
  const auto type = condition["type"].text();
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto one) { return contains(type, one); });
  };
  const auto status = lower(condition["status"].scalar());
  if (is_one_of({"Fail", "Error", "Unschedulable", "Evicted", "Disruption", "Degraded", "Deactivat"}))
    return status == "true";
  return status == "false" && is_one_of({"Ready", "Provisioned", "Created", "Scheduled", "Admitted",
                                         "Available", "Reserved", "Initialized", "Healthy", "Valid"});
}

std::optional<Warning> complaint(const Source& source) {
  std::optional<Warning> latest;
  for (const auto one : source.status["conditions"].items()) {
    if (!is_unwell(one)) continue;
    const Stamp at = json::timestamp(one["lastTransitionTime"]);
    if (latest && latest->at >= at) continue;
    const auto reason = one["reason"].text().empty() ? one["type"] : one["reason"];
    latest = {{},
              {},
              unlisted_word(source, reason.text()),
              at,
              message(source, one["message"]),
              Warning::Rank::unlisted};
  }
  return latest;
}

std::string message(const Source& source, json::Node text) {
  return source.options.verbose ? cut(text.text(), 4096) : std::string();
}

std::string termination_message(const Source& source, json::Node text) {
  const auto& options = source.options;
  return options.for_history && !options.verbose ? gist_of_log(text.text()) : message(source, text);
}

std::string gist_of_log(std::string_view text) {
  auto log = json::valid_utf8(text.substr(0, text.find_last_not_of(" \r\n") + 1));
  if (log.size() <= max_stored_message) return log;
  if (const auto line = log.find('\n', log.size() - max_stored_message - 1); line != std::string::npos)
    return log.substr(line + 1);
  constexpr std::string_view dots = " ... ";
  constexpr std::size_t of_the_end = 64;
  return cut(std::string_view(log).substr(log.rfind('\n') + 1), max_stored_message - of_the_end - dots.size())
      .append(dots)
      .append(log, cut(log, log.size() - of_the_end + 3).size());
}

PackedLabels own_labels(const Source& source) {
  if (!source.options.for_history && !source.options.verbose) return {};
  Labels labels;
  for (const auto one : source.metadata["labels"].members()) labels[label(one.name())] = label(one.scalar());
  constexpr std::size_t room_in_history = 512;
  return {labels, source.options.verbose ? SIZE_MAX : room_in_history};
}

json::Node condition(json::Node status, std::string_view type, bool holds) {
  for (const auto entry : status["conditions"].items()) {
    if (entry["type"].text() != type) continue;
    // In YAML that someone has edited, True may have lost its quotes.
    const auto value = entry["status"];
    if (value.is_text() ? value.text() == (holds ? "True" : "False") : value && value.flag() == holds) {
      return entry;
    }
  }
  return {};
}

json::Node entry_named(json::Node list, std::string_view name) {
  for (const auto entry : list.items()) {
    if (entry["name"].text() == name) return entry;
  }
  return {};
}

Uid uid_of(const KindSpec& kind, json::Node metadata) {
  if (const auto uid = metadata["uid"].text(); !uid.empty()) return Uid::of(uid);
  const auto name = metadata[metadata["name"] ? "name" : "generateName"].text();
  return uid_for_name("unsaved " + *kind.id, metadata["namespace"].text(), name);
}

void identify(Identity& object, const KindSpec& kind, json::Node metadata) {
  object.uid = uid_of(kind, metadata);
  object.kind = kind.id;
  object.job_namespace = label(metadata["namespace"].text());
  object.name = label(metadata[metadata["name"] ? "name" : "generateName"].text());
}

std::optional<Owner> known_owner(json::Node metadata) {
  for (const auto owner : metadata["ownerReferences"].items()) {
    const auto* kind = find_kind(owner["apiVersion"].text(), owner["kind"].text());
    if (kind != nullptr && (kind->role == KindRole::job || kind->role == KindRole::child)) {
      return Owner{kind, Uid::of(owner["uid"].text()), owner["name"].text()};
    }
  }
  return std::nullopt;
}

std::optional<Uid> owner_or_orphan(const Source& pod, std::string_view job_label) {
  if (!pod.metadata["labels"][job_label]) return std::nullopt;
  if (const auto owner = known_owner(pod.metadata)) return owner->uid;
  if (!pod.metadata["ownerReferences"].items().empty()) return std::nullopt;
  return no_owner;
}

Labels wanted_labels(const Source& source) {
  Labels wanted;
  for (const auto& key : source.options.labels) {
    if (const auto value = source.metadata["labels"][key]) wanted[key] = label(value.scalar());
  }
  return wanted;
}

Job start_job(const Source& source, Tags tags) {
  Job job;
  identify(job, source.kind, source.metadata);
  job.created = json::timestamp(source.metadata["creationTimestamp"]);
  job.deleting = static_cast<bool>(source.metadata["deletionTimestamp"]);

  const auto labels = source.metadata["labels"];
  const auto kueue = labels["kueue.x-k8s.io/queue-name"];
  job.has_kueue_queue = static_cast<bool>(kueue);
  for (const auto queue : {labels["kai.scheduler/queue"], kueue}) {
    if (queue) tags.queue = label(queue.scalar());
  }
  if (const auto found =
          tags.complaint.empty() && !condition(source.status, "Failed") ? complaint(source) : std::nullopt) {
    tags.complaint = *found->reason;
    if (tags.message.empty()) tags.message = found->message;
  }
  tags.labels = wanted_labels(source);
  tags.user = read_user(source);
  job.own_labels = own_labels(source);
  if (tags.message.empty()) tags.message = message(source, condition(source.status, "Failed")["message"]);
  job.tags = tags;
  return job;
}

bool says_gpu_is_full(std::string_view message) {
  return contains(message, "out of memory") && (contains(message, "CUDA") || contains(message, "HIP"));
}

void read_deadline(Job& job, json::Node policy) {
  if (const auto seconds = policy["activeDeadlineSeconds"]; seconds && job.started)
    job.deadline =
        *job.started + std::chrono::seconds(std::clamp<std::int64_t>(seconds.integer(), 0, INT32_MAX));
}

Child start_child(const Source& source, Uid owner) {
  Child child;
  identify(child, source.kind, source.metadata);
  child.created = json::timestamp(source.metadata["creationTimestamp"]);
  child.owner = owner;
  child.suspended = source.spec["suspend"].flag();
  if (auto found = source.kind.role == KindRole::evidence ? std::nullopt : complaint(source))
    child.complaint = std::make_shared<Warning>(std::move(*found));
  return child;
}

Object admission_of_owner(const Source& source, Admission admission, json::Node explanation) {
  const auto owner = known_owner(source.metadata);
  // The command line counts those that ask for none among the ones that are ahead in a queue.
  bool wanted = owner || source.options.verbose || !admission.needs.empty();
  for (const auto set : source.spec["podSets"].items())
    wanted = wanted || asks_for_accelerators(set["template"], source.options);
  if (!wanted || condition(source.status, "Finished")) return Unrelated{uid_of(source.kind, source.metadata)};
  auto child = start_child(source, owner ? owner->uid : Uid());
  if (const auto others = source.metadata["ownerReferences"].items(); !owner && !others.empty())
    child.owner = Uid::of((*others.begin())["uid"].text());
  admission.since = Stamp(json::timestamp(explanation["lastTransitionTime"])).or_else(child.created);
  admission.message = message(source, explanation["message"]);
  if (source.options.verbose) {
    admission.resource = std::string(source.kind.plural).append(".").append(source.kind.group);
    admission.name = child.name;
  }
  child.admission = std::make_shared<Admission>(std::move(admission));
  return child;
}

bool enter_resting_state(Job& job, json::Node status, std::string_view success) {
  return enter(job, JobState::failed, condition(status, "Failed")) ||
         enter(job, JobState::succeeded, condition(status, success)) ||
         enter(job, JobState::suspended, condition(status, "Suspended"));
}

void time_by_conditions(Job& job, json::Node status) {
  if (const auto resumed = condition(status, "Suspended", false)) {
    job.started = json::timestamp(resumed["lastTransitionTime"]);
  } else if (!job.suspend_requested && !condition(status, "Suspended") &&
             job.stated_cause != Cause::invalid_spec) {
    job.started = job.created;
  }
  if (is_finished(job.state)) job.completed = job.state_since;
}

void read_manager(Job& job, json::Node managed_by, std::string_view own) {
  job.managed_elsewhere |= !managed_by.text().empty() && managed_by.text() != own;
  job.dispatched = managed_by.text() == "kueue.x-k8s.io/multikueue";
}

}  // namespace metrics::fields
