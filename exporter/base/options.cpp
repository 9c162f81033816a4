#include "exporter/base/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <charconv>

#include "json/parser.hpp"
#include "json/timestamp.hpp"
#include "json/writer.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {
namespace {

/// Flags as they were typed, before they are checked.
struct Typed {
  std::vector<std::string> namespaces;
  std::vector<std::string> kinds;
  std::vector<std::string> accelerators;
  std::vector<std::string> job_labels;
  std::vector<std::string> cost_labels;
  bool no_pods = false;
  std::vector<std::string> job;
  std::vector<std::string> files;
  std::vector<std::string> node_faults;
  std::string selector;
  std::string since;
  std::string auth;
  std::string tls;
  std::optional<std::string> local_address;
  std::string pod_metrics;
  std::string commit_interval = "1s";
  std::string per_job;
  std::string listen_address = ":8080";
};

[[noreturn]] void reject(std::string_view flag, std::string_view value, std::string_view expected) {
  throw UsageError(fmt::format("{}: \"{}\" is not {}", flag, value, expected));
}

using metrics::is_alphanumeric;

bool is_made_of(std::string_view text, std::string_view punctuation, std::size_t longest) {
  return !text.empty() && text.size() <= longest && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && std::ranges::all_of(text, [&](char c) {
           return is_alphanumeric(c) || punctuation.find(c) != std::string_view::npos;
         });
}

void check_name(std::string_view flag, const std::string& name, bool is_namespace) {
  if (!is_made_of(name, is_namespace ? "-" : "-.", is_namespace ? 63 : 253) ||
      CLI::detail::to_lower(name) != name) {
    reject(flag, name, is_namespace ? "a namespace name" : "a Kubernetes object name");
  }
}

/// The distinct entries of comma-separated lists, in order.
std::vector<std::string> entries(const std::vector<std::string>& lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) {
    for (auto entry : CLI::detail::split(list, ',')) {
      if (!CLI::detail::trim(entry).empty() && std::ranges::count(all, entry) == 0) all.push_back(entry);
    }
  }
  return all;
}

/// Such as 1m30s. Nothing for other text, and for more than a century.
std::optional<metrics::Duration> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> units{
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3'600}, {"d", 86'400}, {"w", 604'800}}};
  std::chrono::duration<double> sum{};
  while (!text.empty()) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    const auto after = text.substr(static_cast<std::size_t>(end - text.data()));
    const auto* unit =
        std::ranges::find_if(units, [&](const auto& entry) { return after.starts_with(entry.first); });
    if (error != std::errc{} || number < 0 || unit == units.end()) return std::nullopt;
    sum += std::chrono::duration<double>(number * unit->second);
    text = after.substr(unit->first.size());
  }
  if (sum.count() > 0 && sum < std::chrono::years(100)) return std::chrono::round<metrics::Duration>(sum);
  return std::nullopt;
}

void check_history(Options& options, const Typed& typed) {
  auto& command = options.command;
  if (!options.history && (!typed.since.empty() || !command.node.empty()))
    throw UsageError("--since and --node need --history");
  if (options.history && command.ledger) throw UsageError("--history cannot be combined with --ledger");
  if (options.history && options.read_only && command.name == Command::Name::serve)
    throw UsageError("--history cannot be combined with --read-only: it needs the ledger, and writes");
  command.within = parse_duration(CLI::detail::to_lower(typed.since));
  if (typed.since.empty() || command.within) return;
  // What is left out of a time is that of midnight in UTC.
  const std::string midnight = "0000-00-00T00:00:00Z";
  auto time = typed.since + midnight.substr(std::min(typed.since.size(), midnight.size()));
  std::ranges::replace(time, ' ', 'T');
  try {
    json::Parser parser;
    command.since = json::timestamp(parser.parse(json::quote(time)));
  } catch (const json::Error&) {
    reject("--since", typed.since,
           "an age such as 12h or 7d, or a time such as 2027-01-31 or 2027-01-31T08:00:00Z");
  }
}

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

bool is_loopback(const WebOptions& web) {
  return kubeapi::Url{.scheme = {}, .host = web.host == "::1" ? "[::1]" : web.host, .port = {}, .path = {}}
      .is_loopback();
}

/// Whatever others can reach is closed, unless a flag says otherwise.
void check_web(Options& options, const Typed& typed) {
  auto& web = options.web;
  const auto address = parse_address("--web.listen-address", typed.listen_address);
  web.host = address.host;
  web.port = address.port;
  if (web.certificate_file.empty() != web.key_file.empty())
    throw UsageError("--web.tls-cert-file and --web.tls-key-file must be given together");
  if (typed.tls == "off" && !web.key_file.empty())
    throw UsageError("--web.tls=off cannot be combined with a certificate");
  const bool exposed = !is_loopback(web);
  web.checks_tokens = typed.auth.empty() ? exposed : typed.auth == "kubernetes";
  web.tls = typed.tls.empty() ? !web.key_file.empty() || (exposed && web.checks_tokens) : typed.tls == "on";
  const auto local =
      typed.local_address.value_or(exposed && web.checks_tokens && web.port != 8081 ? "127.0.0.1:8081" : "");
  if (local.empty()) return;
  options.local_web = parse_address("--web.local-address", local);
  if (!is_loopback(*options.local_web))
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

std::vector<std::string> parse_kinds(const std::vector<std::string>& lists) {
  auto known = metrics::kind_families();
  auto families = entries(lists);
  for (const auto& family : families.empty() ? lists : families) {
    if (family != "all" && std::ranges::count(known, family) == 0) {
      reject("--kinds", family, fmt::format("one of {} and all", fmt::join(known, ", ")));
    }
  }
  return std::ranges::count(families, "all") > 0 ? known : families;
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

void declare_commands(CLI::App& app, Options& options, Typed& typed) {
  auto& command = options.command;
  app.option_defaults()->group("Options");
  app.require_subcommand(0, 1);
  const auto add_command = [&](const char* word, Command::Name name, const char* help) {
    auto* added = app.add_subcommand(word, help);
    added->fallthrough()->callback([&command, name] { command.name = name; });
    added->footer("The cluster, ledger and metrics flags of training-job-exporter --help apply as well.");
    added
        ->add_option("-f,--filename", command.files,
                     "Read saved objects, and not the cluster; - for standard input")
        ->option_text("FILE")
        ->take_all()
        ->allow_extra_args(false);
    return added;
  };
  auto* inspect =
      add_command("inspect", Command::Name::inspect,
                  "Print one row a job, worst first, from the cluster or from saved kubectl output");
  inspect->add_option("FILE", typed.files, "What kubectl get -o json or -o yaml saved; - for standard input")
      ->take_all();
  inspect->add_option("-o,--output", command.output, "Default: table")
      ->check(CLI::IsMember({"table", "wide", "json", "yaml", "metrics"}));
  inspect->add_option("-l,--selector", typed.selector,
                      "Only jobs with these labels, such as team=speech,!debug");
  inspect->add_flag("--no-headers", command.no_headers, "Leave out the table's first line");
  inspect->add_flag("--ledger", command.ledger,
                    "Print the stored ledger, or a saved copy of its ConfigMap, instead");
  inspect->add_flag("--history", options.history,
                    "List the jobs that have ended or were interrupted, also if they are gone");
  inspect
      ->add_option("--since", typed.since,
                   "With --history: an age such as 12h or 7d, or a date or time in UTC")
      ->option_text("WHEN");
  inspect->add_option("--node", command.node, "With --history: only jobs that lost a replica there first")
      ->option_text("NAME");

  auto* explain = add_command("explain", Command::Name::explain,
                              "Tell why one job has not started, is stuck or has failed");
  explain
      ->add_option("NAME", typed.job,
                   "The job or a pod of it; or NAMESPACE/NAME, KIND/NAME or KIND NAME. Default namespace: "
                   "the context's")
      ->required()
      ->expected(1, 2)
      ->take_all();
  explain->add_option("-o,--output", command.output, "Default: the story")
      ->check(CLI::IsMember({"json", "yaml"}));
  for (auto* each : {inspect, explain}) {
    each->add_flag("-A,--all-namespaces", command.all_namespaces, "Look in every namespace");
    each->add_flag("--exit-code", command.exit_code, "Exit with 3 if a job has a problem");
    each->add_option("--save", command.save, "Also write what the verdict rests on, and nothing else")
        ->option_text("FILE");
  }

  auto* report =
      add_command("report", Command::Name::report, "Print a month's accelerator-hours and their cost");
  report->add_option("FILE", typed.files, "A saved copy of the ledger's ConfigMaps")->take_all();
  report->add_option("--month", command.month, "In UTC. Default: this month so far")->option_text("YYYY-MM");
  report
      ->add_option(
          "--by", command.by,
          "Of namespace, framework, queue, activity, model, capacity and label_*. Default: namespace,model")
      ->option_text("A,B")
      ->take_all()
      ->allow_extra_args(false);
  report->add_option("--prices", command.prices, "Prices for each hour, in YAML")->option_text("FILE");
  report->add_flag("--capacity", command.capacity, "Print what the nodes had, by use, instead");
  report->add_option("-o,--output", command.output, "Default: table")
      ->check(CLI::IsMember({"table", "csv", "json"}));

  auto* nodes = add_command("nodes", Command::Name::nodes, "List the nodes that are suspect or faulty");
  nodes->add_option("-o,--output", command.output, "Default: table")
      ->check(CLI::IsMember({"table", "json", "yaml"}));
  nodes->add_flag("--exit-code", command.exit_code, "Exit with 3 if there is one");
}

void declare(CLI::App& app, Options& options, Typed& typed) {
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
  value("--log.level", options.log_level, "LEVEL", "debug, info (default), warn or error")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  value("--log.format", options.log_format, "FORMAT", "text (default) or json, on standard error")
      ->check(CLI::IsMember({"text", "json"}));

  declare_commands(app, options, typed);
}

std::set<std::string> choices_of(const CLI::Option& flag) {
  auto choices = flag.check_name("--kinds") ? metrics::kind_families() : std::vector<std::string>();
  // A flag with a fixed set of values has it in its type's name, such as TEXT:{text,json}.
  if (const auto type = flag.get_type_name(); type.ends_with('}')) {
    choices = CLI::detail::split(type.substr(type.find('{') + 1, type.size() - type.find('{') - 2), ',');
  }
  return {choices.begin(), choices.end()};
}

/// Returns the namespace, if the words name one.
std::string parse_job(const std::vector<std::string>& words, Command& command) {
  if (words.size() > 2)
    throw UsageError("explain takes one job: NAME, NAMESPACE/NAME, KIND/NAME or KIND NAME");
  if (words.size() == 2) command.kind = words.front();
  const auto slash = words.back().find('/');
  command.job = words.back().substr(slash + 1);
  auto before = words.back().substr(0, slash == std::string::npos ? 0 : slash);
  const auto is_that = [&](const metrics::KindSpec& kind) { return is_called(kind, before); };
  if (!command.kind.empty() || std::ranges::none_of(metrics::kind_specs(), is_that)) return before;
  command.kind = before;
  return {};
}

void check_selection(Options& options, const Typed& typed) {
  auto& selection = options.selection;
  auto& command = options.command;
  command.files.insert(command.files.end(), typed.files.begin(), typed.files.end());
  selection.all_events = command.name == Command::Name::explain || !command.save.empty();
  selection.namespaces = entries(typed.namespaces);
  if (const auto where = typed.job.empty() ? "" : parse_job(typed.job, command); !where.empty())
    selection.namespaces = {where};
  for (const auto& name : selection.namespaces) check_name("--namespaces", name, true);
  for (const auto& list : typed.namespaces) {
    if (selection.namespaces.empty() && !list.empty())
      reject("--namespaces", list, "a list of namespace names");
  }
  if (selection.namespaces.size() > max_namespaces) {
    throw UsageError(
        fmt::format("--namespaces: {} are more than the limit of {}. Watch the whole cluster, or run several "
                    "exporters, each with its own --state-name",
                    selection.namespaces.size(), max_namespaces));
  }
  // As with kubectl, -A wins.
  if (options.command.all_namespaces) selection.namespaces.clear();
  if (!typed.kinds.empty()) selection.families = parse_kinds(typed.kinds);
  selection.pods = !typed.no_pods;
  const auto selector = LabelSelector::parse(typed.selector);
  if (!selector) reject("--selector", typed.selector, "a label selector such as team=speech,tier!=test");
  options.command.selector = *selector;
}

void check(Options& options, const Typed& typed) {
  check_selection(options, typed);
  if (!options.state_namespace.empty()) check_name("--state-namespace", options.state_namespace, true);
  check_name("--state-name", options.state_name, false);
  check_history(options, typed);
  options.commit_interval = parse_duration(typed.commit_interval).value_or(metrics::Duration());
  if (options.commit_interval < std::chrono::milliseconds(1) ||
      options.commit_interval > std::chrono::hours(24))
    reject("--commit-interval", typed.commit_interval,
           "a duration from 1ms to 24h, such as 500ms, 5s or 1m30s");
  options.exposition.job_labels = label_keys("--job-labels", typed.job_labels, options.reading.labels);
  options.exposition.cost_labels = label_keys("--cost-labels", typed.cost_labels, options.reading.labels);
  options.selection.namespace_labels =
      options.command.name == Command::Name::serve && !options.exposition.cost_labels.empty();
  options.command.by = entries(options.command.by);
  for (const auto& entry : entries(typed.node_faults)) {
    const auto type = entry.substr(0, entry.find('='));
    const auto status = CLI::detail::to_lower(entry.substr(type.size()));
    if (!is_made_of(type, "-_./", 316) || (status != "=true" && status != "=false"))
      reject("--node-faults", entry, "a condition and its bad status, such as GPUMissing=True");
    options.reading.node_faults.emplace_back(type, status == "=true");
  }
  options.reading.accelerators = parse_accelerators(typed.accelerators);
  // Whoever inspects a file wants to see the jobs in it, however long ago they finished.
  if (options.command.name != Command::Name::serve) options.exposition.per_job = metrics::PerJob::all;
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

}  // namespace

std::string_view program_version() { return TJE_VERSION; }

Expected expected_after(const std::vector<std::string>& words, bool flag_begun) {
  Options options;
  Typed typed;
  CLI::App app;
  declare(app, options, typed);
  Expected expected;
  auto flags = std::as_const(app).get_options();
  bool has_command = false;
  for (const auto* command : std::as_const(app).get_subcommands({})) {
    expected.words.insert(command->get_name());
    if (std::ranges::count(words, command->get_name()) == 0) continue;
    has_command = true;
    std::ranges::copy(command->get_options(), std::back_inserter(flags));
  }
  if (has_command || flag_begun) expected.words.clear();
  for (const auto* flag : flags) {
    if (!words.empty() && words.back().starts_with('-') && flag->check_name(words.back()) &&
        flag->get_items_expected_max() > 0) {
      return {choices_of(*flag), flag->get_option_text() == "FILE"};
    }
    for (const auto& name : flag_begun ? flag->get_lnames() : std::vector<std::string>())
      expected.words.insert("--" + name);
  }
  expected.takes_operand = has_command && !flag_begun;
  return expected;
}

Options parse_options(const std::vector<std::string>& arguments, std::string_view invoked_as) {
  Options options;
  Typed typed;
  CLI::App app(
      "Counts training jobs exactly once per transition, and tells why they are stuck and what they cost.",
      std::string(invoked_as));
  app.set_version_flag("--version", fmt::format("{} {}", program_name, program_version()));
  app.get_formatter()->column_width(36);
  declare(app, options, typed);

  // CLI11 wants them last to first, and would give `--flag=` the next argument for its value.
  std::vector<std::string> reversed;
  for (const auto& argument : arguments) {
    const bool empty_value = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    reversed.insert(reversed.begin(), empty_value ? argument.substr(0, argument.size() - 1) : argument);
    if (empty_value) reversed.insert(reversed.begin(), "");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    options.answer = app.help();
    return options;
  } catch (const CLI::CallForVersion& version) {
    options.answer = std::string(version.what()) + '\n';
    return options;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{} (see --help)", error.what()));
  }
  if (invoked_as != program_name && options.command.name == Command::Name::serve) {
    // As a kubectl plugin it has only commands.
    options.answer = app.help();
    return options;
  }
  check(options, typed);
  return options;
}

}  // namespace exporter
