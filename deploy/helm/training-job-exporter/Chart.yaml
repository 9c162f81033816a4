apiVersion: v2
name: training-job-exporter
description: A Prometheus exporter that counts training jobs, and tells why they are stuck and what they cost.
type: application
version: 0.3.0
appVersion: 0.3.0
