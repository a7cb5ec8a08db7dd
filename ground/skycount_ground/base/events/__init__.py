"""Server-sent events, which tell clients what to read again."""
