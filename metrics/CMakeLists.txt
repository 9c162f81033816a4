file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(metrics STATIC ${sources})
compile_by_folder(metrics)
target_link_libraries(metrics PUBLIC json prometheus-cpp::core PRIVATE ZLIB::ZLIB)

# These give their private helpers the same names as their siblings do.
set_source_files_properties(
  kinds/jobset.cpp kinds/ray.cpp kinds/training_operator.cpp kinds/trainjob.cpp kinds/volcano.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
