"""Alembic runs this, on the connection that `schema.run_migrations` hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
