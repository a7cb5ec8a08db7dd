"""What all REST routes share: errors, limits, paging and field types."""
