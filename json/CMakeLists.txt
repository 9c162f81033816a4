file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(json STATIC ${sources})
compile_by_folder(json)
target_include_directories(json PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(json SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(json PUBLIC fmt::fmt PRIVATE ${YAML_LIBRARY})
if(TJE_FUZZ OR TJE_SANITIZE)
  # RapidJSON 1.1 compares a null pointer plus a size to see whether it must allocate, which clang reports.
  target_compile_options(json PRIVATE -fno-sanitize=pointer-overflow)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL AppleClang OR (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19))
  # RapidJSON 1.1 assigns to a const member in a function that nothing calls, which clang 19 rejects on sight.
  target_compile_options(json PRIVATE -fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20)
endif()
