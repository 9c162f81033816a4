// Sorts jobs, and lays them out as a table.
#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/figures.hpp"
#include "exporter/render/meanings.hpp"
#include "exporter/web/job_list.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter::site {
namespace {

using html::aside;
using html::element;
using html::Markup;
using html::text;
using metrics::JobSummary;

using Order = std::function<std::partial_ordering(const JobSummary&, const JobSummary&)>;

template <class Key>
Order by(Key key) {
  return
      [key](const JobSummary& a, const JobSummary& b) -> std::partial_ordering { return key(a) <=> key(b); };
}

/// Since when the job has been as its row says: stuck, waiting, over, or else there at all.
metrics::Stamp so_since(const JobSummary& job) {
  const auto failed_at = job.failure ? job.failure->at : metrics::Stamp();
  return trouble_since(job.present())
      .or_else(job.completed)
      .or_else(failed_at)
      .or_else(job.deleted ? job.updated : job.started)
      .or_else(job.job.created);
}

std::map<std::string, Order> job_orders() {
  return {{"name", by([](const JobSummary& job) { return std::string_view(job.job.name); })},
          {"namespace", by([](const JobSummary& job) { return std::string_view(*job.job.job_namespace); })},
          {"state", by([](const JobSummary& job) { return name(job.state); })},
          {"holds", by([](const JobSummary& job) { return job.present().accelerators_held(); })},
          {"hours", by([](const JobSummary& job) { return total(job.time_held); })},
          {"for", by([](const JobSummary& job) { return metrics::Time() - *so_since(job); })}};
}

Markup on_node(const Visit& visit, const metrics::Symbol& node) {
  return node.empty() ? Markup() : text(" on ") + visit.node_link(node);
}

Markup verdict_cell(const Visit& visit, const JobSummary& job) {
  const auto& report = job.present();
  Markup cell;
  if (const auto& failure = job.failure) {
    cell += element("b", name(failure->cause), "bad") +
            text(failure->exit_code ? " (exit " + failure->exit_code_text() + ')' : "") +
            on_node(visit, failure->node) + aside(cause_meanings[failure->cause]);
  }
  for (const auto& problem : report.problems()) {
    const bool orphaned = job.deleted && *problem.reason == orphaned_reason;
    cell +=
        element("b", orphaned ? "orphan" : name(problem.kind),
                is_stuck(report, visit.now()) ? "bad" : "pending") +
        text(' ' + (orphaned ? problem.pod : *problem.reason)) + on_node(visit, problem.node) +
        aside(orphaned ? "its job is gone, and it still holds accelerators" : problem_meanings[problem.kind]);
  }
  if (const auto* waiting = report.waiting()) {
    cell += element("b", name(waiting->reason), "pending") +
            text(job.queue.empty() ? "" : " in " + job.queue) +
            aside(std::string(meaning_of(*waiting)) +
                  (report.requested.empty() ? "" : ". It asks for " + accelerators_text(*report.requested)));
  }
  if (!job.failure && !job.interruptions.empty()) {
    const auto& last = job.interruptions.back();
    cell += element("small", text(fmt::format("last interrupted {} ago ({})", age_text(*last.at, visit.now()),
                                              name(last.cause))) +
                                 on_node(visit, last.node));
  }
  const bool is_unjudged = !report.diagnosis && !job.deleted && !is_finished(job.state);
  return is_unjudged ? cell + aside("not judged, since its pods cannot be seen") : cell;
}

Markup holds_cell(const metrics::JobReport& report) {
  if (!report.diagnosis) return {};
  Markup cell;
  for (const auto& [resource, amount] : report.diagnosis->accelerators)
    cell += element("div", text(amount_text(amount) + ' ') + element("span", *resource, "dim"));
  return cell;
}

Markup hours_cell(const metrics::Accelerators& time_held) {
  Markup cell;
  for (const auto& [resource, time] : time_held) {
    cell += element("div", text(metrics::hours_text(static_cast<std::uint64_t>(time), 1)) +
                               (time_held.size() > 1 ? element("span", ' ' + *resource, "dim") : Markup()));
  }
  return cell;
}

}  // namespace

std::vector<std::string> job_sort_keys() {
  std::vector<std::string> keys;
  for (const auto& entry : job_orders()) keys.push_back(entry.first);
  return keys;
}

FirstJobs::FirstJobs(std::size_t kept, const Sort& sort, metrics::Time now) : kept_(kept) {
  before_ = [order = job_orders()[sort.key], reverse = sort.reverse, now](const JobSummary& a,
                                                                          const JobSummary& b) {
    const auto found = order ? order(a, b) : std::partial_ordering::equivalent;
    if (std::is_neq(found)) return std::is_lt(found) != reverse;
    // Namesakes need an order too, or one could be on two pages.
    return is_worse(*a.report, *b.report, now) ||
           (!is_worse(*b.report, *a.report, now) &&
            std::tie(b.job.created, a.job.uid) < std::tie(a.job.created, b.job.uid));
  };
}

void FirstJobs::add(JobSummary job) {
  ++total_;
  jobs_.push_back(std::move(job));
  if (constexpr std::size_t slack = 500; jobs_.size() >= kept_ + slack) prune();
}

void FirstJobs::prune() {
  if (jobs_.size() <= kept_) return;
  std::ranges::nth_element(jobs_, jobs_.begin() + static_cast<std::ptrdiff_t>(kept_), std::cref(before_));
  jobs_.resize(kept_);
}

std::span<const JobSummary> FirstJobs::sorted() {
  prune();
  std::ranges::sort(jobs_, std::cref(before_));
  return jobs_;
}

Markup job_table(const Visit& visit, std::span<const JobSummary> jobs) {
  if (jobs.empty()) return visit.none();
  std::vector<html::Cells> rows;
  for (const auto& job : jobs) {
    const auto& where = *job.job.job_namespace;
    const auto& report = job.present();
    const auto user = job.user.empty()
                          ? Markup()
                          : text(" · ") + html::link(visit.url("jobs", {{"user", job.user}}), job.user);
    const auto replicas =
        report.running_replicas && report.desired_replicas
            ? fmt::format("{} of {} run", *report.running_replicas, *report.desired_replicas)
            : "";
    const auto since = so_since(job);
    rows.push_back(
        {element("b", visit.job_link(job.job)) + element("small", text(*job.job.kind) + user),
         html::link(visit.url("jobs", {{"namespace", where}}), where),
         element("span", job.deleted && !is_finished(job.state) ? "deleted" : name(job.state), "whole") +
             element("small", job.deleted && is_finished(job.state) ? "deleted" : replicas, "whole"),
         verdict_cell(visit, job), text(since ? age_text(*since, visit.now()) : ""), holds_cell(report),
         hours_cell(job.time_held)});
  }
  return html::table({visit.sortable("Job", "name"),
                      visit.sortable("Namespace", "namespace"),
                      visit.sortable("State", "state"),
                      {"Why"},
                      visit.sortable("For", "for", true),
                      visit.sortable("Holds", "holds", true),
                      visit.sortable("Hours", "hours", true)},
                     rows);
}

}  // namespace exporter::site
