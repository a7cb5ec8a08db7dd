"""A person's count against the machine's."""
