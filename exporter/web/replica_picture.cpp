#include "exporter/web/replica_picture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "exporter/render/svg.hpp"
#include "json/timestamp.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::Segment;
using metrics::Pod;
using metrics::Stamp;

constexpr std::size_t max_lanes = 24;

const std::array<Segment, 4>& phases() {
  static const std::array<Segment, 4> all{
      {{"idle", "waiting"}, {"slow", "starting"}, {"used", "running"}, {"lost", "failed"}}};
  return all;
}
enum PhaseIndex : std::uint8_t { waits, starts, runs, is_down };

/// One row of the picture, whose later segments cover the earlier.
struct Lane {
  Stamp from;
  Stamp until;
  std::vector<Segment> segments{};

  [[nodiscard]] double length() const { return std::max(offset(until), 1.0); }
  [[nodiscard]] double offset(Stamp time) const {
    return static_cast<double>((*std::clamp(time, from, until) - *from).count());
  }
  /// A failure is drawn wide enough to be seen, however short it was.
  void add(PhaseIndex phase, Stamp begin, Stamp end, const std::string& detail = {}) {
    if (!begin) return;
    const auto& [style, title, value, start] = phases().at(phase);
    const auto width = std::max(offset(end) - offset(begin), phase == is_down ? length() / 120 : 0);
    segments.push_back({style, fmt::format("{}{} from {}", title, detail, json::time_text(*begin)), width,
                        std::min(offset(begin), length() - width)});
  }
  void add_failure(const metrics::PodFailure& failure, Stamp end) {
    add(is_down, failure.at, end, fmt::format(" ({})", name(failure.cause)));
  }
};

Lane lane_of(const Pod& pod, Lane lane) {
  const auto end = pod.ended.or_else(lane.until);
  lane.add(waits, pod.created, end);
  lane.add(starts, pod.scheduled, end);
  lane.add(runs, pod.started, end);
  if (!pod.problem) return lane;
  pod.problem->each_failure([&](const metrics::PodFailure& failure) {
    lane.add(runs, failure.started, failure.at);
    lane.add_failure(failure, pod.started > failure.at ? pod.started : end);
  });
  return lane;
}

}  // namespace

Markup replica_picture(const metrics::JobSummary& job, const metrics::JobView& view, metrics::Time now) {
  const auto end = is_finished(job.state) || job.deleted ? job.last_event().or_else(now) : Stamp(now);
  if (!job.job.created) return {};
  Lane empty{job.job.created, std::max(end, job.job.created)};
  for (const auto* pod : view.pods)
    empty.until = std::max(empty.until, pod->alive() ? Stamp(now) : pod->ended);

  auto own = empty;
  own.add(waits, job.job.created, end);
  own.add(runs, job.state == metrics::JobState::created ? Stamp() : job.started, end);
  for (const auto& failure : job.interruptions) own.add_failure(failure, failure.at);
  if (job.failure) own.add(is_down, end, end);
  auto lanes = html::bar(element("b", "The job"), own.segments, own.length());

  auto pods = view.pods;
  std::ranges::sort(pods, {}, [](const Pod* pod) {
    return std::tuple(!pod->problem, std::string_view(*pod->role), pod->index, std::string_view(pod->name));
  });
  for (const auto* pod : std::span(pods).first(std::min(pods.size(), max_lanes)))
    lanes += html::bar(html::text(pod->name), lane_of(*pod, empty).segments, empty.length());
  const auto axis = element(
      "div", element("span", json::time_text(*empty.from)) + element("span", json::time_text(*empty.until)),
      "axis");
  lanes += element(
      "div",
      element("div", pods.size() > max_lanes ? fmt::format("and {} more", pods.size() - max_lanes) : "",
              "dim") +
          axis,
      "bar");
  return element("h2", "Over time") + element("div", lanes, "lanes") + html::legend(phases());
}

}  // namespace exporter::site
