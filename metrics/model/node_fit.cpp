#include "metrics/model/node_fit.hpp"

#include <charconv>
#include <functional>

namespace metrics {

LabelCode code_of(std::string_view text) {
  LabelCode number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size() && number < first_hashed) return number;
  return static_cast<LabelCode>(std::hash<std::string_view>()(text)) | first_hashed;
}

bool Requirement::holds_for(std::optional<LabelCode> label) const {
  if (!label) return test == Operator::not_in || test == Operator::does_not_exist;
  const bool listed = std::ranges::count(values, *label) > 0;
  const bool comparable = *label < first_hashed && values.size() == 1;
  switch (test) {
    case Operator::in:
      return listed;
    case Operator::not_in:
      return !listed;
    case Operator::exists:
      return true;
    case Operator::does_not_exist:
      return false;
    case Operator::greater:
      return comparable && *label > values.front();
    case Operator::less:
      return comparable && *label < values.front();
  }
  return false;
}

bool PodNeeds::tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations, [&](const Taint& one) {
    return (one.key.empty() || one.key == taint.key) && (!one.value || one.value == taint.value) &&
           (one.effect.empty() || one.effect == taint.effect);
  });
}

}  // namespace metrics
