"""From what devices record to each day's minutes of exercise."""
