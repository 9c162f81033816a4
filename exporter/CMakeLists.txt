add_library(exporter STATIC
  body.cpp
  cluster.cpp
  feed_sink.cpp
  http_server.cpp
  inspect.cpp
  inspect_cluster.cpp
  inspect_output.cpp
  job_row.cpp
  ledger_keeper.cpp
  logging.cpp
  options.cpp
  process_stats.cpp
  serve.cpp
  server_certificate.cpp
  service.cpp
  status_page.cpp
  survey.cpp
  text.cpp
  watches.cpp)
target_link_libraries(exporter PUBLIC kubeapi metrics spdlog::spdlog PRIVATE CLI11::CLI11 OpenSSL::SSL ZLIB::ZLIB)
set_source_files_properties(options.cpp PROPERTIES COMPILE_DEFINITIONS TJE_VERSION="${PROJECT_VERSION}")

add_executable(training-job-exporter main.cpp)
target_link_libraries(training-job-exporter PRIVATE exporter)
set_target_properties(training-job-exporter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
