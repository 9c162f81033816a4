apiVersion: v2
name: training-job-exporter
description: A Prometheus exporter that counts Kubeflow training jobs exactly once per transition.
type: application
version: 0.1.0
appVersion: 0.1.0
