"""The ground station: ingest, verify, associate, review and estimate."""
