"""Drawing the reviews that narrow an estimate most, and forecasting how many it takes."""
