if(TJE_TESTS)
  find_package(doctest REQUIRED CONFIG)
  add_executable(unit-tests
    unit/coalescer_test.cpp
    unit/committer_test.cpp
    unit/diagnosis_test.cpp
    unit/json_test.cpp
    unit/kubeconfig_test.cpp
    unit/lease_test.cpp
    unit/ledger_format_test.cpp
    unit/lifecycle_test.cpp
    unit/main.cpp
    unit/options_test.cpp
    unit/output_test.cpp
    unit/read_test.cpp
    unit/simulation/model_exporter.cpp
    unit/simulation/model_server.cpp
    unit/simulation/simulation_test.cpp
    unit/tracker_test.cpp
    unit/watch_test.cpp)
  target_link_libraries(unit-tests PRIVATE exporter doctest::doctest)
  target_compile_definitions(unit-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS TJE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising the tests themselves takes longer than it saves.
  target_compile_options(unit-tests PRIVATE $<$<CONFIG:Release>:-Og>)
  add_test(NAME unit-tests COMMAND unit-tests)

  add_executable(stock-registry bench/stock_registry.cpp)
  target_link_libraries(stock-registry PRIVATE prometheus-cpp::core)
endif()

# Without clang they are only compiled, so that they are checked with everything else.
foreach(name framing kubeconfig ledger objects)
  if(TJE_FUZZ)
    add_executable(fuzz-${name} fuzz/${name}.cpp)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT fuzz/${name}.cpp)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE exporter)
endforeach()
