"""What a survey is published with: its authors, its licence and its species' scientific names."""
