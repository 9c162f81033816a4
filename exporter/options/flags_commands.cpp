// The commands, and their own flags.

#include <algorithm>

#include "exporter/options/flags.hpp"
#include "json/parser.hpp"
#include "json/timestamp.hpp"
#include "json/writer.hpp"

namespace exporter::flags {
namespace {

CLI::Option* add_files(CLI::App& command, CommandOptions& options, const char* flag, const char* help) {
  const auto add = [&options](const std::vector<std::string>& files) {
    options.files.insert(options.files.end(), files.begin(), files.end());
  };
  return command.add_option_function<std::vector<std::string>>(flag, add, help)->take_all();
}

/// `finish` runs once the command's options have the server's flags too.
template <class Own>
std::pair<CLI::App&, Own&> add_command(CLI::App& app, Command& chosen, const char* word, const char* help,
                                       void (*finish)(Own&, const ServeOptions&) = nullptr) {
  auto own = std::make_shared<Own>();
  const auto make = [own, finish](const ServeOptions& shared) {
    static_cast<Options&>(*own) = shared;
    own->attended = true;
    own->selection.namespace_objects = false;
    if (finish != nullptr) finish(*own, shared);
    return *own;
  };
  auto& command = *app.add_subcommand(word, help)->group("Commands")->fallthrough();
  command.callback([&chosen, make] { chosen = make; });
  command.footer("The cluster, ledger and metrics flags of training-job-exporter --help apply as well.");
  add_files(command, *own, "-f,--filename", "Read saved objects, and not the cluster; - for standard input")
      ->option_text("FILE")
      ->allow_extra_args(false);
  return {command, *own};
}

void add_output(CLI::App& command, CommandOptions& options, const std::vector<std::string>& formats,
                const char* help = "Default: table") {
  command.add_option("-o,--output", options.output, help)->check(CLI::IsMember(formats));
}

void add_jobs_flags(CLI::App& command, JobsOptions& options) {
  command.add_flag("-A,--all-namespaces", options.all_namespaces, "Look in every namespace");
  command.add_flag("--exit-code", options.exit_code, "Exit with 3 if a job has a problem");
  command
      .add_option("--save", options.save, "Also write the objects that the verdict rests on, without secrets")
      ->option_text("FILE");
}

/// Sets `age` or `time`. A time that is cut short is completed from `pattern`, in UTC.
void parse_when(const char* flag, const std::string& text, std::string_view pattern,
                std::optional<metrics::Duration>& age, metrics::Stamp& time) {
  age = parse_duration(CLI::detail::to_lower(text));
  if (text.empty() || age) return;
  auto whole = std::string(text).append(pattern.substr(std::min(text.size(), pattern.size())));
  std::ranges::replace(whole, ' ', 'T');
  try {
    json::Parser parser;
    time = json::timestamp(parser.parse(json::quote(whole)));
  } catch (const json::Error&) {
    reject(flag, text, "an age such as 12h or 7d, or a time such as 2027-01-31 or 2027-01-31T08:00:00Z");
  }
}

void add_filters(CLI::App& command, InspectOptions& options) {
  auto& filter = options.filter;
  const auto value = [&](const char* flag, const char* type, const char* help,
                         const std::function<void(const std::string&)>& take) {
    command.add_option_function<std::string>(flag, take, help)->option_text(type);
  };
  value("-l,--selector", "TEXT", "Only jobs with these labels, such as team=speech,!debug",
        [&filter](const auto& text) {
          const auto selector = metrics::LabelSelector::parse(text);
          if (!selector) reject("--selector", text, "a label selector such as team=speech,tier!=test");
          filter.selector = *selector;
        });
  value("--user", "NAME", "Only the jobs of this user", [&filter](const auto& user) { filter.user = user; });
  value("--state", "A,B", "Only jobs in one of these states, such as failed, stuck or waiting",
        [&filter](const auto& text) { filter.states = states_in("--state", text); });
  value("--since", "WHEN", "With --history: an age such as 12h or 7d, or a date or time in UTC",
        [&options](const auto& text) {
          parse_when("--since", text, "0000-00-00T00:00:00Z", options.within, options.filter.since);
        });
  value("--until", "WHEN", "With --history: the same for the end. A date is included",
        [&options](const auto& text) {
          const bool is_date = text.size() <= std::string_view("2027-01-31").size();
          parse_when("--until", text, is_date ? "0000-00-00T23:59:59Z" : "0000-00-00T00:00:00Z",
                     options.older_than, options.filter.until);
        });
  value("--node", "NAME", "With --history: only jobs whose first replica to fail was there",
        [&filter](const auto& node) { filter.node = node; });
}

void finish_inspect(InspectOptions& options, const ServeOptions& shared) {
  // The server has a flag of that name too, which takes a --history that stands before the command.
  options.history |= shared.history;
  const auto& filter = options.filter;
  if (!options.history && (options.within || options.older_than || filter.since || filter.until ||
                           !filter.node.empty() || options.output == "csv"))
    throw UsageError("--since, --until, --node and -o csv need --history");
  if (options.history && options.ledger) throw UsageError("--history cannot be combined with --ledger");
  if (options.history && options.output == "metrics")
    throw UsageError("--history has no metrics: use -o table, csv, json or yaml");
  options.selection.all_events = !options.save.empty();
  // As with kubectl, -A wins.
  if (options.all_namespaces) options.selection.namespaces.clear();
}

void declare_inspect(CLI::App& app, Command& chosen) {
  const auto added = add_command(
      app, chosen, "inspect",
      "Print one row a job, worst first, from the cluster or from saved kubectl output", finish_inspect);
  auto& command = added.first;
  auto& options = added.second;
  add_files(command, options, "FILE", "What kubectl get -o json or -o yaml saved; - for standard input");
  add_output(command, options, {"table", "wide", "json", "yaml", "csv", "metrics"});
  add_filters(command, options);
  command.add_flag("--no-headers", options.no_headers, "Leave out the table's first line");
  command.add_flag("--ledger", options.ledger,
                   "Print the stored ledger, or a saved copy of its ConfigMap, instead");
  command.add_flag("--history", options.history,
                   "List the jobs that have ended or were interrupted, also if they are gone");
  add_jobs_flags(command, options);
}

/// Takes a kind or a namespace off the front of the name.
void finish_explain(ExplainOptions& options, const ServeOptions& /*shared*/) {
  const auto slash = options.name.find('/');
  const auto before = options.name.substr(0, slash == std::string::npos ? 0 : slash);
  options.name.erase(0, slash + 1);
  const auto is_that = [&](const metrics::KindSpec& kind) { return is_called(kind, before); };
  // The kind of a workload may be any, but no namespace has a capital letter or a dot.
  const bool is_other_kind = before != CLI::detail::to_lower(before) || before.find('.') != std::string::npos;
  if (options.kind.empty() && (is_other_kind || std::ranges::any_of(metrics::kind_specs(), is_that))) {
    options.kind = before;
  } else if (!before.empty()) {
    check_name("--namespaces", before, true);
    if (options.kind.empty() && !options.all_namespaces)
      options.namespaces_if_kind = options.selection.namespaces;
    options.selection.namespaces = {before};
  }
  options.selection.all_events = true;
  if (options.all_namespaces) options.selection.namespaces.clear();
}

void declare_explain(CLI::App& app, Command& chosen) {
  const auto added = add_command(app, chosen, "explain",
                                 "Tell why one job has not started, is stuck or has failed", finish_explain);
  auto& command = added.first;
  auto& options = added.second;
  const auto name = [&options](const std::vector<std::string>& words) {
    if (words.size() > 2)
      throw UsageError("explain takes one job: NAME, NAMESPACE/NAME, KIND/NAME or KIND NAME");
    if (words.size() == 2) options.kind = words.front();
    options.name = words.back();
  };
  command
      .add_option_function<std::vector<std::string>>(
          "NAME", name,
          "The job, its UID or a pod of it; or NAMESPACE/NAME, KIND/NAME or KIND NAME. Default namespace: "
          "the context's")
      ->required()
      ->expected(1, 2)
      ->take_all();
  add_output(command, options, {"json", "yaml"}, "Default: the story");
  add_jobs_flags(command, options);
}

void finish_report(ReportOptions& options, const ServeOptions& shared) {
  if (options.prices.empty()) options.prices = shared.prices;
  options.by = entries(options.by);
  options.months = entries(options.months);
  const bool filtered = !options.selection.namespaces.empty() || options.user || options.selector;
  const bool dated = !options.from.empty() || !options.to.empty();
  if (dated && !options.months.empty()) throw UsageError("--month cannot be combined with --from or --to");
  if (options.capacity && filtered)
    throw UsageError("--capacity is of the whole cluster, so it takes no namespace, user or selector");
  if (options.share_idle && (options.prices.empty() || options.capacity))
    throw UsageError("--share-idle needs --prices, and cannot be combined with --capacity");
  const bool shaped = !options.by.empty() || options.capacity || options.share_idle;
  if (options.output == "focus" && (options.prices.empty() || shaped))
    throw UsageError("-o focus needs --prices, and takes no --by, --capacity or --share-idle");
  if (!options.export_to.empty() && (filtered || shaped || dated || !options.prices.empty() ||
                                     options.exit_code || options.output != "table"))
    throw UsageError("--export writes whole pages, so of the flags of report it takes only --month");
}

void declare_report(CLI::App& app, Command& chosen) {
  const auto added =
      add_command(app, chosen, "report", "Print accelerator-hours and their cost", finish_report);
  auto& command = added.first;
  auto& options = added.second;
  const auto list = [&](const char* flag, std::vector<std::string>& target, const char* type,
                        const char* help) {
    command.add_option(flag, target, help)->option_text(type)->take_all()->allow_extra_args(false);
  };
  add_files(command, options, "FILE", "Saved copies of the exporter's ConfigMaps, or folders of --export");
  list("--month", options.months, "YYYY-MM", "In UTC, and may be repeated. Default: this month so far");
  command.add_option("--from", options.from, "The first day, in UTC")->option_text("DATE");
  command.add_option("--to", options.to, "The last day. Default: today")->option_text("DATE");
  list("--by", options.by, "A,B",
       "Of namespace, job, user, day, month, cluster, framework, owner, queue, activity, model, capacity and "
       "cost labels. Default: namespace,model");
  command
      .add_option_function<std::string>(
          "--user", [&options](const std::string& user) { options.user = user; },
          "Only the hours of this user")
      ->option_text("NAME");
  const auto select = [&options](const std::string& text) {
    options.selector = metrics::LabelSelector::parse(text);
    if (!options.selector) reject("--selector", text, "a label selector such as team=speech");
  };
  command.add_option_function<std::string>("-l,--selector", select,
                                           "Only the hours with these cost labels, such as team=speech");
  command.add_option("--prices", options.prices, "Prices for each hour, in YAML")->option_text("FILE");
  command.add_flag("--share-idle", options.share_idle, "Share out the cost of what stood idle or down");
  command.add_flag("--capacity", options.capacity, "Print what the nodes had, by use, instead");
  command.add_option("--export", options.export_to, "Write the rows of closed pages as files, instead")
      ->option_text("DIR");
  command.add_flag("--exit-code", options.exit_code,
                   "Exit with 3 if the range is open or an hour has no price");
  add_output(command, options, {"table", "csv", "json", "focus"});
}

void declare_nodes(CLI::App& app, Command& chosen) {
  auto [command, options] =
      add_command<NodesOptions>(app, chosen, "nodes", "List the nodes that are suspect or faulty");
  add_output(command, options, {"table", "json", "yaml"});
  command.add_flag("--exit-code", options.exit_code, "Exit with 3 if there is one");
}

}  // namespace

void declare_commands(CLI::App& app, Command& chosen) {
  app.option_defaults()->group("Options");
  app.require_subcommand(0, 1);
  for (const auto declare : {declare_explain, declare_inspect, declare_report, declare_nodes})
    declare(app, chosen);
}

}  // namespace exporter::flags
