#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "json/node.hpp"
#include "metrics/kinds/accelerator_names.hpp"
#include "metrics/model/object.hpp"

namespace metrics {

struct ReadOptions {
  /// The keys of the job labels to keep.
  std::vector<std::string> labels{};
  AcceleratorNames accelerators{};
  /// A site's own faults: the type of a Node's condition, and the status that is bad.
  std::vector<std::pair<std::string, bool>> node_faults{};
  /// Keep all labels, and messages. They are free text, which only the command line shows.
  bool verbose = false;
  /// By namespace: the reasons that are on no list and have become labels.
  std::shared_ptr<std::map<Symbol, std::set<Symbol>>> unlisted_reasons =
      std::make_shared<std::map<Symbol, std::set<Symbol>>>();
  /// The annotations or labels that name a user, before the known ones.
  std::vector<std::string> user_keys{};
  /// Keep as much of an object's own labels, and of termination messages, as a history has room for.
  bool for_history = false;
};

struct KindSpec;

/// One object, as a reader gets it.
struct Source {
  const KindSpec& kind;
  const ReadOptions& options;
  json::Node object;
  json::Node metadata = object["metadata"];
  json::Node spec = object["spec"];
  json::Node status = object["status"];
};

/// What the labels and owners of a pod say about it.
struct Membership {
  Uid owner_uid;
  bool by_name = false;
  Symbol role{};
  std::optional<std::int32_t> index{};
  std::string_view main_container{};
  /// The kind of job that pays for the pod once that job is gone. Empty where the labels do not show one.
  Kind job_kind{};
};

/// What an object's status says in a field that only its kind has.
struct Remark {
  Stamp at;
  std::string reason;
  std::string message;
  bool bad = true;
};

enum class KindRole : std::uint8_t {
  /// Counted, if its family is enabled and no other job owns it.
  job,
  /// Needed to find the pods of a job.
  child,
  pod,
  /// Only makes reasons and bills more exact.
  evidence,
};

/// All that the rest of the program knows about a kind.
struct KindSpec {
  /// Unique, unlike `kind`. It is stored in the ledger, and is the value of the label `kind`.
  Kind id;
  std::string_view group{};
  std::string_view kind = *id;
  std::string_view plural{};
  /// The preferred one comes first.
  std::vector<std::string_view> versions{};
  KindRole role = KindRole::job;
  /// Throws `json::Error` at a field of the wrong type.
  Object (*read)(const Source&) = nullptr;

  /// The value of --kinds that turns it on.
  std::string_view family{};
  std::string_view framework = family;
  /// Nothing if the pod is not one of its own.
  std::optional<Membership> (*read_membership)(const Source& pod) = nullptr;
  /// The kind of job whose pods cannot be found without it.
  Kind child_of{};
  /// As such a child it counts restarts, so its watch needs a cursor.
  bool counts_restarts = false;
  /// A job that has failed starts again if its child is deleted.
  bool can_be_retried = false;
  /// The API server lets no job leave its outcome, so one that is unfinished has never been retired.
  bool outcome_is_final = false;
  /// Some of its objects are children or of no interest, which only reading them tells.
  bool not_always_a_job = false;
  /// A job kind that is watched as evidence while it is not counted.
  bool always_evidence = false;
  /// It changes no verdict, so only `explain` lists it.
  bool only_for_stories = false;
  /// Its objects are only kept if what they are about is known, so it is listed after the others.
  bool listed_last = false;
  /// The meter reads it as of a stored cursor, as it does pods.
  bool metered = false;
  /// It says to whom or as what held time is billed, so the meter waits for it.
  bool shapes_the_bill = false;
  bool namespaced = true;
  /// The API server sends no bookmarks for it.
  bool lacks_bookmarks = false;
  std::string_view field_selector{};
  /// For the timeline of `explain`, which reads conditions by itself.
  std::vector<Remark> (*read_remarks)(json::Node status) = nullptr;
  /// Patterns for the `KEY` or `PARENT/KEY` of the fields that `read` needs, with spaces between them. --save
  /// keeps no others but the status, and the fields of metadata and pod templates.
  std::string_view saved_fields{};
  /// What --save writes in place of a field that it leaves out. Empty if the reader can do without.
  std::string (*saved_stand_in)(json::Node field) = nullptr;

  [[nodiscard]] std::string api_version(std::string_view version) const {
    return (group.empty() ? std::string() : std::string(group) + '/').append(version);
  }
};

}  // namespace metrics
