// The sections of the status page that are drawn as bars.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "exporter/render/figures.hpp"
#include "exporter/web/status_sections.hpp"
#include "metrics/summary/bill.hpp"

namespace exporter::status {
namespace {

using html::element;
using html::Markup;
using html::Segment;
using metrics::Activity;
using metrics::Use;
/// Accelerator time by the name of its activity, which is empty for pods of no job.
using Hours = std::map<std::string_view, std::uint64_t>;

constexpr std::size_t max_bars = 12;

std::array<Segment, 4> segments_of(const metrics::Per<Use, std::int64_t>& uses) {
  const auto amount = [&](Use use) { return metrics::devices(uses[use]); };
  return {{{"used", "held by jobs", amount(Use::jobs)},
           {"other", "held by other pods, such as notebooks", amount(Use::other)},
           {"lost", "down: on a faulty or cordoned node", amount(Use::down)},
           {"idle", "idle", amount(Use::idle)}}};
}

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

Markup accelerators(const metrics::Snapshot& snapshot) {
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
    section += html::bar(
        element("b", model.empty() ? "Unknown model" : *model) + element("span", ' ' + *resource, "dim"),
        segments_of(uses), metrics::devices(total(uses)),
        html::text(fmt::format("Of {}: {} in jobs, {} other, {} down, {} idle", amount_text(total(uses)),
                               amount_text(uses[Use::jobs]), amount_text(uses[Use::other]),
                               amount_text(uses[Use::down]), amount_text(uses[Use::idle]))));
  }
  return section + left_out(models.size()) + html::legend(segments_of(metrics::Per<Use, std::int64_t>()));
}

Markup month(const metrics::Snapshot& snapshot) {
  if (!snapshot.committed) return {};
  const auto start = metrics::month_of(snapshot.taken);
  auto section = element("h2", "Hours held in " + metrics::month_text(start));
  metrics::BookCopy book;
  book.add(snapshot.committed->book);
  if (snapshot.recent_sums) book.sums = snapshot.recent_sums->statements;
  const auto by_activity =
      metrics::make_bill({&book, 1}, {metrics::whole_month(start), {"namespace", "activity"}});
  if (by_activity.lines.empty()) return section + element("p", "None yet.", "dim");
  std::map<Row, Hours> activities;
  for (const auto& line : by_activity.lines)
    activities[{line.cells[0], line.cells[2]}][line.cells[1]] = line.time;
  auto lines = metrics::make_bill({&book, 1}, {metrics::whole_month(start), {"namespace"}}).lines;
  std::ranges::stable_sort(lines, std::greater(), &metrics::Line::time);
  for (const auto& line : std::span(lines).first(std::min(lines.size(), max_bars))) {
    auto& hours = activities[line.cells];
    const auto wasted =
        hours[name(Activity::starting)] + hours[name(Activity::stalled)] + hours[name(Activity::lingering)];
    section +=
        html::bar(element("b", line.cells[0]) + element("span", ' ' + line.cells[1], "dim"),
                  segments_of(hours), static_cast<double>(lines.front().time),
                  html::text(fmt::format("{} hours, of which {} wasted", metrics::hours_text(line.time, 1),
                                         metrics::hours_text(wasted, 1))));
  }
  return section + left_out(lines.size()) + html::legend(segments_of(Hours())) +
         html::aside("Wasted hours are those starting, stalled and lingering. For the bill:") +
         element("code", "kubectl training report --by=namespace,activity");
}

}  // namespace exporter::status
