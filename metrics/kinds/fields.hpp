#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "json/timestamp.hpp"
#include "metrics/kinds/kind.hpp"

/// Readers for the fields that several kinds share.
namespace metrics::fields {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A count from the cluster, bounded so that sums and products of counts cannot overflow.
std::int32_t count(json::Node node, std::int32_t fallback = 0);
std::int32_t times(std::int32_t a, std::int32_t b);
/// `shape` with at most `Shape::max_roles` roles. The last one then stands for the rest.
[[nodiscard]] Shape bounded(Shape shape);
std::optional<std::int32_t> number_in(json::Node label);

/// At most `longest` bytes, cut between characters.
std::string cut(std::string_view text, std::size_t longest);
/// Text that may become a label, cut between characters to the length of the longest Kubernetes name.
std::string label(std::string_view text);
std::string lower(std::string_view text);
/// A reason, if it is one word as Kubernetes writes them. Free text is never a label, and reads `Other`.
Symbol word(std::string_view reason);
/// The same for a reason that any controller may have made up. Past this many different ones in a namespace,
/// they read `Other`.
inline constexpr std::size_t max_unlisted_reasons = 200;
Symbol unlisted_word(const Source& source, std::string_view reason);
/// Whether a condition, of whatever kind of object, says that something is wrong.
bool is_unwell(json::Node condition);
/// The latest such condition.
std::optional<Warning> complaint(const Source& source);
/// Empty unless the options ask for messages.
std::string message(const Source& source, json::Node text);
/// As `message`, but a history needs the gist of it too.
std::string termination_message(const Source& source, json::Node text);
/// At most `max_stored_message` bytes: the last lines, since a traceback ends with its error, or both ends of
/// a last line that is too long.
std::string gist_of_log(std::string_view text);
inline constexpr std::size_t max_stored_message = 256;
PackedLabels own_labels(const Source& source);

/// The condition of this type and status, wherever it stands in the list.
json::Node condition(json::Node status, std::string_view type, bool holds = true);
json::Node entry_named(json::Node list, std::string_view name);

/// An object that was never stored has its name for a UID.
Uid uid_of(const KindSpec& kind, json::Node metadata);
/// Fills in all but the creation time.
void identify(Identity& object, const KindSpec& kind, json::Node metadata);

struct Owner {
  const KindSpec* kind;
  Uid uid;
  std::string_view name;
};

/// The first owner that is of a job kind or a child kind, counted or not.
std::optional<Owner> known_owner(json::Node metadata);

/// The owner of every pod whose owner has left it.
inline constexpr Uid no_owner{0, 1};
/// For a pod that bears `job_label`: the UID of its known owner, or `no_owner` if nothing owns it any
/// more.
std::optional<Uid> owner_or_orphan(const Source& pod, std::string_view job_label);
/// The labels that the options ask for.
Labels wanted_labels(const Source& source);

/// A job with the fields that all kinds have. `tags` holds what only its own reader can find.
Job start_job(const Source& source, Tags tags = {});
Child start_child(const Source& source, Uid owner);

/// Sets the deadline of a job that has started, if `policy` has activeDeadlineSeconds.
void read_deadline(Job& job, json::Node policy);
/// Whether a program's last words are that an accelerator ran out of memory.
bool says_gpu_is_full(std::string_view message);

/// The object as a child that carries `admission`, with the time and the message of `explanation`.
Object admission_of_owner(const Source& source, Admission admission, json::Node explanation);

/// Enters `failed`, `succeeded` or `suspended` if its condition is True. These outrank all other states.
bool enter_resting_state(Job& job, json::Node status, std::string_view success);
/// For kinds without a startTime: a run starts at creation or at a resume, and ends with its condition.
void time_by_conditions(Job& job, json::Node status);
/// Takes note of `managed_by`, which is `own` for the kind's own controller.
void read_manager(Job& job, json::Node managed_by, std::string_view own);

}  // namespace metrics::fields
