#include "exporter/web/pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "exporter/render/figures.hpp"
#include "exporter/render/text.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter::site {
namespace {

using html::element;
using html::Markup;
using html::Segment;
using metrics::Activity;
using metrics::Use;
/// Accelerator time by the name of its activity, which is empty for pods of no job.
using Hours = std::map<std::string_view, std::uint64_t>;

constexpr std::size_t max_bars = 8;

std::array<Segment, 6> segments_of(Hours hours) {
  const auto amount = [&](Activity activity) { return static_cast<double>(hours[name(activity)]); };
  return {{{"used", "running", amount(Activity::running)},
           {"other", "held by other pods", static_cast<double>(hours[""])},
           {"slow", "starting: not all replicas ran yet", amount(Activity::starting)},
           {"lost", "stalled: a replica was lost", amount(Activity::stalled)},
           {"left", "lingering: the job was over", amount(Activity::lingering)},
           {"idle", "unobserved: the exporter was away", amount(Activity::unobserved)}}};
}

Markup left_out(std::size_t count) {
  return count > max_bars ? element("p", fmt::format("and {} more", count - max_bars), "dim") : Markup();
}

}  // namespace

std::array<Segment, 4> use_segments(const metrics::Per<Use, double>& devices) {
  return {{{"used", "held by jobs", devices[Use::jobs]},
           {"other", "held by other pods, such as notebooks", devices[Use::other]},
           {"lost", "down: on a faulty or cordoned node", devices[Use::down]},
           {"idle", "idle", devices[Use::idle]}}};
}

Markup accelerators_now(const Visit& visit) {
  const auto& snapshot = *visit.snapshot;
  auto section = element("h2", "Accelerators now");
  std::map<std::pair<metrics::Symbol, metrics::Symbol>, metrics::Per<Use, std::int64_t>> models;
  for (const auto& [device, uses] : snapshot.surroundings.utilisation) {
    for (const auto use : metrics::all<Use>) models[{device.first, device.second.model}][use] += uses[use];
  }
  if (models.empty())
    return section + element("p",
                             "None can be seen. That needs Nodes with accelerators, the right to read them, "
                             "and all namespaces.",
                             "dim");
  const auto total = [](const auto& uses) { return std::reduce(uses.values.begin(), uses.values.end()); };
  std::vector<std::pair<decltype(models)::key_type, decltype(models)::mapped_type>> largest(models.begin(),
                                                                                            models.end());
  std::ranges::stable_sort(largest, std::greater(), [&](const auto& model) {
    return metrics::whole_devices({{model.first.first, total(model.second)}});
  });
  for (const auto& [device, uses] : std::span(largest).first(std::min(largest.size(), max_bars))) {
    const auto& [resource, model] = device;
    metrics::Per<Use, double> devices;
    for (const auto use : metrics::all<Use>) devices[use] = metrics::devices(uses[use]);
    section += html::bar(
        element("b", model.empty() ? "Unknown model" : *model) + element("span", ' ' + *resource, "dim"),
        use_segments(devices), metrics::devices(total(uses)),
        html::text(fmt::format("Of {}: {} in jobs, {} other, {} down, {} idle", amount_text(total(uses)),
                               amount_text(uses[Use::jobs]), amount_text(uses[Use::other]),
                               amount_text(uses[Use::down]), amount_text(uses[Use::idle]))));
  }
  return section + left_out(models.size()) + html::legend(use_segments({}));
}

Markup hours_this_month(const Visit& visit) {
  const auto& snapshot = *visit.snapshot;
  if (!snapshot.committed) return {};
  const auto start = metrics::month_of(snapshot.taken);
  auto section = element("h2", "Hours held in " + metrics::month_text(start));
  metrics::BookCopy book;
  book.add(snapshot.committed->book);
  if (snapshot.recent_sums) book.sums = snapshot.recent_sums->statements;
  metrics::BillRequest request{metrics::whole_month(start), {"namespace", "activity"}};
  request.pause = [&] { visit.reader.pause(); };
  const auto by_activity = metrics::make_bill({&book, 1}, request);
  if (by_activity.lines.empty()) return section + element("p", "None yet.", "dim");
  std::map<Row, Hours> activities;
  for (const auto& line : by_activity.lines)
    activities[{line.cells[0], line.cells[2]}][line.cells[1]] = line.time;
  request.by = {"namespace"};
  auto lines = metrics::make_bill({&book, 1}, request).lines;
  std::ranges::stable_sort(lines, std::greater(), &metrics::Line::time);
  for (const auto& line : std::span(lines).first(std::min(lines.size(), max_bars))) {
    auto& hours = activities[line.cells];
    const auto wasted =
        hours[name(Activity::starting)] + hours[name(Activity::stalled)] + hours[name(Activity::lingering)];
    section += html::bar(
        html::link(visit.url("usage", {{"namespace", line.cells[0]}, {"by", "job"}}), line.cells[0]) +
            element("span", ' ' + line.cells[1], "dim"),
        segments_of(hours), static_cast<double>(lines.front().time),
        html::text(fmt::format("{} hours, of which {} wasted", metrics::hours_text(line.time, 1),
                               metrics::hours_text(wasted, 1))));
  }
  return section + left_out(lines.size()) + html::legend(segments_of(Hours())) +
         element("small", html::text("Wasted hours are those starting, stalled and lingering. ") +
                              html::link(visit.url("usage"), "All usage"));
}

}  // namespace exporter::site
