"""What commands do, where that takes both tiers or several steps."""
