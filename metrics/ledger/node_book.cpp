#include "metrics/ledger/node_book.hpp"

#include <algorithm>
#include <cmath>

namespace metrics {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

/// The share of its runs that a bad node is taken to break.
constexpr double breaks = 0.5;
/// The threshold allows for this many runs a month on each node.
constexpr double runs_a_month = 1'000;
constexpr std::uint32_t usual_node_count = 1'000;
/// A namespace's rate is that of about this many of its latest runs, and needs this many elsewhere.
constexpr std::uint32_t run_window = 200;
constexpr std::uint32_t least_runs = 4;
constexpr std::size_t storm_size = 8;
constexpr auto storm_width = 5min;
constexpr days repeat_window{30};
constexpr days probation{7};
/// A shorter fault only counts if it costs a pod.
constexpr auto lasting_fault = 5min;
/// So many pods that are turned away one after another, within a day, name a node.
constexpr std::size_t many_refusals = 5;

template <class Value>
void push(std::vector<Value>& latest, Value value, std::size_t most) {
  latest.push_back(std::move(value));
  if (latest.size() > most) latest.erase(latest.begin());
}

bool is_near(Stamp a, Stamp b) { return std::chrono::abs(*a - *b) <= storm_width; }

bool faults_repeat(const NodeRecord& record, Time now) {
  const auto& faults = record.faults;
  return faults.size() >= 2 && *faults.back() - *faults[faults.size() - 2] <= repeat_window &&
         (!record.cleared || now < *record.last_faulty + probation);
}

bool breaks_runs(const NodeBook& book, const NodeRecord& record, Time now) {
  const auto among = record.among > 0      ? record.among
                     : book.node_count > 0 ? book.node_count
                                           : usual_node_count;
  return !record.hits.empty() && now < *record.hits.back().at + probation &&
         evidence(record, book.namespaces) >= std::log(runs_a_month * among);
}

bool turns_pods_away(const NodeRecord& record, Time now) {
  const auto& times = record.refusals;
  return times.size() == many_refusals && *times.back() - *times.front() <= days(1) &&
         now < *times.back() + probation;
}

/// Makes room for one more. Faults are common in a large fleet, so the nodes with faults alone and the others
/// each make room among themselves once they have half of it.
NodeRecord& record_of(NodeBook& book, const Symbol& node) {
  if (book.nodes.size() < NodeBook::max_nodes || book.nodes.contains(node)) return book.nodes[node];
  const auto only_faults = [](const auto& entry) {
    return entry.second.blames.empty() && entry.second.refusals.empty();
  };
  const bool of_faults =
      static_cast<std::size_t>(std::ranges::count_if(book.nodes, only_faults)) > NodeBook::max_nodes / 2;
  book.nodes.erase(std::ranges::min_element(book.nodes, {}, [&](const auto& entry) {
    const auto& record = entry.second;
    const auto weight = evidence(record, book.namespaces) +
                        static_cast<double>(6 * record.faults.size() + 3 * record.refusals.size());
    return std::tuple(only_faults(entry) != of_faults, weight,
                      record.hits.empty() ? record.last_faulty : record.hits.back().at);
  }));
  return book.nodes[node];
}

void count_run(NodeBook& book, const RunEnded& run, Time now) {
  if (book.namespaces.size() >= NodeBook::max_namespaces && !book.namespaces.contains(run.job_namespace))
    book.namespaces.erase(
        std::ranges::min_element(book.namespaces, {}, [](const auto& entry) { return entry.second.last; }));
  auto& count = book.namespaces[run.job_namespace];
  ++count.runs;
  count.last = now;
  if (!run.first_to_fail.empty()) {
    ++count.failures;
  } else {
    const auto only_node = run.nodes.size() == 1 ? fingerprint(*run.nodes.front()) : 0;
    if (std::exchange(count.succeeded_on, only_node) != only_node)
      count.succeeded_elsewhere = count.succeeded;
    count.finished = std::max(count.finished, run.at);
    // A run that began long before a pod says little of the program that this pod was given.
    count.succeeded =
        std::max(count.succeeded, std::min<Stamp>(run.at, *run.started.or_else(run.at) + 10min));
  }
  if (count.runs < 2 * run_window) return;
  count.runs /= 2;
  count.failures = (count.failures + 1) / 2;
  for (auto& entry : book.nodes) {
    if (const auto own = entry.second.blames.find(run.job_namespace); own != entry.second.blames.end())
      own->second.latest /= 2;
  }
}

void clear_blames(NodeRecord& record) {
  record.blames.clear();
  record.spared = 0;
}

/// The trials of a sweep with a typo fail together, and say no more of their node than one of them does.
/// `previous` is the time of the node's last failure.
bool is_independent(const NodeBook& book, const Blames& earlier, const NodeBlamed& blame, Stamp previous) {
  if (earlier.count == 0 || (earlier.last_job == fingerprint(blame.job.uid.str()) && blame.run_nodes > 1))
    return true;
  const auto found = book.namespaces.find(blame.job.job_namespace);
  if (found == book.namespaces.end()) return false;
  const auto& count = found->second;
  const bool here = count.succeeded_on == fingerprint(*blame.node.name);
  if (!here && previous < blame.started && count.finished >= blame.started) return true;
  return (here ? count.succeeded_elsewhere : count.succeeded) >= blame.started;
}

/// Returns whether the fault is new, and no part of a storm.
bool add_fault(NodeBook& book, const Node& node, Stamp since, Time now) {
  const auto struck = [&](Stamp time) { return is_near(time, since); };
  if (std::ranges::any_of(book.storms, struck) || since < node.repaired) return false;
  auto& record = record_of(book, node.name);
  record.uid = node.uid;
  // A repair reboots the node, and one fault may follow another without a break.
  const auto gap = node.cordoned ? 30min : record.cleared ? 0min : 1min;
  const bool undated = !record.cleared && !record.faults.empty() && node.fault->undated;
  const bool fresh = *since > *record.last_faulty + gap && !undated;
  record.last_faulty = now;
  record.cleared = false;
  if (!fresh) return false;
  push(record.faults, since, 4);
  const auto count = std::ranges::count_if(
      book.nodes, [&](const auto& entry) { return std::ranges::any_of(entry.second.faults, struck); });
  if (static_cast<std::size_t>(count) < storm_size) return true;
  push(book.storms, since, 64);
  for (auto& entry : book.nodes) std::erase_if(entry.second.faults, struck);
  return false;
}

void drop_evidence_before(NodeRecord& record, Stamp repaired) {
  const auto is_older = [&](Stamp time) { return time <= repaired; };
  if (std::erase_if(record.hits, [&](const Hit& hit) { return is_older(hit.at); }) > 0) {
    record.stalled = 0;
    record.ranks.clear();
  }
  std::erase_if(record.blames, [&](const auto& entry) { return is_older(entry.second.since); });
  if (record.blames.empty()) clear_blames(record);
  std::erase_if(record.faults, is_older);
  std::erase_if(record.refusals, is_older);
}

}  // namespace

double evidence(const NodeRecord& record, const std::map<Symbol, RunCount>& namespaces) {
  auto sum = record.spared * std::log(1 - breaks);
  for (const auto& [where, blames] : record.blames) {
    const auto found = namespaces.find(where);
    const auto all = found == namespaces.end() ? RunCount() : found->second;
    const auto own = std::min(blames.latest, all.failures);
    // Jobs that have hardly run elsewhere may fail anywhere, and then only their size says how often a node
    // is first.
    const auto rate = all.runs - own < least_runs ? 1.0 : (all.failures - own + 1.0) / (all.runs - own + 2.0);
    const auto by_chance = rate * blames.count / std::max(blames.nodes, 1U);
    sum += blames.count * std::log(1 - breaks + breaks / by_chance);
  }
  return sum;
}

std::vector<Suspect> suspects(const NodeBook& book, Time now) {
  std::vector<Suspect> found;
  for (const auto& [node, record] : book.nodes) {
    const Suspect one{node, breaks_runs(book, record, now), faults_repeat(record, now),
                      turns_pods_away(record, now)};
    if (one != Suspect{node}) found.push_back(one);
  }
  return found;
}

void NodeBook::check_identity(const Node& node, Time now) {
  const auto known = nodes.find(node.name);
  if (known == nodes.end() || (node.uid == Uid() && !node.gone)) return;
  auto& record = known->second;
  if (node.gone || (record.uid != Uid() && record.uid != node.uid)) return void(nodes.erase(known));
  record.uid = node.uid;
  // An administrator's clock may be a little ahead.
  if (node.repaired && *node.repaired <= now + 1min) drop_evidence_before(record, node.repaired);
}

void NodeBook::add(const RunEnded& run, Time now) {
  count_run(*this, run, now);
  for (const auto& node : run.nodes) {
    const auto found = node == run.first_to_fail ? nodes.end() : nodes.find(node);
    if (found == nodes.end() || found->second.blames.empty()) continue;
    ++found->second.spared;
    if (evidence(found->second, namespaces) <= 0) clear_blames(found->second);
  }
}

void NodeBook::add(const NodeBlamed& blame, Time now) {
  const auto& node = blame.node;
  const auto& where = blame.job.job_namespace;
  if (node.gone || node.created > blame.at || (blame.at <= node.repaired && *node.repaired <= now + 1min))
    return;
  check_identity(node, now);
  // All the pods that one fault costs are one piece of evidence.
  const bool counts = !blame.fault_since || add_fault(*this, node, blame.fault_since, now);
  auto& record = record_of(*this, node.name);
  if (node.uid != Uid()) record.uid = node.uid;
  if (!breaks_runs(*this, record, now)) record.among = node_count;
  const auto previous = record.hits.empty() ? Stamp() : record.hits.back().at;
  constexpr std::size_t longest_name = 100;
  push(record.hits, {(*where + '/').append(blame.job.name).substr(0, longest_name), blame.at}, 3);
  if (!counts || std::ranges::count(record.ranks, blame.rank) > 0) return;
  push(record.ranks, blame.rank, 8);
  if (record.blames.size() >= 8 && !record.blames.contains(where)) return;
  auto& blames = record.blames[where];
  if (is_independent(*this, blames, blame, previous))
    blames = {blames.count + 1, blames.nodes + blame.run_nodes, blames.latest + 1,
              blames.count == 0 ? blame.at : blames.since};
  blames.last_job = fingerprint(blame.job.uid.str());
}

/// Pods that are scheduled within the same second are turned away together, and count once.
bool NodeBook::add(const PodTurnedAway& refusal) {
  auto& times = record_of(*this, refusal.node).refusals;
  if (!times.empty() && refusal.scheduled <= times.back()) return false;
  push(times, refusal.scheduled, many_refusals);
  return true;
}

bool NodeBook::observe(const Node& node, Time now) {
  const auto state = [&] {
    const auto found = nodes.find(node.name);
    auto record = found == nodes.end() ? NodeRecord() : found->second;
    record.last_faulty = {};
    return record;
  };
  const auto before = state();
  check_identity(node, now);
  const auto known = nodes.find(node.name);
  const bool has_latched = *node.fault->since + Fault::latches_after < *node.later_fault->since;
  const auto& fault = has_latched ? node.later_fault : node.fault;
  if (!node.gone && !fault.empty() && *fault->since + lasting_fault <= now) {
    add_fault(*this, node, fault->since, now);
  } else if (known != nodes.end() && !known->second.faults.empty() && !known->second.cleared) {
    // A young fault is only the one that has been counted if that cost a pod.
    if (fault.empty() || fault->since <= known->second.last_faulty) known->second.last_faulty = now;
    known->second.cleared = fault.empty();
  }
  return state() != before;
}

void NodeBook::expire(Time now) {
  for (auto& [node, record] : nodes) {
    if (record.hits.empty() || *record.hits.back().at + probation <= now) clear_blames(record);
    if (!record.refusals.empty() && *record.refusals.back() + probation <= now) record.refusals.clear();
  }
  std::erase_if(nodes, [&](const auto& entry) {
    const auto& record = entry.second;
    const bool faulty =
        !record.faults.empty() && (!record.cleared || now < *record.last_faulty + repeat_window);
    return !faulty && record.blames.empty() && record.refusals.empty();
  });
  std::erase_if(namespaces, [&](const auto& entry) { return *entry.second.last + repeat_window <= now; });
}

}  // namespace metrics
