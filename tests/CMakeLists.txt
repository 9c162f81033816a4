if(TJE_TESTS)
  find_package(doctest REQUIRED CONFIG)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
  add_executable(unit-tests ${sources})
  compile_by_folder(unit-tests)
  target_link_libraries(unit-tests PRIVATE exporter doctest::doctest)
  target_compile_definitions(unit-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS TJE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising the tests themselves takes longer than it saves.
  target_compile_options(unit-tests PRIVATE $<$<CONFIG:Release>:-Og>)
  add_test(NAME unit-tests COMMAND unit-tests)

  add_library(shifted-clock MODULE e2e/shifted_clock.cpp)
  set_target_properties(shifted-clock PROPERTIES CXX_VISIBILITY_PRESET default)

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
    target_compile_options(fuzz-${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE exporter)
endforeach()
