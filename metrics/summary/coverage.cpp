#include "metrics/summary/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "json/timestamp.hpp"

namespace metrics {
namespace {

std::string span_text(const Span& span) {
  return fmt::format("from {} until {}", json::time_text(span.from), json::time_text(span.until));
}

}  // namespace

std::string range_text(const Spans& range) {
  if (range == whole_month(range.front().from)) return month_text(range.front().from);
  std::vector<std::string> parts;
  for (const auto& span : range) {
    const auto last = day_of(span.until, -1);
    parts.push_back(day_text(span.from) + (last == span.from ? "" : " to " + day_text(last)));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::vector<std::string> add_coverage(Bill& bill, const BookCopy& book, const BillRequest& request,
                                      const Statement& shown) {
  const auto& metered = shown.metered;
  const auto range = range_text(request.range);
  const auto holes = without(request.range, metered);
  std::vector<std::string> notes{range + (holes.empty() ? " is metered in full" : " is not metered")};
  if (!metered.empty()) {
    const Span extent{metered.front().from, metered.back().until};
    if (!holes.empty()) notes.front() = fmt::format("{} is metered {}", range, span_text(extent));
    for (const auto& hole : within(holes, {extent})) notes.push_back("nothing is metered " + span_text(hole));
    bill.since = std::min<Stamp>(bill.since.or_else(extent.from), extent.from);
    bill.until = std::max<Stamp>(bill.until, extent.until);
  }
  bill.knows_capacity = bill.knows_capacity || !shown.capacity.empty();
  bill.gap_seconds += shown.gap_seconds;
  if (shown.gap_seconds > 0) {
    notes.push_back(
        fmt::format("the pod watch had gaps of {} seconds in all. Pods that were deleted in a gap are "
                    "only billed up to its start",
                    shown.gap_seconds));
  }
  if (shown.refused_postings > 0) {
    notes.push_back(
        fmt::format("hours may be missing: the ledger refused {} updates, because of a bug in the exporter",
                    shown.refused_postings));
  }
  for (const auto& where : shown.unwatched) {
    if (request.namespaces.empty() || std::ranges::count(request.namespaces, *where) > 0)
      notes.push_back(
          fmt::format("hours of namespace {} may be missing: its pods could not be watched", *where));
  }
  if (shown.lacks_namespaces)
    notes.emplace_back(
        "some cost labels are those of jobs and pods alone: the exporter could not read Namespaces");
  if (shown.capacity.empty() && (request.capacity || request.share_idle))
    notes.emplace_back(
        "the capacity is not known: that needs an exporter that watches all pods and may read Nodes");
  const auto until = std::max(*book.until(), metered.empty() ? Time() : metered.back().until);
  // A ledger has metered all the time since it began, so what the book lacks of that is lost.
  const bool lacks_sums = (book.sums.empty() || book.began) && !within(holes, {{*book.began, until}}).empty();
  if (lacks_sums) {
    notes.emplace_back(
        book.sums.empty()
            ? "closed days are in the ConfigMap of statements, which is not at hand"
            : "hours are missing: the ConfigMap of statements lacks days that the ledger has closed");
  }
  if (until < request.range.back().until)
    notes.push_back(range + " is not closed, so its hours may still rise");
  bill.closed = bill.closed && !lacks_sums && until >= request.range.back().until;
  notes.insert(notes.end(), book.notes.begin(), book.notes.end());
  return notes;
}

}  // namespace metrics
