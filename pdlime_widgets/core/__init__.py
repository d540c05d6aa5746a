"""What every other package needs: errors, notices, limits, progress, workers and formatting."""
