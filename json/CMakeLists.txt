add_library(json STATIC documents.cpp node.cpp parser.cpp scan.cpp timestamp.cpp writer.cpp yaml.cpp)
target_include_directories(json PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(json SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
# The target has had a namespace since yaml-cpp 0.8.
target_link_libraries(json PUBLIC fmt::fmt PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
