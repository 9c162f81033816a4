"""The recording rules and alerts. `./dev generate` writes them out."""
