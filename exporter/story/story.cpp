#include "exporter/story/story.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/figures.hpp"
#include "exporter/render/meanings.hpp"
#include "metrics/summary/restored.hpp"

namespace exporter {
namespace {

using namespace metrics;

constexpr std::size_t max_groups = 7;
constexpr std::size_t max_moments = 12;

class Narrator {
 public:
  Narrator(const JobSummary& summary, const Findings& findings)
      : summary_(summary),
        findings_(findings),
        report_(summary.present()),
        view_(findings.view_of(summary)),
        job_(view_.job),
        moments_(timeline_of(summary, findings)),
        now_(findings.now) {}

  Story tell(const Options& options) && {
    tell_state();
    tell_why();
    tell_replicas();
    tell_timeline(moments_);
    tell_advice();
    story_.push_back({Part::command, "Next:", next_command(summary_, view_, options), Tone::heading});
    return std::move(story_);
  }

 private:
  using Part = Passage::Part;

  [[nodiscard]] std::string since(Stamp time, std::string_view lead) const {
    return time ? fmt::format("{}{} ({} ago)", lead, json::time_text(*time), age_text(*time, now_)) : "";
  }
  void line(std::string text) { story_.push_back({Part::line, {}, std::move(text)}); }
  void detail(std::string text) { story_.push_back({Part::detail, {}, std::move(text)}); }

  void tell_state() {
    const auto& job = summary_.job;
    const auto state = summary_.state;
    const bool well = report_.problems().empty() && state != JobState::failed;
    const auto tone = !well                                                        ? Tone::bad
                      : state == JobState::running || state == JobState::succeeded ? Tone::good
                                                                                   : Tone::pending;
    const auto entered = job_.state_since.or_else(summary_.completed)
                             .or_else(state == JobState::created ? job.created : Stamp());
    story_.push_back(
        {Part::title, fmt::format("{} {}/{}", *job.kind, *job.job_namespace, job.name), {}, Tone::heading});
    story_.push_back({Part::state, std::string(name(state)),
                      entered ? since(entered, " since ") : since(job.created, ", created "), tone});
    if (summary_.deleted) line("It has been deleted, and this is what was kept of it.");
    if (!findings_.orphans.empty()) line(about_orphans(findings_.orphans) + '.');
    if (was_restored(summary_)) line("It was restored from a backup after it had ended.");
    if (summary_.is_workload) line("It is judged only by its pods that ask for accelerators.");
    if (const auto& earlier = findings_.failed_namesake; earlier && earlier->failure) {
      line(fmt::format("An earlier job of this name failed ({}){}. Its UID is {}.",
                       name(earlier->failure->cause), since(earlier->last_event(), " at "),
                       earlier->job.uid.str()));
    }
    if (!summary_.user.empty()) line("User: " + summary_.user);
    if (!summary_.queue.empty()) line("Queue: " + summary_.queue);
    if (report_.diagnosis && !report_.diagnosis->accelerators.empty())
      line("Holds: " + accelerators_text(report_.diagnosis->accelerators));
    for (const auto& [resource, time] : summary_.time_held) {
      line(fmt::format("Held{}: {:.1f} hours of {}", summary_.deleted ? "" : " so far", devices(time) / 3'600,
                       *resource));
    }
  }

  void quote(const std::string& message, bool from_the_end = false) {
    if (!message.empty())
      story_.push_back({.part = Part::quote, .text = message, .from_the_end = from_the_end});
  }

  void place(const std::string& pod, const Symbol& node, const std::string& more) {
    if (!pod.empty()) detail(fmt::format("Pod {}{}{}", pod, node.empty() ? "" : " on node " + *node, more));
  }

  void heading(std::string_view title, Tone tone, std::string_view reason, std::string_view meaning) {
    story_.push_back({Part::heading, fmt::format("{} ({}):", title, reason), std::string(meaning), tone});
  }

  /// The timeline has most messages, and none is said twice.
  void quote_if_new(const std::string& message, bool from_the_end = false) {
    const auto has_it = [&](const Moment& one) {
      return one.event.message.find(message) != std::string::npos;
    };
    if (std::ranges::none_of(moments_, has_it)) quote(message, from_the_end);
  }

  void tell_memory_limit(const std::string& pod_name) {
    const auto* failure = oom_of(pod_name, view_);
    if (failure == nullptr) return;
    detail(failure->memory_limit.empty()
               ? "Its container has no memory limit, so its node ran out of main memory"
               : "Its container went past its limit of " + *failure->memory_limit + " of main memory");
  }

  /// The pod that the peer has replaced is gone, so only the peer's age tells of its loss.
  void tell_replaced_peer(const Problem& problem) {
    const auto* peer = *problem.reason == "Error" ? latecomer(view_) : nullptr;
    if (peer == nullptr || abs(*peer->started - *problem.since) > std::chrono::minutes(5)) return;
    detail(fmt::format("Pod {} started again at about that time, so this one may have died of losing it",
                       peer->name));
  }

  [[nodiscard]] bool is_suspect(const PodFailure& failure) const {
    return findings_.node_book && may_be_the_nodes(failure.cause) &&
           std::ranges::count(suspects(*findings_.node_book, now_), failure.node, &Suspect::node) > 0;
  }

  /// Says whether the node may be to blame.
  void tell_node(const PodFailure& failure) {
    const bool suspect = is_suspect(failure);
    if (suspect) detail("Its node is suspect, so the job may not be to blame: see kubectl training nodes");
    const auto* found = findings_.inventory->node_index().find(failure.node);
    if (found == nullptr) return;
    if (found->fault.empty()) {
      if (failure.cause != Cause::node && !suspect) detail("Its node reports no fault");
      return;
    }
    detail(fmt::format("Its node {} the fault {}{}", failure.cause == Cause::node ? "has" : "also has",
                       *found->fault->reason, since(found->fault->since, ", since ")));
    quote(found->fault->message);
  }

  void tell_place(const QueuePlace& place) {
    detail(fmt::format("Place in its queue: {} of {} that can be seen{}", place.position, place.seen,
                       place.ahead.empty() ? "" : ". Those ahead ask for " + accelerators_text(place.ahead)));
    const auto* queue = findings_.inventory->find_queue(place.queue);
    if (queue != nullptr && queue->pending > place.seen)
      detail(fmt::format("The queue has {} in all. With -A, those of other namespaces count too",
                         queue->pending));
    if (queue != nullptr && queue->strict && place.position > 1)
      detail("The queue is StrictFIFO, so nothing is admitted before those ahead are");
    if (!place.excess.empty()) detail(place.excess + ", so it will never be admitted as it is");
    if (!place.blocked_by.empty())
      detail(
          fmt::format("Workload {} is ahead of it, and will never be admitted as it is", place.blocked_by));
  }

  void tell_why() {
    if (const auto& failure = summary_.failure) {
      const bool told =
          failure->cause == Cause::unknown &&
          (!job_.tags->complaint.empty() || std::ranges::any_of(moments_, [](const Moment& one) {
            return one.event.bad && !one.event.message.empty();
          }));
      heading("Failed", Tone::bad, name(failure->cause),
              told ? "no pod is to blame, and what follows is all that is known"
                   : cause_meanings[failure->cause]);
      place(failure->pod, failure->node,
            failure->exit_code ? " failed first, with exit code " + failure->exit_code_text()
                               : " failed first");
      tell_memory_limit(failure->pod);
      tell_node(*failure);
      if (!job_.tags->detail.empty()) detail(*job_.tags->detail);
      quote_if_new(failure->message, failure->exit_code.has_value());
    }
    if (const auto* waiting = report_.waiting()) {
      heading("Waiting", Tone::pending, name(waiting->reason), meaning_of(*waiting));
      if (report_.accelerators_held() > 0) detail("It runs, and waits to grow");
      if (waiting->since) detail(since(waiting->since, "Since "));
      if (waiting->place) tell_place(*waiting->place);
      quote_if_new(waiting->message);
    }
    const Problem* previous = nullptr;
    for (const auto& problem : report_.problems()) {
      const bool again = problem.kind == ProblemKind::not_starting && summary_.state == JobState::restarting;
      heading(name(problem.kind), Tone::bad, *problem.reason,
              again ? "it has not started again" : problem_meanings[problem.kind]);
      if (*problem.reason == "MissingContainer")
        detail(fmt::format("Its main container must be called {}", framework_of(job_.kind)));
      if (!problem.detail.empty()) detail(problem.detail);
      if (previous == nullptr || previous->pod != problem.pod) {
        place(problem.pod, problem.node,
              (problem.container.empty() ? "" : ", container " + *problem.container) +
                  (problem.since ? ", for " + age_text(*problem.since, now_) : ""));
        tell_memory_limit(problem.pod);
        tell_replaced_peer(problem);
        if (const auto* failure = last_failure_of(problem.pod, view_);
            failure != nullptr && failure->preempted)
          detail("It was preempted");
        quote_if_new(problem.message);
      }
      previous = &problem;
    }
    if (const auto* trouble = trouble_at_the_start(summary_, view_, moments_))
      detail(fmt::format("Its pods had not all started by then. The first trouble was {}, of {} {}",
                         trouble->reason, trouble->kind, trouble->name));
    if (report_.waiting() == nullptr && previous == nullptr && !summary_.failure) tell_calm();
    if (is_finished(summary_.state) && view_.queue != nullptr && view_.queue->admitted)
      line(fmt::format("Its Workload {} still keeps its quota. If that lasts, delete the job to free it.",
                       view_.queue->name));
    if (!is_active(summary_.state) && view_.gang != nullptr && view_.gang->enqueued &&
        !view_.gang->queue.empty())
      line(fmt::format("Its PodGroup {} still keeps its quota. If that lasts, delete the job to free it.",
                       view_.gang->name));
  }

  void tell_calm() {
    story_.push_back({Part::gap});
    if (summary_.deleted || summary_.state == JobState::succeeded) {
      line(summary_.state == JobState::succeeded ? "It has succeeded."
                                                 : "It was deleted before it had finished.");
    } else if (!report_.diagnosis) {
      line(job_.managed_elsewhere ? "Its pods are managed elsewhere, so it is not judged."
                                  : "Its pods cannot be seen, so it is not judged.");
    } else if (job_.suspend_requested) {
      line(job_.has_kueue_queue && !view_.workloads_known
               ? "It is suspended and names a queue. Without its Workload, its place in the queue cannot be "
                 "seen."
               : "It is suspended, and no queue holds it. It stays so until it is resumed.");
    } else {
      for (auto& text : health_of(summary_, view_, moments_, findings_.as_of)) line(std::move(text));
    }
  }

  void tell_timeline(std::vector<Moment> moments) {
    if (moments.empty()) return;
    story_.push_back({Part::heading, "Timeline:", {}, Tone::heading});
    // The first trouble is often the cause, and the last is how things stand. Other events are left out
    // first.
    auto left_out = moments.size();
    for (auto one = moments.begin(); moments.size() > max_moments && one != moments.end();)
      one = one->event.bad ? one + 1 : moments.erase(one);
    if (moments.size() > max_moments)
      moments.erase(moments.begin() + max_moments / 2, moments.end() - max_moments / 2);
    left_out -= moments.size();
    for (const auto& [event, others, passed] : moments) {
      story_.push_back({Part::moment,
                        event.reason,
                        fmt::format("{} {}{}{}", event.kind, event.name,
                                    others > 0 ? fmt::format(" and {} more", others) : "",
                                    event.count > 1 ? fmt::format(", {} times", event.count) : ""),
                        event.bad ? Tone::bad : Tone::plain,
                        {event.at ? json::time_text(*event.at) : "at an unknown time"}});
      quote(event.message, event.message.find('\n') < event.message.size() - 1);
    }
    if (left_out > 0) detail(fmt::format("and {} more, which are left out", left_out));
  }

  void tell_advice() {
    const auto text =
        advice_for(summary_, view_, moments_, summary_.failure && is_suspect(*summary_.failure));
    story_.push_back(text.empty() ? Passage{Part::gap}
                                  : Passage{Part::heading, "What to do:", {}, Tone::heading});
    if (!text.empty()) story_.push_back({Part::advice, {}, text + '.'});
  }

  void tell_replicas() {
    auto groups = report_.diagnosis ? group_replicas(view_) : std::vector<ReplicaGroup>();
    if (groups.empty()) return;
    const auto counts = report_.desired_replicas
                            ? fmt::format("{} of {} run, {} required", report_.running_replicas.value_or(0),
                                          *report_.desired_replicas, report_.required_replicas.value_or(0))
                            : "";
    story_.push_back({Part::heading, "Replicas:", counts, Tone::heading});
    std::int64_t left_out = 0;
    for (; groups.size() > max_groups; groups.pop_back()) left_out += groups.back().count;
    const auto unwell = report_.waiting() != nullptr ? Tone::pending : Tone::bad;
    for (const auto& group : groups) {
      auto where =
          group.example == nullptr
              ? ""
              : group.example->name + (group.example->node.empty() ? "" : " on " + *group.example->node);
      if (group.example != nullptr && group.count > 1) where += fmt::format(" and {} more", group.count - 1);
      if (group.nodes.size() > 1) where += fmt::format(", on {} nodes", group.nodes.size());
      story_.push_back({.part = Part::replicas,
                        .tone = group.well ? Tone::plain : unwell,
                        .cells = {std::to_string(group.count), *group.role, group.status, where}});
    }
    if (left_out > 0) detail(fmt::format("and {} in other conditions", left_out));
  }

  const JobSummary& summary_;
  const Findings& findings_;
  const JobReport& report_;
  JobView view_;
  /// Empty for a job that is gone.
  const Job& job_;
  std::vector<Moment> moments_;
  Time now_;
  Story story_;
};

}  // namespace

std::string about_orphans(std::span<const Orphan> orphans) {
  const auto& first = orphans.front();
  return fmt::format(
      "Pod {} on node {} has outlived its job, and still holds {}{}. Delete such pods to free their "
      "accelerators",
      first.name, *first.node, accelerators_text(first.accelerators),
      orphans.size() > 1 ? fmt::format(", as do {} more", orphans.size() - 1) : "");
}

Story story_of(const JobSummary& summary, const Findings& findings, const Options& options) {
  return Narrator(summary, findings).tell(options);
}

}  // namespace exporter
