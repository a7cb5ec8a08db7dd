"""What people say of the animals: verdicts, queues and drawn samples."""
