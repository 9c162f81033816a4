#pragma once

#include <string_view>

namespace exporter {

/// What the runbook says to do: the second cell of the row that names `word`, in its table whose first column
/// is headed `table`. Empty if there is none.
[[nodiscard]] std::string_view advice(std::string_view table, std::string_view word);

}  // namespace exporter
