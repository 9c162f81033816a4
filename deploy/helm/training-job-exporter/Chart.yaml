apiVersion: v2
name: training-job-exporter
description: A Prometheus exporter that counts training jobs exactly once, and tells why they are stuck and what they cost.
type: application
# ./dev generate takes both from CMakeLists.txt.
version: 0.4.0
appVersion: 0.4.0
