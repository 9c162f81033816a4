add_library(metrics STATIC
  accelerators.cpp
  cause.cpp
  committer.cpp
  diagnosis.cpp
  exporter_families.cpp
  exposition.cpp
  feed.cpp
  inventory.cpp
  job_families.cpp
  kinds.cpp
  ledger.cpp
  ledger_format.cpp
  lifecycle.cpp
  pod_index.cpp
  read.cpp
  read_job.cpp
  read_jobset.cpp
  read_pod.cpp
  settler.cpp
  tracker.cpp
  uid.cpp)
target_link_libraries(metrics PUBLIC json prometheus-cpp::core PRIVATE ZLIB::ZLIB)
