// The server's flags.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "exporter/options/flags.hpp"

namespace exporter::flags {
namespace {

WebOptions parse_address(std::string_view flag, const std::string& text) {
  WebOptions web;
  const auto colon = text.rfind(':');
  const auto port = std::string_view(text).substr(colon + 1);
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), web.port);
  web.host = text.substr(0, colon);
  const bool bracketed = web.host.starts_with('[') && web.host.ends_with(']');
  if (colon == std::string::npos || error != std::errc{} || end != port.data() + port.size() ||
      (!bracketed && web.host.find(':') != std::string::npos)) {
    reject(flag, text, "an address such as :8080, 127.0.0.1:8080 or [::1]:8080");
  }
  if (bracketed) web.host = web.host.substr(1, web.host.size() - 2);
  return web;
}

/// Whatever others can reach is closed, unless a flag says otherwise.
void check_web(ServeOptions& options, const Typed& typed) {
  auto& web = options.web;
  const auto address = parse_address("--web.listen-address", typed.listen_address);
  web.host = address.host;
  web.port = address.port;
  if (web.certificate_file.empty() != web.key_file.empty())
    throw UsageError("--web.tls-cert-file and --web.tls-key-file must be given together");
  if (typed.tls == "off" && !web.key_file.empty())
    throw UsageError("--web.tls=off cannot be combined with a certificate");
  const bool exposed = !web.is_loopback();
  web.checks_tokens = typed.auth.empty() ? exposed : typed.auth == "kubernetes";
  web.tls = typed.tls.empty() ? !web.key_file.empty() || (exposed && web.checks_tokens) : typed.tls == "on";
  const auto local =
      typed.local_address.value_or(exposed && web.checks_tokens && web.port != 8081 ? "127.0.0.1:8081" : "");
  if (local.empty()) return;
  options.local_web = parse_address("--web.local-address", local);
  if (!options.local_web->is_loopback())
    reject("--web.local-address", local, "on loopback, such as 127.0.0.1:8081");
}

/// Adds the keys to `all`, the keys of the labels that are read, which may not differ in punctuation only.
std::vector<std::string> label_keys(std::string_view flag, const std::vector<std::string>& lists,
                                    std::vector<std::string>& all) {
  auto keys = entries(lists);
  for (const auto& key : keys) {
    if (!is_made_of(key, "-_./", 317)) reject(flag, key, "a label key");
    if (std::ranges::count(all, key) > 0) continue;
    const auto name = metrics::label_name(key);
    if (std::ranges::count(all, name, metrics::label_name) > 0) {
      throw UsageError(fmt::format("{}: two keys would both become {}", flag, name));
    }
    all.push_back(key);
  }
  return keys;
}

metrics::AcceleratorNames parse_accelerators(const std::vector<std::string>& lists) {
  metrics::AcceleratorNames names;
  for (const auto& entry : entries(lists)) {
    const auto pattern = entry.substr(entry.starts_with('-') || entry.starts_with('+') ? 1 : 0);
    auto example = pattern;
    std::ranges::replace(example, '*', 'x');
    if (!is_made_of(example, "-_./", 317) || pattern.find_first_of("./") == std::string::npos) {
      reject("--accelerators", entry,
             "a resource or driver name such as example.com/chip, or one to remove after a -");
    }
    names.set(pattern, !entry.starts_with('-'));
  }
  return names;
}

}  // namespace

void declare_serve(CLI::App& app, ServeOptions& options, Typed& typed) {
  const auto value = [&](const char* flag, auto& target, const char* type, const char* help) {
    return app.add_option(flag, target, help)->option_text(type);
  };
  const auto list = [&](const char* flag, std::vector<std::string>& target, const char* help) {
    value(flag, target, "A,B", help)->take_all()->allow_extra_args(false);
  };
  app.option_defaults()->take_last()->group("Cluster");
  value("--kubeconfig", options.kubeconfig, "FILE",
        "Default: KUBECONFIG, else in-cluster, else ~/.kube/config");
  value("--context", options.context, "NAME", "Default: the kubeconfig's current context");
  list("-n,--namespaces,--namespace", typed.namespaces, "Watch only these; then Roles suffice. Default: all");
  list("--kinds", typed.kinds, "all (default), or some of kubeflow, batch, jobset, ray and volcano");
  app.add_flag("--no-pods", typed.no_pods, "Watch no pods; what needs them is absent or unknown");

  app.option_defaults()->group("Ledger");
  value("--state-namespace", options.state_namespace, "NAME",
        "Where the ledger and the Lease live. Default: the pod's, else the context's");
  value("--state-name", options.state_name, "NAME",
        "Name of the ConfigMap and the Lease. Default: training-job-exporter");
  value("--cluster-name", options.cluster_name, "NAME", "The cluster's name on bills and in exports");
  list("--user-keys", typed.user_keys, "Annotations or labels that name a job's user, before the known ones");
  value("--usage-configmaps", options.ring_size, "N",
        "ConfigMaps of 1 MiB for hours by job and day. Default: 8")
      ->check(CLI::Range(0, 100).description(""));
  value("--cause-delay", typed.cause_delay, "DURATION",
        "How long a cause waits to be counted, for a node's fault to explain it");
  value("--commit-interval", typed.commit_interval, "DURATION",
        "Least time between ledger writes. Default: 1s");
  app.add_flag("--read-only", options.read_only, "Count in memory; neither read nor write the stored ledger");
  app.add_flag("--history", options.history,
               "Keep the story of each job in a ConfigMap of its own namespace");
  app.add_flag("--leader-elect", options.leader_elect, "Let replicas stand by on a Lease");

  app.option_defaults()->group("Metrics");
  value("--per-job-metrics", typed.per_job, "WHICH", "active (default), all or none")
      ->check(CLI::IsMember({"active", "all", "none"}));
  list("--job-labels", typed.job_labels, "Job labels to copy to training_job_info as label_*");
  list("--cost-labels", typed.cost_labels,
       "Labels of jobs, pods or Namespaces, such as a team, to split held time by");
  list("--accelerators", typed.accelerators,
       "Further resource or driver names, and after a -, names to leave out");
  list("--node-faults", typed.node_faults,
       "Further conditions that make a node faulty, such as GPUMissing=True");
  app.add_flag(
         "--pod-metrics{true}", typed.pod_metrics,
         "Serve training_job_pod_info, for joins with DCGM; with =accelerators, only of pods that hold some")
      ->check(CLI::IsMember({"true", "false", "accelerators"}).description(""))
      ->option_text(" ");
  app.add_flag("--operator-metric-names", options.exposition.operator_names,
               "Also serve the five counters as training_operator_jobs_*_total");

  app.option_defaults()->group("Web and logs");
  value("--web.listen-address", typed.listen_address, "HOST:PORT", "Default: :8080");
  value("--web.local-address", typed.local_address, "HOST:PORT",
        "Serve on loopback too, without a token. Default: 127.0.0.1:8081 if others need one");
  value("--web.tls", typed.tls, "MODE",
        "on or off. Default: on with a certificate, or if tokens cross the network")
      ->check(CLI::IsMember({"on", "off"}));
  value("--web.tls-cert-file", options.web.certificate_file, "FILE",
        "A PEM certificate; a renewal is picked up. Default: one of its own making");
  value("--web.tls-key-file", options.web.key_file, "FILE", "The certificate's PEM key");
  value("--web.auth", typed.auth, "MODE",
        "kubernetes: check each bearer token with the API server; or none, the default only on loopback")
      ->check(CLI::IsMember({"none", "kubernetes"}));
  value("--prices", options.prices, "FILE", "Prices for the page /usage, as report takes them");
  value("--log.level", options.log_level, "LEVEL", "debug, info (default), warn or error")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  value("--log.format", options.log_format, "FORMAT", "text (default) or json, on standard error")
      ->check(CLI::IsMember({"text", "json"}));
}

void check_serve(ServeOptions& options, const Typed& typed) {
  if (!options.state_namespace.empty()) check_name("--state-namespace", options.state_namespace, true);
  check_name("--state-name", options.state_name, false);
  if (!options.cluster_name.empty() && !is_made_of(options.cluster_name, "-_.", 100))
    reject("--cluster-name", options.cluster_name, "a name such as eu-west-1");
  options.reading.for_history = options.history;
  options.reading.user_keys = entries(typed.user_keys);
  for (const auto& key : options.reading.user_keys) {
    if (!is_made_of(key, "-_./", 317)) reject("--user-keys", key, "the key of an annotation or a label");
  }
  const auto cause_delay = parse_duration(typed.cause_delay);
  if (!cause_delay || *cause_delay > std::chrono::minutes(30))
    reject("--cause-delay", typed.cause_delay, "a duration up to 30m, such as 0s, 90s or 6m");
  options.cause_delay = std::chrono::ceil<std::chrono::seconds>(*cause_delay);
  options.commit_interval = parse_duration(typed.commit_interval).value_or(metrics::Duration());
  if (options.commit_interval < std::chrono::milliseconds(1) ||
      options.commit_interval > std::chrono::hours(24))
    reject("--commit-interval", typed.commit_interval,
           "a duration from 1ms to 24h, such as 500ms, 5s or 1m30s");
  options.exposition.job_labels = label_keys("--job-labels", typed.job_labels, options.reading.labels);
  options.exposition.cost_labels = label_keys("--cost-labels", typed.cost_labels, options.reading.labels);
  options.selection.namespace_objects =
      (options.selection.namespaces.empty() || !options.exposition.cost_labels.empty());
  for (const auto& entry : entries(typed.node_faults)) {
    const auto type = entry.substr(0, entry.find('='));
    const auto status = CLI::detail::to_lower(entry.substr(type.size()));
    if (!is_made_of(type, "-_./", 316) || (status != "=true" && status != "=false"))
      reject("--node-faults", entry, "a condition and its bad status, such as GPUMissing=True");
    options.reading.node_faults.emplace_back(type, status == "=true");
  }
  options.reading.accelerators = parse_accelerators(typed.accelerators);
  for (const auto& [flag, lists] : {std::pair{"--accelerators", typed.accelerators},
                                    {"--node-faults", typed.node_faults},
                                    {"--user-keys", typed.user_keys}}) {
    if (!entries(lists).empty())
      options.reading_flags.emplace_back(flag, CLI::detail::join(entries(lists), ","));
  }
  for (const auto which : metrics::all<metrics::PerJob>) {
    if (name(which) == typed.per_job) options.exposition.per_job = which;
  }
  check_web(options, typed);
  options.exposition.pod_metrics = typed.pod_metrics == "accelerators" ? metrics::PodMetrics::accelerators
                                   : typed.pod_metrics.empty() || typed.pod_metrics == "false"
                                       ? metrics::PodMetrics::none
                                       : metrics::PodMetrics::all;
  if (options.read_only && options.leader_elect) {
    throw UsageError(
        "--read-only cannot be combined with --leader-elect: it could take the Lease from the exporter that "
        "writes");
  }
}

}  // namespace exporter::flags
