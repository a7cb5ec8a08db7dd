"""The work that follows ingest. Each task finds its work in the database and can be repeated safely."""
