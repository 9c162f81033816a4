"""The dashboards, built with Grafana's Foundation SDK. ./dev generate writes their JSON."""
