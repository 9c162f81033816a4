add_library(kubeapi STATIC
  base64.cpp
  client.cpp
  coalescer.cpp
  config.cpp
  config_map.cpp
  credentials.cpp
  curl_multi.cpp
  decoder.cpp
  discovery.cpp
  elector.cpp
  file.cpp
  framing.cpp
  http.cpp
  kubeconfig.cpp
  lease_machine.cpp
  secrets.cpp
  subprocess.cpp
  timer.cpp
  transfer.cpp
  url.cpp
  watch_machine.cpp
  watcher.cpp)
target_link_libraries(kubeapi PUBLIC json Boost::headers CURL::libcurl OpenSSL::Crypto)
