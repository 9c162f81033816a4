#include "metrics/kinds/needs.hpp"

#include <array>

#include "json/number.hpp"
#include "metrics/kinds/fields.hpp"
#include "metrics/kinds/resources.hpp"

namespace metrics {
namespace {

/// Tenants write these lists. A part that is longer is left out, so that it rules out no node.
constexpr std::size_t max_entries = 32;
constexpr std::size_t max_values = 1'024;

bool is_basic(std::string_view resource, const ReadOptions& options) {
  return resource == "cpu" || resource == "memory" ||
         (fields::contains(resource, "/") && options.accelerators.unit_of(resource) != 0);
}

template <class Predicate>
Amounts amounts_in(json::Node list, Predicate wanted, std::size_t most = max_entries) {
  Amounts amounts;
  for (const auto quantity : list.members()) {
    if (quantity && amounts.size() < most && wanted(quantity.name()))
      amounts.emplace_back(fields::label(quantity.name()), std::min(read_quantity(quantity), 1e18));
  }
  return amounts;
}

/// The sum of the containers and sidecars, or else the largest init container or the pod's own request.
template <class Predicate>
Amounts requests_of(json::Node spec, Predicate wanted) {
  Amounts sum;
  Amounts peak;
  const auto take = [&](json::Node resources, bool lasts) {
    auto own = amounts_in(resources["limits"], wanted);
    for (const auto& [resource, amount] : amounts_in(resources["requests"], wanted))
      entry_of(own, resource) = amount;
    for (const auto& [resource, amount] : own) {
      if (amount == 0 || (peak.size() >= max_entries && !find_amount(peak, resource))) continue;
      auto& most = entry_of(peak, resource);
      most = std::max(most, lasts ? entry_of(sum, resource) += amount : amount);
    }
  };
  for (const auto container : spec["initContainers"].items())
    take(container["resources"], container["restartPolicy"].text() == "Always");
  for (const auto container : spec["containers"].items()) take(container["resources"], true);
  take(spec["resources"], false);
  std::ranges::sort(peak);
  return peak;
}

void add_requirements(std::vector<Requirement>& term, json::Node expressions) {
  constexpr std::array<std::string_view, 6> operators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  for (const auto expression : expressions.items()) {
    const auto* test = std::ranges::find(operators, expression["operator"].text());
    Requirement one{fields::label(expression["key"].text()),
                    static_cast<Requirement::Operator>(test - operators.begin())};
    for (const auto value : expression["values"].items()) one.values.push_back(code_of(value.scalar()));
    if (test != operators.end() && term.size() < max_entries && one.values.size() <= max_values)
      term.push_back(std::move(one));
  }
}

std::vector<std::vector<Requirement>> terms_of(json::Node spec) {
  std::vector<Requirement> selector;
  for (const auto label : spec["nodeSelector"].members()) {
    if (selector.size() < max_entries)
      selector.push_back({fields::label(label.name()), Requirement::Operator::in, {code_of(label.scalar())}});
  }
  std::vector<std::vector<Requirement>> terms;
  const auto affinity = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const auto term : affinity["nodeSelectorTerms"].items()) {
    if (terms.size() == max_entries) return {selector};
    add_requirements(terms.emplace_back(selector), term["matchExpressions"]);
    add_requirements(terms.back(), term["matchFields"]);
  }
  if (terms.empty() && !selector.empty()) terms.push_back(selector);
  return terms;
}

/// A refusal counts the nodes for each objection, as in `2 node(s) had volume node affinity conflict`.
std::int32_t nodes_refused_for_volumes(std::string_view refusal) {
  double nodes = 0;
  for (auto at = refusal.find(": "); at != std::string_view::npos; at = refusal.find(", ")) {
    refusal.remove_prefix(at + 2);
    auto objection = refusal.substr(0, refusal.find_first_of(",."));
    if (fields::contains(objection, "olume")) nodes += json::take_number(objection).value_or(0);
  }
  return nodes > 0 ? static_cast<std::int32_t>(std::min(nodes, 1e6)) : 0;
}

}  // namespace

Amounts read_amounts(json::Node list, const ReadOptions& options) {
  return amounts_in(list, [&](std::string_view resource) { return is_basic(resource, options); });
}

PodNeeds read_needs(json::Node pod_spec, std::string_view refusal, const ReadOptions& options) {
  const auto matters = [&](std::string_view resource) {
    return is_basic(resource, options) ||
           fields::contains(refusal, std::string("Insufficient ").append(resource));
  };
  PodNeeds needs{requests_of(pod_spec, matters), terms_of(pod_spec)};
  for (const auto one : pod_spec["tolerations"].items()) {
    Taint toleration{fields::label(one["key"].text()), {}, fields::word(one["effect"].text())};
    if (const auto test = one["operator"].text(); test.empty() || test == "Equal")
      toleration.value = code_of(one["value"].scalar());
    needs.tolerations.push_back(needs.tolerations.size() < max_entries ? toleration : Taint());
    if (needs.tolerations.size() > max_entries) break;
  }
  needs.refused_for_volumes = nodes_refused_for_volumes(refusal);
  return needs;
}

PodNeeds read_template_needs(json::Node pod_template, const ReadOptions& options) {
  auto needs = read_needs(pod_template["spec"], {}, options);
  needs.tolerations = {Taint()};
  return needs;
}

void read_node_fit(Node& node, const Source& source) {
  const auto allocatable = source.status[source.status["allocatable"] ? "allocatable" : "capacity"];
  node.amounts = amounts_in(
      allocatable, [&](std::string_view name) { return name != "pods" && allocatable[name].scalar() != "0"; },
      max_values);
  NodeTraits traits;
  for (const auto label : source.metadata["labels"].members()) {
    if (label.name() == hostname_label) {
      node.hostname = code_of(label.scalar());
    } else {
      traits.labels.emplace_back(code_of(label.name()), code_of(label.scalar()));
    }
  }
  std::ranges::sort(traits.labels);
  for (const auto taint : source.spec["taints"].items()) {
    if (const auto effect = taint["effect"].text(); effect != "PreferNoSchedule")
      traits.taints.push_back(
          {fields::label(taint["key"].text()), code_of(taint["value"].scalar()), fields::word(effect)});
  }
  node.traits = traits;
}

}  // namespace metrics
